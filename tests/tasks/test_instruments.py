import numpy as np
import pytest
import torch
from sklearn.metrics import accuracy_score, f1_score

from musicbench.formats.labels import Labels
from musicbench.formats.partial_labels import PartialLabels
from musicbench.runner.checkpoint import Card
from musicbench.scoring.instruments import InstrumentScorer
from tests.helpers import sine

LABELS = ["a", "b", "c"]


def build(**options):
    card = Card(
        task="instruments", primary="", labels=LABELS, model="mfcc-mlp", task_options=options
    )
    return card.build()


@pytest.mark.parametrize(
    ("options", "chosen"),
    [
        ({"aggregation": "s2"}, ("a", "b")),
        ({"aggregation": "s2", "threshold": 0.7}, ("a",)),
        ({"aggregation": "s1", "threshold": 0.5}, ()),
        ({"aggregation": "s1", "threshold": 0.16}, ("a", "b", "c")),
    ],
)
def test_both_aggregation_rules(options, chosen):
    task = build(**options)
    assert task.decode(np.array([0.4, 0.25, 0.19]), task.threshold.item()).chosen == chosen


def test_unknown_labels_get_no_gradient():
    task, logits = build(), torch.zeros(1, 3, requires_grad=True)
    loss = task.loss(logits, task.target(PartialLabels({"a": 0.9, "c": 0.2}), 0)[None])
    loss.backward()
    assert loss.item() == pytest.approx(np.log(2))
    assert logits.grad.tolist() == [[-0.25, 0, 0.25]]


def test_balance_gives_each_instrument_the_same_weight():
    references = [("a",)] * 6 + [("b",)] * 2 + [("c",)]
    emphasis = build(balance="sampling").emphasis(references)
    assert [emphasis[:6].sum(), emphasis[6:8].sum(), emphasis[8]] == pytest.approx([3, 3, 3])
    task = build(balance="loss")
    task.study(references)
    assert task.class_weights.tolist() == [0.5, 1.5, 3]
    rare, common = (task.loss(torch.zeros(1, 3), task.target([n], 0)[None]) for n in "ca")
    assert (rare - common).item() == pytest.approx(2.5 * np.log(2) / 3)


def test_a_mixture_is_labelled_with_exactly_what_sounds_in_it():
    torch.manual_seed(0)
    tones, task = [200, 500, 900], build(mix=0.5)
    classes = torch.randint(3, (64,))
    audio = torch.tensor(np.array([sine(tones[c] + i, 1) for i, c in enumerate(classes.tolist())]))
    mixed, targets = task.blend(audio.float(), torch.eye(3)[classes])
    spectra = torch.fft.rfft(mixed).abs()
    heard = torch.stack([spectra[:, tone : tone + 64].amax(dim=1) > 1000 for tone in tones], dim=1)
    assert heard.equal(targets == 1)
    assert set(targets.sum(dim=1).tolist()) == {1, 2, 3}


def test_only_solos_are_mixed_unless_it_is_asked_for():
    tasks = build(), build(), build(mix=0.2)
    for task, references in zip(tasks, ([("a",)], [("a", "b")], [("a", "b")]), strict=True):
        task.study(references)
    assert [task.mix for task in tasks] == [0.5, 0, 0.2]


def test_a_mixture_cannot_deny_what_one_part_leaves_unknown():
    _, targets = build(mix=1).blend(torch.ones(2, 8), torch.tensor([[1.0, 0, 0], [-1, -1, 0]]))
    assert targets.tolist() == [[1, -1, 0]] * 2


@pytest.mark.parametrize("seed", range(5))
def test_partial_labels_score_as_scikit_learn_does_on_the_known_ones(seed):
    random, scorer = np.random.default_rng(seed), InstrumentScorer(LABELS)
    likely, known, chosen = random.random((60, 3)), *(random.random((2, 60, 3)) < 0.5)
    references = {
        str(i): PartialLabels({n: likely[i, j] for j, n in enumerate(LABELS) if known[i, j]})
        for i in range(60)
    }
    predictions = {str(i): Labels(tuple(np.array(LABELS)[chosen[i]])) for i in range(60)}
    metrics = scorer.metrics(scorer.outcomes(references, predictions))
    pairs = [(likely[known[:, j], j] >= 0.5, chosen[known[:, j], j]) for j in range(3)]
    assert metrics["openmic_f1"] == pytest.approx(
        np.mean([f1_score(*p, average="macro") for p in pairs])
    )
    assert metrics["f1_micro"] == pytest.approx(f1_score(likely[known] >= 0.5, chosen[known]))
    assert metrics["label_accuracy"] == pytest.approx(np.mean([accuracy_score(*p) for p in pairs]))
    assert "exact_match" not in metrics
