import numpy as np
import pytest
from sklearn.metrics import average_precision_score, recall_score, roc_auc_score

from musicbench.formats.labels import Labels
from musicbench.scoring.zero_shot import ZeroShotScorer

LABELS = np.array(list("abcdefgh"))


def answers(scores):
    return {
        str(i): Labels((), dict(zip(LABELS.tolist(), row, strict=True)))
        for i, row in enumerate(scores)
    }


def metrics_of(scorer, true, predictions):
    references = {str(i): tuple(LABELS[row]) for i, row in enumerate(true)}
    return scorer.metrics(scorer.outcomes(references, predictions))


def by_row(metric, true, scores):
    return np.mean(
        [metric(t, s) for t, s in zip(true, scores, strict=True) if 0 < t.sum() < len(t)]
    )


@pytest.mark.parametrize("seed", range(3))
def test_each_cell_of_the_paper_equals_scikit_learn(seed):
    random = np.random.default_rng(seed)
    true = (random.random((50, 8)) < 0.15) | np.eye(8, dtype=bool)[random.integers(8, size=50)]
    scores = (true + random.normal(size=true.shape)).round(1)
    found = metrics_of(ZeroShotScorer(LABELS.tolist(), [["f", "g", "h"]]), true, answers(scores))
    x, y, every = slice(0, 5), slice(5, 8), slice(None)
    has_x, has_y = true[:, x].any(axis=1), true[:, y].any(axis=1)
    tracks = {"B": has_x & has_y, "C": ~has_x, "(B+C)": has_y, "(A+B+C)": every}
    cells = [name for name in found if "/" in name]
    for name in cells:
        metric, rows, columns = name.replace("/", "-").split("-")
        block = [
            each[tracks[rows]][:, {"X": x, "Y": y, "(X+Y)": every}[columns]]
            for each in (true, scores)
        ]
        block = [each.T for each in block] if metric.endswith("_l") else block
        expected = by_row(roc_auc_score if "auc" in metric else average_precision_score, *block)
        assert found[name] == pytest.approx(expected), name
    assert len(cells) == 18
    parts = [found[f"auc_i/{kind}-(X+Y)"] for kind in "BC"]
    sizes = [tracks[kind].sum() for kind in "BC"]
    assert found["auc_i/(B+C)-(X+Y)"] == pytest.approx(np.average(parts, weights=sizes))


def test_folds_average_the_per_class_accuracy_of_their_own_models():
    random, folds = np.random.default_rng(0), [[0, 1, 3], [2, 4, 7]]
    classes = random.choice(8, 200, p=np.arange(1, 9) / 36)
    true = np.eye(8, dtype=bool)[classes]
    scores = true + random.normal(size=(2, 200, 8))
    scorer = ZeroShotScorer(LABELS.tolist(), [LABELS[fold].tolist() for fold in folds])
    found = metrics_of(scorer, true, scorer.joined([answers(each) for each in scores]))
    rows = []
    for fold, own in zip(folds, scores, strict=True):
        among_three, among_all = np.take(fold, own[:, fold].argmax(axis=1)), own.argmax(axis=1)
        seen = [index for index in range(8) if index not in fold]
        pairs = (among_three, fold), (among_all, seen), (among_all, fold)
        rows.append([recall_score(classes, said, labels=of, average="macro") for said, of in pairs])
        rows[-1].append(roc_auc_score(true[:, fold], own[:, fold]))
    names = "accuracy", "seen_accuracy", "unseen_accuracy", "auc_l"
    assert [found[name] for name in names] == pytest.approx(np.mean(rows, axis=0))
    for_all = metrics_of(scorer, true, answers(scores[0]))
    assert for_all == metrics_of(scorer, true, scorer.joined([answers(scores[0])] * 2))
