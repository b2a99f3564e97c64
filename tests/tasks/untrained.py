"""Each built-in model in each of its tasks, small and untrained."""

import torch

from musicbench.datamodules.synth.dataset import Synth
from musicbench.datamodules.windows import Recording
from musicbench.registry import MODELS
from musicbench.runner.checkpoint import Card
from tests.helpers import sine

# These download weights, or hear no audio. They have tests of their own.
APART = "wav2vec2", "clap", "attention-vggish", "probe", "marble-probe", "fine-tuned"
PAIRS = [(task, m) for m, entry in MODELS.items() for task in entry.tasks if m not in APART]
SMALL = {
    "onsets-and-frames": {"width": 4, "frames": 64},
    "wav2vec2-reduced": {"seconds": 0.25},
    "han-cnn": {"width": 4},
}


def build(task, model):
    labels = list(Synth().scorer(task).labels)
    has_words = task == "zero-shot" and model != "choi-classifier"
    built = Card(
        task=task,
        primary="",
        labels=labels,
        model=model,
        options=SMALL.get(model, {}),
        task_options={"words": "random"} if has_words else {},
    ).build()
    built.meet(Synth())
    if not built.descends:
        built.conclude(
            Recording("", tensor(sine(100 + 90 * i, 1)), [n]) for i, n in enumerate(labels)
        )
    return built


def seconds_for(task, wanted):
    """Short windows are many, and the large networks that have them are slow."""
    return min(wanted, 8 * task.window / task.sample_rate)


def tensor(samples):
    return torch.tensor(samples, dtype=torch.float32)
