"""Faults that users of similar tools have reported, each with a small input of our own."""

import numpy as np
import pytest
import torch
from torch import nn

import musicbench
from musicbench.audio.decode import decode
from musicbench.benchmark import find_benchmark
from musicbench.datamodules.irmas import Irmas
from musicbench.datamodules.locate import open_dataset
from musicbench.datamodules.splits import annotated
from musicbench.datamodules.synth.dataset import Synth
from musicbench.encoders.opening import open_encoder
from musicbench.errors import InputError
from musicbench.formats.answers import find_answers
from musicbench.formats.labels import Labels
from musicbench.formats.midi import as_notes, pitched, read_midi
from musicbench.metrics import InstrumentMetrics, ScorerMetric
from musicbench.registry import TASKS
from musicbench.scoring.scorer import scorer_for
from musicbench.settings import Training
from musicbench.tasks.beat import Beat
from musicbench.tasks.transcription import Transcription
from musicbench.user_code import load_code
from tests import releases, tiny_models
from tests.helpers import TINY, save, sine, write
from tests.releases import midi_file
from tests.tasks.untrained import PAIRS, build, seconds_for, tensor

PLAYED = [(0.5, 0.75, 60, 80), (1.0, 1.25, 64, 80), (1.5, 1.75, 60, 80), (3.5, 4.0, 67, 80)]
SOUNDING = [(0.5, 1.5, 60, 80), (1.0, 3.0, 64, 80), (1.5, 3.0, 60, 80), (3.5, 4.0, 67, 80)]
RESTLESS_ENCODER = """
import copy, torch

built = []

class RestlessEncoder(torch.nn.Sequential):
    sample_rate = 16_000

    def __init__(self):
        super().__init__(torch.nn.Conv1d(1, 8, 320, 320, 160), torch.nn.BatchNorm1d(8))
        self.append(torch.nn.Dropout(0.5))
        self.at_first, self.answers = copy.deepcopy(self.state_dict()), []
        built.append(self)

    def forward(self, audio):
        self.answers.append(super().forward(torch.ones(1, 1, 999)).detach())
        return super().forward(audio[:, None]).mT
"""


@pytest.fixture(params=PAIRS, ids="-".join)
def task(request):
    return build(*request.param)


def test_an_undecodable_or_empty_clip_is_named_and_left_out(tmp_path, capsys):
    home = releases.gtzan(tmp_path)
    write(home / "genres/jazz/jazz.00054.wav", b"\x01" * 4096)
    save(home / "genres/jazz/jazz.00055.wav", np.zeros(0))
    clips = ["blues.00085", "jazz.00085", "reggae.00085", "jazz.00054", "jazz.00055"]
    with (home / "index.txt").open("a") as index:
        index.writelines(f"{clip}.wav ::: Artist ::: Title\n" for clip in clips[3:])
    listed = "".join(f"{clip.partition('.')[0]}/{clip}.wav\n" for clip in clips)
    write(home / "GTZAN_split/test_filtered.txt", listed)
    [result] = musicbench.run("genre/gtzan", data=tmp_path, settings=TINY, model="mel-cnn")
    assert (result.items, list(result.excluded["test"])) == (3, clips[3:])
    said = capsys.readouterr().err
    assert "jazz.00054.wav: is damaged" in said and "jazz.00055.wav: holds no" in said
    write(tmp_path / "all.csv", "id,label\n" + "".join(f"{clip},jazz\n" for clip in clips))
    of_all = musicbench.score("genre/gtzan", "all.csv", data=tmp_path)
    assert result.fingerprint != of_all.fingerprint


def test_macos_side_files_are_not_tracks(tmp_path):
    home = tmp_path / "gtzan"
    for clip in ("blues.00000.wav", "blues.00001.wav"):
        save(home / "blues" / clip, sine(440, 1))
        write(home / "blues" / f"._{clip}", b"\0" * 211)
    write(home / ".DS_Store", b"\0")
    write(home / "__MACOSX/blues/._blues.00000.wav", b"\0" * 211)
    (home / "blues/loop").symlink_to(home)
    dataset = open_dataset("gtzan", tmp_path)
    assert dataset.track_ids == ["blues.00000", "blues.00001"]
    assert dataset.validate()[1] == {"tracks": {}}
    assert {track.genre for track in dataset.load_tracks().values()} == {"blues"}


@pytest.mark.parametrize("name", TASKS)
def test_macos_side_files_are_not_predictions(tmp_path, name):
    form = scorer_for(name).form
    files = [f"blues/blues.0000{number}{form.suffixes[0]}" for number in (0, 1)]
    for file in files:
        write(tmp_path / file, b"")
        for twin in (file.replace("/", "/._"), "__MACOSX/" + file.replace("/", "/._"), ".DS_Store"):
            write(tmp_path / twin, b"\0" * 211)
    assert [answer.name for answer in find_answers(tmp_path, form)] == files


def test_an_item_without_an_annotation_is_reported(tmp_path):
    write(tmp_path / "true.csv", "id,bpm\na,120\nb,100\nreggae.00086,\n")
    write(tmp_path / "said.csv", "id,bpm\na,120\nb,70\nreggae.00086,90\n")
    result = musicbench.score("tempo", "said.csv", reference="true.csv")
    assert (result.score.value, result.items) == (0.5, 2)
    assert list(result.excluded["test"]) == ["reggae.00086"]


def test_a_clip_without_a_tempo_is_reported_and_still_counts_for_genre(generated):
    tempo, genre = (
        annotated(find_benchmark(f"{name}/gtzan"), [open_dataset("gtzan", generated)], "test", name)
        for name in ("tempo", "genre")
    )
    assert (len(tempo.items), list(tempo.excluded)) == (8, ["reggae.00086"])
    assert (len(genre.items), genre.excluded) == (9, {})


@pytest.mark.parametrize("labels", ["gel\t\nvoi\t\n", "gel\t\r\nvoi\t\r\n\r\n", "\ufeffVOI, gel"])
def test_irmas_labels_in_both_of_its_forms(tmp_path, labels):
    save(tmp_path / "pia/[pia][cla]0001__1.wav", sine(440, 1))
    save(tmp_path / "A. B - song-8.wav", sine(440, 1))
    write(tmp_path / "A. B - song-8.txt", labels)
    dataset = Irmas(tmp_path)
    found = {name: (t.split, t.group, t.instruments) for name, t in dataset.load_tracks().items()}
    assert found == {
        "[pia][cla]0001__1": ("train", "recording 0001", ("pia",)),
        "A. B - song-8": ("test", "A. B - song", ("gel", "voi")),
    }
    assert len(dataset.labels["instruments"]) == 11


def test_a_key_struck_again_under_the_pedal_in_references_and_predictions(tmp_path):
    scorer = scorer_for("transcription")
    midi_file(tmp_path / "piece.mid", PLAYED, pedal=[(0.25, 127), (3.0, 0)])
    notes = pitched(read_midi(tmp_path / "piece.mid"))
    np.testing.assert_allclose(notes.tolist(), as_notes(SOUNDING).tolist())
    prediction = scorer.form.read(tmp_path / "piece.mid")
    assert scorer.outcome(as_notes(SOUNDING), prediction)["note_offset_f1"] == 1
    assert scorer.outcome(as_notes(SOUNDING), as_notes(PLAYED))["note_offset_f1"] == 0.25


def test_a_transcription_without_notes_is_stored_and_scores_zero(tmp_path):
    form, exact = scorer_for("transcription").form, as_notes(SOUNDING)
    form.write({"exact": exact, "empty": exact}, tmp_path / "true")
    form.write({"exact": exact, "empty": as_notes([])}, tmp_path / "said")
    result = musicbench.score("transcription", "said", reference="true")
    assert (result.items, {each.value for each in result.metrics.values()}) == (2, {0.5})


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "FLOAT"])
def test_mono_level_is_the_same_in_every_format(tmp_path, subtype):
    channels = np.outer(sine(441, 1, 44_100), [0.9, 0.7])
    mono = decode(save(tmp_path / "a.wav", channels, 44_100, subtype=subtype), 44_100)
    assert mono.shape == (44_100,)
    assert (mono.max(), mono.std(), mono.mean()) == pytest.approx((0.8, 0.566, 0), abs=0.005)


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


def low_noisy_and_high(rate):
    noise = np.random.default_rng(0).normal(0, 0.1, 10 * rate)
    return tensor(np.concatenate([sine(220, 10, rate), noise, sine(3000, 10, rate)]))


def assert_unmoved_by_seed_and_company(hear, rate):
    clips = [low_noisy_and_high(rate), tensor(sine(440, 2, rate))]
    torch.manual_seed(1)
    first = [hear(clip) for clip in clips]
    torch.manual_seed(2)
    again = [hear(clip) for clip in reversed(clips)]
    torch.testing.assert_close(first, again[::-1], atol=1e-5, rtol=0)
    assert not first[0].allclose(hear(clips[0][: 10 * rate]))


def test_zero_shot_scores_depend_on_no_seed_or_neighbour():
    task = build("zero-shot", TASKS["zero-shot"].default_model).eval()
    assert_unmoved_by_seed_and_company(
        lambda clip: torch.tensor(list(task(clip).scores.values())), task.sample_rate
    )


@torch.no_grad()
def test_claps_embedding_depends_on_no_seed_or_neighbour(tmp_path):
    clap = open_encoder(tiny_models.clap(tmp_path / "clap"), None, False)
    assert_unmoved_by_seed_and_company(lambda clip: clap.embed(clip)[0], clap.sample_rate)


@pytest.mark.parametrize("batch_size", [1, 4])
def test_logits_rank_the_same_at_any_batch_size(batch_size):
    said = [Labels((), {"tag": logit}) for logit in (-2, 0.9, 1.5, 2)]
    true, metric = [(), (), ("tag",), ("tag",)], ScorerMetric(scorer_for("tagging", ["tag"]))
    for first in range(0, 4, batch_size):
        metric.update(said[first : first + batch_size], true[first : first + batch_size])
    assert metric.compute()["roc_auc"] == 1


def test_logits_are_refused_where_probabilities_are_needed():
    with pytest.raises(InputError, match="sigmoid"):
        InstrumentMetrics(["a"]).update(torch.tensor([[-2], [0.9]]), torch.tensor([[0], [0]]))


@pytest.mark.parametrize("benchmark", ["genre/gtzan", "beat/gtzan"])
def test_a_frozen_encoder_stays_as_it_was(tmp_path, generated, benchmark):
    code = str(write(tmp_path / "mine.py", f"{RESTLESS_ENCODER}# for {benchmark}\n"))
    musicbench.run(benchmark, data=generated, encoder=code, settings=TINY | {"epochs": 2})
    answers = [answer for encoder in load_code(code).built for answer in encoder.answers]
    assert len(answers) > 24 and all(answer.equal(answers[0]) for answer in answers)
    for encoder in load_code(code).built:
        torch.testing.assert_close(encoder.state_dict(), encoder.at_first, atol=0, rtol=0)


class MarksLoudFrames(nn.Module):
    sample_rate, hop, window = 16_000, 512, 50_000  # the hop does not divide the window

    def __init__(self, outputs):
        super().__init__()
        self.outputs = outputs

    def forward(self, audio):
        loud = nn.functional.max_pool1d(nn.functional.pad(audio, (256, 512))[:, None], self.hop)
        frames = loud[:, 0, : self.window // self.hop + 1]
        logits = torch.full((*frames.shape, self.outputs), -10.0)
        logits[..., 0] = 20 * (frames - 0.5)
        return logits


@pytest.mark.parametrize(("name", "kind"), [("beat", Beat), ("transcription", Transcription)])
def test_frame_times_do_not_drift_over_ten_minutes(name, kind):
    clicks, audio = [1, 300, 599], torch.zeros(600 * 16_000)
    audio[[16_000 * second for second in clicks]] = 1
    task = kind(MarksLoudFrames(kind.outputs([])), scorer_for(name), Training(), "")
    if kind is Beat:  # whose decoder would fill in a pulse
        found = np.flatnonzero(task.activation(audio).frames[:, 0] > 0.5) / task.frame_rate
    else:
        found = task(audio)["onset"]
    assert found == pytest.approx(clicks, abs=1 / task.frame_rate)
