"""Other people's predictions, against the scores known for them."""

import json

import pytest

import musicbench
from tests.helpers import write

NAMES = ("accuracy1", "accuracy2", "accuracy0", "aoe1", "beat_f1", "cmlt", "amlt")
PARTS = {"precision": "Precision", "recall": "Recall", "f1": "F-measure"}
STORED_NAMES = {
    "beat": {
        "beat_f1": "F-measure",
        "cmlt": "Correct Metric Level Total",
        "amlt": "Any Metric Level Total",
    },
    "key": {"weighted_score": "Weighted Score"},
    "transcription": {f"note_{ours}": f"{theirs}_no_offset" for ours, theirs in PARTS.items()}
    | {f"note_offset_{ours}": theirs for ours, theirs in PARTS.items()},
    "transcription_velocity": {f"note_offset_velocity_{k}": theirs for k, theirs in PARTS.items()},
}


@pytest.mark.parametrize(
    ("protocol", "items", "expected"),
    [
        ("@all", 999, (0.6967, 0.9389, 0.4685, 0.2856, 0.8517, 0.7276, 0.9142)),
        ("", 290, (0.7345, 0.9448, 0.5103, 0.2468, 0.8699, 0.7675, 0.9318)),
    ],
)
def test_boeck_2019_on_gtzan(real_data, third_party, protocol, items, expected):
    found = {}
    for task in ("tempo", "beat"):
        detections = third_party / "boeck2019-gtzan"
        result = musicbench.score(f"{task}/gtzan{protocol}", detections, data=real_data)
        assert (result.items, result.ignored, result.partial) == (items, 999 - items, False)
        found |= result.metrics
    assert [found[name].value for name in NAMES] == pytest.approx(expected, abs=5e-5)
    assert "downbeat_f1" not in found


@pytest.mark.parametrize("folder", STORED_NAMES)
def test_mir_evals_stored_scores(third_party, folder, tmp_path):
    outputs = sorted((third_party / "mir_eval" / folder).glob("output*.json"))
    assert len(outputs) == 10
    for output in outputs:
        number, expected = output.stem.removeprefix("output"), json.loads(output.read_text())
        reference, estimate = (output.with_name(f"{side}{number}.txt") for side in ("ref", "est"))
        if "velocity" in folder:  # these hold MIDI numbers, which mir_eval's test takes for Hz
            reference, estimate = (
                write(tmp_path / each.name, "onset offset hz velocity\n" + each.read_text())
                for each in (reference, estimate)
            )
        result = musicbench.score(folder.partition("_")[0], estimate, reference=reference)
        for ours, theirs in STORED_NAMES[folder].items():
            assert result.metrics[ours].value == pytest.approx(expected[theirs]), output
