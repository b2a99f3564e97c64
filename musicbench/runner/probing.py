"""Fitting a probe: every layer at every learning rate in one pass, and the best by validation.

Each head keeps its epoch of lowest validation loss, and each layer its best rate by the same. The
layers then compete on the primary metric, by the very path that the test will take.
"""

import math
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor

from musicbench.datamodules.module import BenchmarkDataModule
from musicbench.datamodules.splits import Subset
from musicbench.encoders.heads import Heads
from musicbench.encoders.probe import Probe
from musicbench.progress import say
from musicbench.tasks.base import Task

MIXED = "mix"
VALIDATION_WINDOWS, AT_ONCE = 32, 8
PLATEAU_FACTOR = 0.1

Batch = tuple[Tensor, Tensor]
Candidates = list[tuple[dict[str, Any], dict[str, Any]]]
"""For each layer, how its best head came about, and the task's state with that head."""


def fit_probe(task: Task, data: BenchmarkDataModule) -> dict[str, Any]:
    """Leaves the task with the chosen head. Returns what was chosen, and each layer's score."""
    torch.manual_seed(task.settings.seed)
    rows, states = zip(*(_trained_heads if task.descends else _fitted)(task, data), strict=True)
    scores = [_validated(task, state, data) for state in states]
    best = max(range(len(rows)), key=lambda i: (task.merit(scores[i]), -rows[i].get("loss", 0)))
    task.load_state_dict(states[best])
    say(f"  layer {rows[best]['layer']}: validation {task.primary} {scores[best]:.3f}")
    by_layer = [row | {"score": score} for row, score in zip(rows, scores, strict=True)]
    return {"layer": rows[best]["layer"], "metric": task.primary, "by_layer": by_layer}


def _fitted(task: Task, data: BenchmarkDataModule) -> Candidates:
    """For a task that needs no head, since it fits the features in closed form."""
    found = []
    for layer, weights in zip(task.model.layers, torch.eye(len(task.model.layers)), strict=True):
        task.model.layer_weights.copy_(weights)
        task.conclude(data.recordings("train"))
        found.append(({"layer": layer}, deepcopy(task.state_dict())))
    return found


def _validated(task: Task, state: dict[str, Any], data: BenchmarkDataModule) -> float:
    """Its score at the best threshold, which is written into the state."""
    task.load_state_dict(state)
    for recording in data.recordings("validation"):
        task.judge(task.activation(recording.audio, recording.key), recording)
    scores = task.verdict()
    state["threshold"] = task.threshold.clone()
    return float(scores.get(task.primary, 0))


def _trained_heads(task: Task, data: BenchmarkDataModule) -> Candidates:
    probe: Probe = task.model
    task.study([item.reference for item in data.subset("train").items])
    kind = RandomFrames if probe.framewise else Clips
    training, validation = kind(task, data.subset("train")), kind(task, data.subset("validation"))
    if probe.standardises:
        deviation, mean = torch.std_mean(training.sample().flatten(0, -3), dim=0, correction=0)
        probe.mean.copy_(mean)
        probe.deviation.copy_(deviation.where(deviation > 1e-6, 1))
    best, losses, epochs = _descend(task, training, list(validation.fixed()))
    found = []
    for row, rate in enumerate(losses.argmin(dim=1).tolist()):
        is_mixed = row == len(probe.layers)
        weights = (
            best.mix[0, rate, 0].softmax(0)
            if is_mixed and best.mix is not None
            else torch.eye(len(probe.layers))[row]
        )
        probe.layer_weights.copy_(weights.detach())
        probe.get_submodule("head").load_state_dict(best.one(row, rate))
        facts = {
            "layer": MIXED if is_mixed else probe.layers[row],
            "lr": float(f"{task.settings.lr * probe.rate_factors[rate]:.3g}"),
            "epoch": int(epochs[row, rate]),
            "loss": min(losses[row, rate].item(), 1e30),
        }
        found.append((facts, deepcopy(task.state_dict())))
    return found


def _descend(
    task: Task, training: "Examples", validation: Sequence[Batch]
) -> tuple[Heads, Tensor, Tensor]:
    """The heads at their best, with each one's validation loss and epoch, `[layers, rates]`."""
    probe, settings, device = task.model, task.settings, task.device
    layers, size = probe.mean.shape
    shape = layers, len(probe.rate_factors), size, probe.hidden, probe.outputs
    heads = Heads(*shape, probe.dropout, probe.mixes_layers and layers > 1).to(device)
    best, grid = deepcopy(heads), heads.biases[0].shape[:2]
    optimizer = torch.optim.AdamW(
        heads.parameters(), settings.lr, weight_decay=settings.weight_decay, fused=True
    )
    factors = torch.tensor(probe.rate_factors, device=device).expand(grid).clone()
    lowest, epochs = torch.full(grid, math.inf, device=device), torch.zeros(grid, device=device)

    def logits(features: Tensor) -> Tensor:
        return heads((features.to(device) - probe.mean) / probe.deviation).flatten(0, 1)

    def loss(outputs: Tensor, targets: Tensor) -> Tensor:
        return task.loss(task.take(outputs), targets.to(device))

    for epoch in range(1, settings.epochs + 1):
        fall = 1 if probe.plateau else (1 + math.cos(math.pi * (epoch - 1) / settings.epochs)) / 2
        heads.train()
        for features, targets in training.epoch():
            outputs = logits(features)
            optimizer.zero_grad()
            mean = loss(outputs.flatten(0, 1), torch.cat([targets] * len(outputs)))
            (len(outputs) * mean).backward()
            before = [weight.detach().clone() for weight in heads.parameters()]
            optimizer.step()
            # Adam's step is in proportion to its rate, so each head takes its share of one step.
            _move(heads, before, 1 - fall * factors)
        heads.eval()
        with torch.no_grad():
            totals = [
                len(y) * torch.stack([loss(each, y) for each in logits(x)]) for x, y in validation
            ]
        losses = torch.stack(totals).sum(dim=0).view(grid) / sum(len(y) for _, y in validation)
        better = (losses < lowest) & (factors > 0)
        lowest, epochs = lowest.where(~better, losses), epochs.masked_fill(better, epoch)
        _move(best, list(heads.parameters()), better.float())
        stalled = epoch - epochs
        if probe.plateau:
            factors[(stalled > 0) & (stalled % (probe.plateau + 1) == 0)] *= PLATEAU_FACTOR
        factors[stalled >= (settings.patience or math.inf)] = 0
        if not factors.any():
            break
    if lowest.isinf().all():
        raise FloatingPointError("The probe's loss is NaN or infinite. Try a lower lr.")
    return best, lowest, epochs


@torch.no_grad()
def _move(heads: Heads, goals: Sequence[Tensor], shares: Tensor) -> None:
    """Each head goes its share `[layers, rates]` of the way. The mix belongs to the last row."""
    for weight, goal in zip(heads.parameters(), goals, strict=True):
        weight.lerp_(goal.nan_to_num(), shares[-len(weight) :, :, None, None])


class Clips:
    """One pooled embedding an item. They are few enough to hold in memory."""

    def __init__(self, task: Task, subset: Subset) -> None:
        probe, references = task.model, [item.reference for item in subset.items]
        self.features = torch.empty(len(references), *probe.mean.shape)
        for row, item in zip(self.features, subset.items, strict=True):
            row.copy_(probe.cut(probe.store.stored(subset.audio[item.id].key, ()), 0))
        self.targets = torch.stack([task.target(reference, 0) for reference in references])
        self.emphasis, self.size = torch.tensor(task.emphasis(references)), task.settings.batch_size

    def fixed(self) -> Iterator[Batch]:
        return zip(self.features.split(1024), self.targets.split(1024), strict=True)

    def sample(self) -> Tensor:
        return self.features

    def epoch(self) -> Iterator[Batch]:
        is_even = bool((self.emphasis == 1).all())
        order = self.emphasis.multinomial(len(self.emphasis), replacement=not is_even)
        return ((self.features[rows], self.targets[rows]) for rows in order.split(self.size))


class RandomFrames:
    """Windows of frames, read from the store as they are drawn."""

    def __init__(self, task: Task, subset: Subset) -> None:
        self.task, self.subset = task, subset
        self.lengths = torch.tensor([subset.audio[item.id].samples for item in subset.items])

    def fixed(self) -> Iterator[Batch]:
        return (self._batch(AT_ONCE) for _ in range(VALIDATION_WINDOWS // AT_ONCE))

    def sample(self) -> Tensor:
        return self._batch(VALIDATION_WINDOWS)[0]

    def epoch(self) -> Iterator[Batch]:
        settings = self.task.settings
        one_pass = math.ceil(self.lengths.sum() / self.task.window / settings.batch_size)
        return (
            self._batch(settings.batch_size) for _ in range(min(one_pass, settings.epoch_steps))
        )

    def _batch(self, size: int) -> Batch:
        probe, windows, targets = self.task.model, [], []
        for index in self.lengths.double().multinomial(size, replacement=True).tolist():
            item, room = self.subset.items[index], int(self.lengths[index]) - probe.window
            start = probe.hop * int(torch.randint(max(0, room) // probe.hop + 1, ()))
            arrays = probe.store.stored(self.subset.audio[item.id].key, probe.needed)
            windows.append(probe.cut(arrays, start))
            targets.append(self.task.target(item.reference, start / probe.sample_rate))
        return torch.stack(windows), torch.stack(targets)


Examples = Clips | RandomFrames
