"""Other people's predictions, against the scores known for them."""

import json

import mir_eval
import numpy as np
import pytest

from musicbench.datamodules.gtzan import clip_id
from musicbench.datamodules.locate import open_dataset
from musicbench.formats.midi import as_notes
from musicbench.scoring.tempo import TempoScorer, read_tempo
from musicbench.scoring.transcription import TranscriptionScorer


@pytest.mark.parametrize(
    ("split", "items", "expected"),
    [
        (None, 999, (0.6967, 0.9389, 0.4685, 0.2856)),
        ("test", 290, (0.7345, 0.9448, 0.5103, 0.2468)),
    ],
)
def test_boeck_2019_on_gtzan(real_data, third_party, split, items, expected):
    tracks = open_dataset("gtzan", real_data).load_tracks()
    references = {c: t.tempo for c, t in tracks.items() if t.tempo and split in (None, t.split)}
    files = {clip_id(f.name): f for f in (third_party / "boeck2019-gtzan/tempo").iterdir()}
    scorer = TempoScorer()
    metrics = scorer.metrics(
        scorer.outcomes(references, {c: read_tempo(files[c]) for c in references})
    )
    assert len(references) == items
    found = [metrics[name] for name in ("accuracy1", "accuracy2", "accuracy0", "aoe1")]
    assert found == pytest.approx(expected, abs=5e-5)


def load_notes(path):
    rows = np.loadtxt(path)
    rows[:, 2] = mir_eval.util.hz_to_midi(rows[:, 2])
    return as_notes(np.column_stack([rows, np.full(len(rows), 64)])[:, :4])


@pytest.mark.parametrize(
    ("task", "names"),
    [
        ("transcription", {"note": "_no_offset", "note_offset": ""}),
        ("transcription_velocity", {"note_offset_velocity": ""}),
    ],
)
def test_mir_evals_stored_scores(third_party, task, names):
    outputs = sorted((third_party / "mir_eval" / task).glob("output*.json"))
    assert len(outputs) == 10
    for output in outputs:
        number, expected = output.stem.removeprefix("output"), json.loads(output.read_text())
        pair = (load_notes(output.with_name(f"{side}{number}.txt")) for side in ("ref", "est"))
        outcome = TranscriptionScorer().outcome(*pair)
        for name, suffix in names.items():
            for part, theirs in {
                "precision": "Precision",
                "recall": "Recall",
                "f1": "F-measure",
            }.items():
                assert outcome[f"{name}_{part}"] == pytest.approx(expected[theirs + suffix])
