"""One LightningModule a task. `base.Task` says what each must supply."""
