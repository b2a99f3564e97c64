"""Scoring as a researcher's script does it, with mir_eval or scikit-learn: TASK SAID TRUE

It gives the headline metrics alone. `score` adds 2,000 resamples of each, and a trivial baseline.
"""

import csv
import sys
from pathlib import Path

import numpy as np


def score(task: str, said: Path, true: Path) -> object:
    if said.is_dir():
        one = beats if task == "beat" else notes
        return np.mean([one(true / file.name, file) for file in said.iterdir()], axis=0)
    tables = [list(csv.reader(path.read_text().splitlines())) for path in (true, said)]
    references, estimates = ([row[1] for row in table[1:]] for table in tables)
    pairs = list(zip(references, estimates, strict=True))
    if task in ("tempo", "key"):
        import mir_eval

        if task == "key":
            return np.mean([mir_eval.key.weighted_score(*pair) for pair in pairs])
        tempi = ([np.array([float(bpm)] * 2) for bpm in pair] for pair in pairs)
        return np.mean([mir_eval.tempo.detection(a, 1.0, b, 0.04)[0] for a, b in tempi])
    from sklearn import metrics

    if task == "genre":
        return metrics.classification_report(references, estimates, zero_division=0)
    labels, scores = tables[1][0][2:], np.array([row[2:] for row in tables[1][1:]], float)
    truth, chosen = (
        np.array([[label in cell.split(";") for label in labels] for cell in column])
        for column in (references, estimates)
    )
    if task == "instruments":
        report = metrics.classification_report(truth, chosen, zero_division=0)
        return report, metrics.label_ranking_average_precision_score(truth, scores)
    known = truth.any(axis=0) & ~truth.all(axis=0)
    truth, scores = truth[:, known], scores[:, known]
    return metrics.roc_auc_score(truth, scores), metrics.average_precision_score(truth, scores)


def beats(*files: Path) -> list[float]:
    import mir_eval

    ref, est = (mir_eval.beat.trim_beats(np.loadtxt(file, ndmin=2)[:, 0]) for file in files)
    return [mir_eval.beat.f_measure(ref, est), *mir_eval.beat.continuity(ref, est)[1::2]]


def notes(*files: Path) -> list[float]:
    import mir_eval
    import pretty_midi

    sides = []
    for file in files:
        played = [n for each in pretty_midi.PrettyMIDI(str(file)).instruments for n in each.notes]
        rows = np.reshape([(n.start, n.end, n.pitch, n.velocity) for n in played], (-1, 4))
        sides += [rows[:, :2], mir_eval.util.midi_to_hz(rows[:, 2]), rows[:, 3]]
    plain = mir_eval.transcription.precision_recall_f1_overlap
    return [
        plain(*sides[:2], *sides[3:5], offset_ratio=None)[2],
        plain(*sides[:2], *sides[3:5])[2],
        mir_eval.transcription_velocity.precision_recall_f1_overlap(*sides)[2],
    ]


if __name__ == "__main__":
    print(score(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])))
