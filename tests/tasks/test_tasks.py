import numpy as np
import pytest
import torch
from torch import nn

from musicbench.datamodules.synth.dataset import Synth
from musicbench.datamodules.windows import Recording
from musicbench.registry import MODELS
from musicbench.runner.checkpoint import Card
from musicbench.tasks import augment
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


@pytest.fixture(params=PAIRS, ids="-".join)
def task(request):
    return build(*request.param)


@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16])
def test_silent_and_short_clips_give_finite_gradients(task, precision):
    learned = [weight for weight in task.parameters() if weight.requires_grad]
    if not learned:
        pytest.skip("it has no weights to learn")
    audio = torch.zeros(3, task.window)
    audio[1, :160], audio[2] = tensor(sine(440, 0.01)), tensor(sine(440, task.window / 16_000))
    reference = getattr(Synth().track("synth-000"), task.scorer.annotation)
    targets = torch.stack([task.target(reference, 0.0)] * 3)
    with torch.autocast("cpu", torch.bfloat16, enabled=precision == torch.bfloat16):
        loss = task.loss(task.hear(task.augment(audio)).float(), targets)
    loss.backward()
    assert loss.isfinite()
    assert all(weight.grad.isfinite().all() for weight in learned if weight.grad is not None)
    assert (
        sum(weight.grad is None for weight in learned) <= len(learned) / 2
    )  # LayerDrop skips some


def test_any_length_gets_a_prediction_and_silence_an_empty_one(task):
    reference = getattr(Synth().track("synth-000"), task.scorer.annotation)
    task.eval()
    for seconds in (1 / 16_000, 0.01, seconds_for(task, 3), seconds_for(task, 25.3)):
        outcome = task.scorer.outcome(reference, task(tensor(0.1 + sine(440, seconds) / 2)))
        assert np.isfinite(list(outcome.values())).all()
    answer = next(iter(task.scorer.form.describe(task(torch.zeros(16_000))).values()))
    assert not answer


def test_sound_that_the_papers_windows_miss_still_gets_a_tempo():
    late = torch.cat([torch.zeros(12 * 11_025), tensor(sine(440, 3))])
    assert build("tempo", "tempo-cnn").eval()(late) > 0


def test_trailing_silence_has_no_vote():
    task, song = build("genre", "mel-cnn").eval(), tensor(sine(440, 6))
    short, long = (task(nn.functional.pad(song, (0, zeros))).scores for zeros in (48_000, 960_000))
    assert long == pytest.approx(short, abs=1e-6)


def test_inference_ignores_seed_batching_and_autocast(task):
    audio = tensor(np.random.default_rng(0).normal(0, 0.1, int(seconds_for(task, 30) * 16_000)))
    torch.manual_seed(1)
    starts = task.window_starts(len(audio))
    plain = task.eval().logits_at(audio, starts)
    torch.manual_seed(2)
    task.cpu_windows = 1
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(task.logits_at(audio, starts), plain, atol=2e-5, rtol=1e-5)


@pytest.mark.parametrize("samples", [1, 48_000, 48_001, 100_000, 480_000])
def test_clip_windows_hear_every_sample(samples):
    task = build("genre", "mel-cnn")
    starts = task.window_starts(samples)
    assert (starts[0], starts[-1] + task.window) == (0, max(samples, task.window))
    assert np.diff(starts).max(initial=0) <= task.window / 2


def test_augmentation_moves_no_onset():
    torch.manual_seed(0)
    clicks = torch.zeros(8, 16_000)
    clicks[:, 5000] = 1
    changed = augment.add_noise(
        augment.equalise(augment.reverberate(clicks, 16_000, 1), 6), (20, 40)
    )
    assert changed.abs().argmax(dim=1).tolist() == [5000] * 8
    assert not torch.allclose(changed[0], changed[1], atol=1e-3)
