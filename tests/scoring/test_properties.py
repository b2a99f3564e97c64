"""What must hold for every task's scorer, on seeded random items."""

import numpy as np
import pytest

from musicbench.formats.answers import find_answers
from musicbench.formats.beats import as_beats
from musicbench.formats.key import TONICS
from musicbench.formats.labels import Labels
from musicbench.formats.midi import as_notes
from musicbench.registry import TASKS
from musicbench.scoring.scorer import scorer_for

LABELS = tuple("abcde")
ITEMS = 12
WITH_LABELS = "instruments", "genre", "tagging", "zero-shot"


def reference_of(task, random):
    if task == "tempo":
        return float(random.choice([60, 90, 120, 180]) + random.integers(4))
    if task == "key":
        return f"{random.choice(TONICS[::2])} {random.choice(['major', 'minor'])}"
    if task == "beat":
        times = np.arange(random.random(), 15, random.uniform(0.4, 0.6))
        return as_beats([(time, index % 4 + 1) for index, time in enumerate(times)])
    if task == "transcription":
        onsets = random.choice(40, 15, replace=False) / 10
        return as_notes((at, at + 0.09, *random.integers([60, 30], [63, 99])) for at in onsets)
    chosen = random.choice(LABELS, random.integers(1, 4), replace=False).tolist()
    return chosen[0] if task == "genre" else tuple(chosen)


def answer_of(task, reference, random):
    """The prediction that says just this."""
    if task not in WITH_LABELS:
        return reference
    true = (reference,) if task == "genre" else reference
    scores = {label: (label in true) * 0.6 + int(random.integers(4)) / 10 for label in LABELS}
    return Labels(true, scores)


@pytest.fixture(params=[(task, seed) for task in TASKS for seed in range(5)], ids=str)
def exam(request):
    """A scorer, references, perfect predictions, and predictions of which half are another's."""
    task, seed = request.param
    random = np.random.default_rng(seed)
    true = {f"item{index}": reference_of(task, random) for index in range(ITEMS)}
    perfect = {item: answer_of(task, each, random) for item, each in true.items()}
    guesses = {
        item: answer_of(task, reference_of(task, random), random) for item in list(true)[::2]
    }
    return scorer_for(task, LABELS if task in WITH_LABELS else ()), true, perfect, perfect | guesses


def metrics(scorer, references, predictions):
    return scorer.metrics(scorer.outcomes(references, predictions))


def test_perfect_answers_score_1_and_no_others_score_more(exam):
    scorer, true, perfect, said = exam
    best, other = metrics(scorer, true, perfect), metrics(scorer, true, said)
    assert {best[name] for name in scorer.headline if name in best} == {1}
    assert other[scorer.headline[0]] < 1
    for name, value in other.items():
        if name in scorer.lower_is_better:
            assert value >= best[name] == 0
        else:
            assert -1e-12 <= value <= best[name] + 1e-12 <= 1 + 1e-9


def test_the_order_of_items_and_labels_does_not_matter(exam):
    scorer, true, _, said = exam
    backwards = type(scorer)(scorer.labels[::-1])
    found = metrics(backwards, dict(reversed(true.items())), said)
    assert found == pytest.approx(metrics(scorer, true, said))


def test_a_weight_is_a_number_of_copies(exam):
    """The bootstrap rests on this."""
    scorer, true, _, said = exam
    copies = np.arange(ITEMS) % 3 + 1
    names = {
        f"{item}/{n}": item for item, count in zip(true, copies, strict=True) for n in range(count)
    }
    copied = metrics(
        scorer, *({k: side[item] for k, item in names.items()} for side in (true, said))
    )
    weighted = scorer.summarise(scorer.outcomes(true, said), np.array([copies, 2 * copies], float))
    for row in range(2):
        assert {name: weighted[name][row] for name in copied} == pytest.approx(copied)


def test_predictions_score_the_same_from_their_files(exam, tmp_path):
    scorer, true, _, said = exam
    scorer.form.write(said, tmp_path)
    found = {
        each.name.partition(".")[0]: each.load() for each in find_answers(tmp_path, scorer.form)
    }
    stored = scorer.form.settle(found, scorer.labels)
    assert metrics(scorer, true, stored) == pytest.approx(metrics(scorer, true, said))


@pytest.mark.parametrize("seed", range(5))
def test_notes_score_the_same_in_any_order_and_any_key(seed):
    random, scorer = np.random.default_rng(seed), scorer_for("transcription")
    pair = [reference_of("transcription", random) for _ in range(2)]
    moved = [random.permutation(notes) for notes in pair]
    for notes in moved:
        notes["pitch"] += 7
    assert scorer.outcome(*moved) == pytest.approx(scorer.outcome(*pair))
