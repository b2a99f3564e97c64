"""Key detection, by `mir_eval.key`.

- `weighted_score`: 1 for the same key, 0.5 for the fifth above, 0.3 for the relative and 0.2 for
  the parallel key. Some papers also credit the fifth below; this rule does not.
- `accuracy`: the same key.
"""

from collections.abc import Sequence
from functools import cache

from musicbench.formats.key import KeyForm
from musicbench.scoring.scorer import Scorer, Trivial


class KeyScorer(Scorer[str, str]):
    annotation = "key"
    form = KeyForm()
    headline = ("weighted_score", "accuracy")
    item_metric = "weighted_score"
    conventions = {"fifths": "ascending only"}

    def outcome(self, reference: str, prediction: str) -> dict[str, float]:
        score = _weighted_score(reference, prediction) if prediction else 0.0
        return {"weighted_score": score, "accuracy": score == 1}

    def trivial(self, references: Sequence[str]) -> Trivial[str]:
        keys = sorted(set(references))
        best = max(keys, key=lambda key: sum(_weighted_score(each, key) for each in references))
        return Trivial(f"always {best}", lambda seconds: best)

    def classes_of(self, reference: str) -> list[str]:
        return [reference]


@cache
def _weighted_score(reference: str, estimate: str) -> float:
    from mir_eval.key import weighted_score  # a second to import, and `check` does not need it

    return weighted_score(reference, estimate)
