"""Results for people: terminal tables, figures and W&B."""
