"""What every task shares: the training step, windowed inference, and validation."""

import math
from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import Any

import numpy as np
import torch
from lightning.pytorch import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn

from musicbench.datamodules.windows import Recording
from musicbench.errors import InputError
from musicbench.metrics import ScorerMetric
from musicbench.models.precision import in_float32
from musicbench.scoring.scorer import Scorer
from musicbench.settings import Training
from musicbench.tasks.augment import slow

SILENCE = 1e-4  # a peak of -80 dB: the dither of 16-bit audio is below it
BACKGROUND = 1e-3  # 60 dB under a recording's peak lies its hiss, which holds no events
CPU_WINDOWS, GPU_WINDOWS = 8, 64  # at once, in inference
WARM_UP = 0.1  # of all steps
NOT_FINITE = "The model's output is NaN or infinite. Try a lower lr, or --precision 32."
UNKNOWN = -1  # a target that the reference does not give, and that the loss leaves out


class Task(LightningModule, ABC):
    """Teaches a model one task, and turns its outputs on windows into a recording's prediction.

        audio --window_starts--> windows --model--> logits --activate, merge--> activation
        activation --decode--> prediction

    `ClipTask` and `FrameTask` supply the windowing. A task adds `target`, `loss` and `decode`.
    Its constructor's further arguments, which have defaults, are settings.
    """

    thresholds: tuple[float, ...] = (0.5,)
    """Validation picks one for `decode`. It is saved with the weights."""
    threshold: Tensor
    slowdowns: Sequence[float] = ()
    """Training windows are resampled to last this many times as long, as a slowed tape would."""

    descends = True
    """Whether it learns by gradients, or else by `conclude` alone."""
    curves: tuple[str, ...] = ()
    """Metrics to follow on validation, besides the headline ones."""

    def __init__(self, model: Any, scorer: Scorer, settings: Training, primary: str) -> None:
        super().__init__()
        self.model = model
        self.scorer, self.settings, self.primary = scorer, settings, primary
        self.sample_rate: int = model.sample_rate
        self.window: int = model.window
        self.training_window: int = getattr(model, "training_window", self.window)
        self.whole_clips: bool = getattr(model, "whole_clips", False)
        self.features: str | None = getattr(model, "features", None)
        self.cpu_windows: int = getattr(model, "cpu_windows", CPU_WINDOWS)
        self.stretches: Sequence[float] = getattr(model, "stretches", ())
        self.register_buffer("threshold", torch.tensor(self.thresholds[0], dtype=torch.float64))
        self._losses: dict[str, float] = {}
        # Gathered only when our own Trainer is distributed, not a user's that is around it.
        self.validation: Any = nn.ModuleList(
            ScorerMetric(scorer, sync_on_compute=False) for _ in self.thresholds
        )

    @classmethod
    def outputs(cls, labels: Sequence[str]) -> int:
        """How many logits the model must give."""
        return len(labels)

    @abstractmethod
    def target(self, reference: Any, start: float) -> Tensor:
        """What the model should say of the window that begins at `start` seconds."""

    def stretched(self, reference: Any, factor: float) -> Any:
        """The reference of the same music, stretched or slowed to last `factor` times as long."""
        return reference

    def hear(self, *windows: Tensor, **context: Tensor) -> Tensor:
        return self.take(self.model(*windows, **context))

    def take(self, outputs: Any) -> Tensor:
        """The logits that this task wants of a model's outputs."""
        return outputs

    @abstractmethod
    def loss(self, logits: Tensor, targets: Tensor) -> Tensor: ...

    def activate(self, logits: Tensor) -> Tensor:
        """Probabilities. They may take the place of the logits."""
        return logits.sigmoid_()

    @abstractmethod
    def window_starts(self, samples: int) -> Sequence[int]:
        """Where to place windows. They may reach past either end, where there is silence."""

    def windows_on(self, audio: Tensor) -> Sequence[int]:
        return self.window_starts(len(audio))

    @abstractmethod
    def merge(self, activations: Tensor, audio: Tensor, starts: Sequence[int]) -> Any:
        """From `[windows, ...]` to the activation of the whole recording."""

    @abstractmethod
    def decode(self, activation: Any, threshold: float) -> Any:
        """The prediction, in the scorer's type. Silence gives an activation of zeros."""

    @property
    def vocabulary(self) -> Sequence[str]:
        """The labels that it can answer with, unasked."""
        return self.scorer.labels

    @property
    def caveats(self) -> list[str]:
        """What a reader of its results must know."""
        return []

    def meet(self, dataset: Any, tested: Sequence[str] = ()) -> None:
        """Take side information on the labels of the dataset that trains, and those `tested`."""

    def origin(self) -> str:
        """A hash of that side information."""
        return ""

    def ask(self, labels: Sequence[str]) -> None:
        """Name the labels to answer with, in a task that is not bound to those it learned."""

    def conclude(self, recordings: Iterable[Recording]) -> None:
        """Fit to the training recordings whatever needs no gradients, once the weights stand."""

    def study(self, references: Sequence[Any]) -> None:
        """Learn what must be known of the training labels before the first step."""

    def emphasis(self, references: Sequence[Any]) -> np.ndarray:
        """How much more often than its length says to train on each of these items."""
        return np.ones(len(references))

    def blend(self, audio: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Make new training examples out of a batch's."""
        return audio, targets

    def batch_scores(self, logits: Tensor, targets: Tensor) -> dict[str, Tensor]:
        """Metrics to follow on training batches, besides the loss."""
        return {}

    def augment(self, audio: Tensor) -> Tensor:
        """Change a training batch, on its device, in ways that leave the targets true."""
        return audio

    def forward(self, audio: Tensor, key: str | None = None) -> Any:
        """The prediction for a whole recording `[samples]`."""
        return self.decode(self.activation(audio, key), self.threshold.item())

    def activation(self, audio: Tensor, key: str | None = None) -> Any:
        starts = self.windows_on(audio)
        return self._activation(self.logits_at(audio, starts, key), audio, starts)

    def on_after_batch_transfer(self, batch: Any, dataloader_idx: int = 0) -> Any:
        """Slow the training windows, now that they are on the device."""
        if isinstance(batch, Recording) or self.stretches or not self.slowdowns:
            return batch
        audio, targets, factors, *lengths = batch
        return slow(audio, factors, self.training_window, self.sample_rate), targets, *lengths

    def training_step(self, batch: Sequence[Tensor]) -> Tensor:
        audio, targets, *stretches_or_lengths = batch
        audio, targets = self.blend(audio, targets)
        logits = self.hear(self.augment(audio), *stretches_or_lengths).float()
        loss = self.loss(logits, targets)
        for name, value in {"loss": loss, **self.batch_scores(logits.detach(), targets)}.items():
            self.log(
                f"train/{name}",
                value,
                on_step=False,
                on_epoch=True,
                batch_size=len(audio),
                sync_dist=True,
            )
        if (processes := self._processes()) > 1:  # DDP takes the mean of shares that may be uneven
            return loss * len(audio) * processes / self.settings.batch_size
        return loss

    def validation_step(self, recording: Recording) -> None:
        starts = self.windows_on(recording.audio)
        logits = self.logits_at(recording.audio, starts)
        seconds = [start / self.sample_rate for start in starts]
        targets = torch.stack([self.target(recording.reference, start) for start in seconds])
        self._losses[recording.id] = math.nan  # raised at the end, when all processes know
        if logits.sum().isfinite():
            self._losses[recording.id] = float(self.loss(logits, targets))
            self.judge(self._activation(logits, recording.audio, starts), recording)

    def judge(self, activation: Any, recording: Recording) -> None:
        for threshold, metric in zip(self.thresholds, self.validation, strict=True):
            prediction = self.decode(activation, threshold)
            metric.update([prediction], [recording.reference], [recording.id])

    def verdict(self) -> dict[str, Tensor]:
        """The metrics of all that was judged, at the best threshold, which is then kept."""
        scores = [metric.compute() for metric in self.validation]
        if self.primary not in scores[0] and self.settings.choose_by == "primary":
            raise InputError(f"The validation items are too few or too alike for {self.primary}.")
        best = int(np.argmax([self.merit(each.get(self.primary, 0)) for each in scores]))
        self.threshold.fill_(self.thresholds[best])
        for metric in self.validation:
            metric.reset()
        return scores[best]

    def on_validation_epoch_end(self) -> None:
        shares, self._losses = [self._losses] * self._processes(), {}
        if len(shares) > 1:
            torch.distributed.all_gather_object(shares, shares[0])
        if math.isnan(loss := fmean(ChainMap(*shares).values())):
            raise FloatingPointError(NOT_FINITE)
        self.log("validation/loss", loss)
        for metric in self.validation if len(shares) > 1 else ():
            metric.sync()
        scores, names = self.verdict(), {self.primary, *self.scorer.headline, *self.curves}
        # NaN where the items cannot support a metric, so that every epoch has the same columns.
        self.log_dict({f"validation/{name}": scores.get(name, math.nan) for name in sorted(names)})

    def predict_step(self, recording: Recording) -> tuple[str, Any]:
        return recording.id, self(recording.audio, recording.key)

    def merit(self, primary: float | Tensor) -> float:
        """The primary metric, signed so that higher is better."""
        return float(-primary if self.primary in self.scorer.lower_is_better else primary)

    def on_fit_start(self) -> None:
        if data := getattr(self.trainer, "datamodule", None):
            self.study([item.reference for item in data.subset("train").items])
            if hasattr(self.model, "fit"):
                with in_float32(self.device):
                    self.model.fit(self._examples(data.recordings("train")))

    def _processes(self) -> int:
        return self._trainer.world_size if self._trainer else 1

    def _examples(self, recordings: Iterable[Recording]) -> Iterator[tuple[Tensor, Tensor]]:
        for _, audio, reference, _ in recordings:
            for windows in self._batches(audio, self.windows_on(audio)):
                yield windows, self.target(reference, 0)

    def on_train_epoch_start(self) -> None:
        # A resumed run then draws the same dropout and augmentation as an unbroken one.
        seeds = np.random.SeedSequence([self.settings.seed, self.global_step])
        seed = seeds.generate_state(self.global_rank + 1)[-1]
        torch.manual_seed(int(seed))
        np.random.seed(seed)  # noqa: NPY002 - transformers draws its masks from this generator

    def configure_optimizers(self) -> OptimizerLRScheduler:
        """AdamW, with a linear warm-up and a cosine decay."""
        settings = self.settings
        steps = settings.epochs * settings.epoch_steps

        def factor(step: int) -> float:
            return (
                min(1, (step + 1) / (WARM_UP * steps)) * (1 + math.cos(math.pi * step / steps)) / 2
            )

        optimizer = torch.optim.AdamW(
            self.parameters(),
            settings.lr,
            weight_decay=settings.weight_decay,
            fused=self.device.type == "cpu",
        )
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, factor)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def audible(self, audio: Tensor, starts: Sequence[int]) -> Iterator[bool]:
        """Whether each window holds any sound."""
        return (_peak(audio[max(0, start) : start + self.window]) >= SILENCE for start in starts)

    def sounding(self, audio: Tensor, places: np.ndarray, seconds: float = 0.2) -> np.ndarray:
        """Whether there is sound within `seconds` of each of these samples, or up to twice that."""
        block = round(seconds * self.sample_rate)
        peaks = np.array([0, *map(_peak, audio.split(block)), 0, 0])
        loud = peaks >= max(SILENCE, BACKGROUND * peaks.max())
        return (loud[:-2] | loud[1:-1] | loud[2:])[places // block]

    def logits_at(self, audio: Tensor, starts: Sequence[int], key: str | None = None) -> Tensor:
        """The model's output `[windows, ...]`, on the CPU."""
        with torch.no_grad(), in_float32(self.device):
            survey = getattr(self.model, "survey", None)
            context = survey(self._batches(audio, starts)) if survey else {}
            logits, done = torch.empty(0), 0
            own = getattr(self.model, "windows", None)
            for windows in own(audio, starts, key) if own else self._batches(audio, starts):
                part = self.hear(windows, **context)
                # Filled in place: joining the parts would hold an hour's rolls twice.
                logits.resize_(len(starts), *part.shape[1:])[done : done + len(part)] = part
                done += len(part)
            return logits

    def _batches(self, audio: Tensor, starts: Sequence[int]) -> Iterator[Tensor]:
        at_once = self.cpu_windows if self.device.type == "cpu" else GPU_WINDOWS
        length = min(self.window, len(audio)) if self.whole_clips else self.window
        for first in range(0, len(starts), at_once):
            windows = [_cut(audio, at, length) for at in starts[first : first + at_once]]
            yield torch.stack(windows).to(self.device)

    def _activation(self, logits: Tensor, audio: Tensor, starts: Sequence[int]) -> Any:
        if not logits.sum().isfinite():
            raise FloatingPointError(NOT_FINITE)
        return self.merge(self.activate(logits), audio, starts)


def _peak(audio: Tensor) -> float:
    return float(torch.linalg.vector_norm(audio, math.inf))


def _cut(audio: Tensor, start: int, length: int) -> Tensor:
    before, part = max(0, -start), audio[max(0, start) : start + length]
    return nn.functional.pad(part, (before, length - before - len(part)))
