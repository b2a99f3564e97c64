import tracemalloc

import mir_eval
import numpy as np
import pretty_midi
import pytest

from musicbench.errors import BadFile
from musicbench.formats.midi import DRUMS, PEDAL, as_notes, read_midi, sustain, write_midi
from musicbench.scoring.transcription import TranscriptionScorer
from tests.helpers import write
from tests.releases import midi_file

scorer = TranscriptionScorer()
PLAYED = [(0.5, 0.75, 60, 80), (1.0, 1.25, 64, 80)]


def crowded_pair(seed, count=150, seconds=6):
    """Few keys and times on a 10 ms grid, so that pairs are contested and lie on the limits."""
    random = np.random.default_rng(seed)
    onsets = random.uniform(0.1, seconds, count)
    rows = np.column_stack(
        [
            onsets,
            onsets + random.uniform(0.2, 0.6, count),
            random.integers(60, 64, count),
            random.integers(20, 110, count),
        ]
    )
    moved = rows + random.uniform(-1, 1, rows.shape) * [0.07, 0.1, 0, 15]
    return as_notes(rows.round(2)), as_notes(random.permutation(moved.round(2))[: count * 9 // 10])


def for_mir_eval(notes):
    intervals = np.column_stack([notes["onset"], notes["offset"]])
    return intervals, mir_eval.util.midi_to_hz(notes["pitch"]), notes["velocity"]


def ours(outcome, name):
    return tuple(outcome[f"{name}_{part}"] for part in ("precision", "recall", "f1"))


@pytest.mark.parametrize("seed", range(25))
def test_note_metrics_equal_mir_eval(seed):
    reference, estimate = crowded_pair(seed)
    ref, est = for_mir_eval(reference), for_mir_eval(estimate)
    plain = mir_eval.transcription.precision_recall_f1_overlap
    expected = {
        "note": plain(*ref[:2], *est[:2], offset_ratio=None),
        "note_offset": plain(*ref[:2], *est[:2]),
        "note_offset_velocity": mir_eval.transcription_velocity.precision_recall_f1_overlap(
            *ref, *est
        ),
    }
    outcome = scorer.outcome(reference, estimate)
    for name, scores in expected.items():
        assert ours(outcome, name) == pytest.approx(scores[:3], abs=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_frame_metrics_equal_mir_eval(seed):
    reference, estimate = crowded_pair(seed, count=40)
    times = np.arange(700) / 100 + 0.005

    def sounding(notes):
        pitches = (notes["pitch"][(notes["onset"] < t) & (t < notes["offset"])] for t in times)
        return [mir_eval.util.midi_to_hz(np.unique(each)) for each in pitches]

    expected = mir_eval.multipitch.metrics(times, sounding(reference), times, sounding(estimate))
    assert ours(scorer.outcome(reference, estimate), "frame")[:2] == pytest.approx(expected[:2])


def test_a_long_piece_needs_little_memory():
    pair = crowded_pair(0, count=20_000, seconds=2000)
    tracemalloc.start()
    scorer.outcome(*pair)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6  # one dense 20,000 x 18,000 matrix is 2.9 GB


@pytest.mark.parametrize(
    ("pedal", "offsets"),
    [
        ([], [1, 4]),
        ([(0.5, True), (3, False)], [3, 4]),  # a held key outlasts the pedal
        ([(1, True), (1.5, False)], [1.5, 4]),  # pedal down comes before key up
        ([(0.2, True), (0.8, False)], [1, 4]),
        ([(0.5, True)], [4, 4]),  # never lifted: to the last event
    ],
)
def test_the_pedal_rule(pedal, offsets):
    notes = as_notes([(0, 1, 60, 80), (2, 4, 62, 80)])
    assert sustain(notes, pedal)["offset"].tolist() == offsets


def test_midi_keeps_times_to_the_millisecond_over_an_hour(tmp_path):
    notes = as_notes([(0.0123, 0.5, 21, 1), (0.5, 0.7, 21, 127), (3599.9874, 3600.5, 108, 64)])
    write_midi(notes, tmp_path / "a.mid")
    np.testing.assert_allclose(read_midi(tmp_path / "a.mid").tolist(), notes.tolist(), atol=5e-4)


def test_damaged_midi_and_impossible_notes_are_refused(tmp_path):
    content = midi_file(tmp_path / "a.mid", PLAYED).read_bytes()
    for damaged in (content[:-10], b"not MIDI at all", b""):
        with pytest.raises(BadFile, match=r"a\.mid: cannot be read as MIDI"):
            read_midi(write(tmp_path / "a.mid", damaged))
    with pytest.raises(ValueError, match="end after"):
        scorer.outcome(as_notes(PLAYED), as_notes([(1, 1, 60, 80)]))


def test_pedal_presses_are_read_once_and_survive_a_round_trip(tmp_path):
    midi = pretty_midi.PrettyMIDI(resolution=500)
    for _ in range(2):  # each hand's track repeats the pedal, which is never lifted at the end
        hand = pretty_midi.Instrument(0)
        hand.notes = [pretty_midi.Note(80, 60 + len(midi.instruments), 0, 5)]
        changes = (0, 0), (1, 64), (1.5, 127), (2, 63), (2.5, 0), (4, 100)
        hand.control_changes = [pretty_midi.ControlChange(64, value, at) for at, value in changes]
        midi.instruments.append(hand)
    midi.write(str(tmp_path / "a.mid"))
    notes = read_midi(tmp_path / "a.mid")
    assert notes[notes["program"] == PEDAL][["onset", "offset"]].tolist() == [(1, 2), (4, 5)]
    write_midi(notes, tmp_path / "b.mid")
    assert read_midi(tmp_path / "b.mid").tolist() == notes.tolist()


def test_the_pedal_is_scored_only_where_both_sides_have_one():
    def piece(*presses):
        return as_notes([(0, 9, 60, 80), *((down, up, 64, 127, PEDAL) for down, up in presses)])

    def metrics(references, predictions):
        return scorer.metrics(
            scorer.outcomes(dict(enumerate(references)), dict(enumerate(predictions)))
        )

    truth, answer = piece((1, 2), (3, 4), (5, 6)), piece((1.04, 2.1), (3, 3.5))
    found = metrics([truth, piece()], [answer, answer])
    assert (found["note_f1"], found["pedal_f1"], found["pedal_offset_f1"]) == (1, 0.8, 0.4)
    assert found["pedal_frame_f1"] == pytest.approx(2 * 146 / (300 + 156))
    assert "pedal_f1" not in metrics([truth], [piece()]) | metrics([piece()], [answer])


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.filterwarnings("ignore:.*notes are empty")
def test_multi_instrument_f1_pools_mir_evals_matches_of_each_instrument(seed, tmp_path):
    random, programs = np.random.default_rng(seed), [0, 1, 24, 33, DRUMS]
    onsets = np.arange(200) * 0.02
    rows = np.column_stack([onsets, onsets + 0.2, 40 + np.arange(200) % 20, [80] * 200])
    truth = as_notes(np.column_stack([rows, random.choice(programs, 200)]))
    answer = truth[random.random(200) < 0.9]
    answer["onset"] += random.choice([0, 0.03, 0.07], len(answer))
    answer["offset"] += random.choice([0, 0, 0.1], len(answer))
    swapped = random.random(len(answer)) < 0.3
    answer["program"][swapped] = random.choice(programs, swapped.sum())
    write_midi(answer, tmp_path / "a.mid")
    tracks = pretty_midi.PrettyMIDI(str(tmp_path / "a.mid")).instruments
    assert [(t.program, t.is_drum) for t in tracks] == [(p % 128, p == DRUMS) for p in programs]
    found = type(scorer)(["piano", "drums"]).outcome(truth, read_midi(tmp_path / "a.mid"))
    for kind, size in {"": 8, "_flat": 128, "_full": 1}.items():
        hits = 0
        for group in {program // size for program in programs}:
            sides = [notes[notes["program"] // size == group] for notes in (truth, answer)]
            given = [
                each
                for notes in sides
                for each in (
                    np.column_stack([notes["onset"], notes["offset"]]),
                    440 * 2 ** ((notes["pitch"] - 69) / 12),
                )
            ]
            ratio = None if group == DRUMS // size else 0.2
            hits += len(mir_eval.transcription.match_notes(*given, offset_ratio=ratio))
        assert found[f"multi_instrument{kind}_f1"] == pytest.approx(2 * hits / (200 + len(answer)))
