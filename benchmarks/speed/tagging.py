"""Tagging intervals beside a scikit-learn bootstrap: python benchmarks/speed/tagging.py

scikit-learn would take most of an hour, so a few of its resamples are timed, and multiplied up.
"""

from functools import partial

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score
from timing import seconds

from musicbench.formats.labels import Labels
from musicbench.scoring.bootstrap import RESAMPLES, resample
from musicbench.scoring.tagging import TaggingScorer

ITEMS, TAGS, TIMED_RESAMPLES = 50_000, 50, 5


def main() -> None:
    random, tags = np.random.default_rng(0), [f"tag {index}" for index in range(TAGS)]
    true = random.random((ITEMS, TAGS)) < np.geomspace(0.2, 0.02, TAGS)
    scores = true + random.normal(size=true.shape)
    references = {str(i): tuple(np.compress(row, tags)) for i, row in enumerate(true)}
    predictions = {
        str(i): Labels((), dict(zip(tags, row, strict=True)))
        for i, row in enumerate(scores.tolist())
    }
    scorer, found = TaggingScorer(tags), {}

    def ours() -> None:
        outcomes = scorer.outcomes(references, predictions)
        found.update(resample(partial(scorer.summarise, outcomes), list(references)))

    def theirs() -> None:
        for rows in random.integers(ITEMS, size=(TIMED_RESAMPLES, ITEMS)):
            roc_auc_score(true[rows], scores[rows])
            average_precision_score(true[rows], scores[rows])

    own, peer = seconds(ours, repeats=1), seconds(theirs, repeats=1) * RESAMPLES / TIMED_RESAMPLES
    assert np.isclose(found["pr_auc"].value, average_precision_score(true, scores))
    print(f"{own:.0f} s; scikit-learn {peer:.0f} s (extrapolated); {peer / own:.0f}x")


if __name__ == "__main__":
    main()
