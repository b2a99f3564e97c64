"""Scores for a benchmark with folds of labels: one column a label, or one a label and fold."""

import re
from collections.abc import Collection, Mapping, Sequence

from musicbench.formats.labels import Labels, RankingForm
from musicbench.formats.vocabulary import Written

_FOLD = re.compile(r"@(\d{1,3})$")


def in_fold(name: str, fold: int) -> str:
    """`rock@1` for the first fold."""
    return f"{name}@{fold + 1}"


class FoldForm(RankingForm):
    def brief(self, value: Labels | Collection[str]) -> str:
        if isinstance(value, Labels) and _FOLD.search(next(iter(value.scores or {}), "")):
            return "a ranking for each fold"
        return super().brief(value)

    def settle(self, answers: Mapping[str, Written], labels: Sequence[str]) -> dict[str, Labels]:
        names = {name for each in answers.values() for name in each.cells}
        folds = max((int(found[1]) for found in map(_FOLD.search, names) if found), default=0)
        columns = [in_fold(label, fold) for fold in range(folds) for label in labels]
        return super().settle(answers, columns or labels)
