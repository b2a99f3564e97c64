"""From a request to the card of the model that answers it."""

from collections.abc import Mapping, Sequence
from typing import Any

from musicbench import __version__
from musicbench.benchmark import Benchmark
from musicbench.datamodules.base import Dataset
from musicbench.errors import InputError, some, unknown
from musicbench.progress import say
from musicbench.registry import TASKS
from musicbench.runner.checkpoint import Card, classes_of
from musicbench.scoring.scorer import scorer_for
from musicbench.settings import Training, apply_settings, setting_names, shortened


def check_names(changes: Mapping[str, Any], work: Sequence[tuple[Benchmark, str]]) -> None:
    """A change must suit some model. Those that it does not suit are named."""
    valid = {(b.task, model): setting_names(classes_of(b.task, model)) for b, model in work}
    for key in changes:
        others = [
            f"{model} on {task}" for (task, model), names in valid.items() if key not in names
        ]
        if len(others) == len(valid):
            raise unknown("setting", key, (name for names in valid.values() for name in names))
        if others:
            say(f"`{key}` is no setting of {some(others, 8)}.")


def card_for(
    benchmark: Benchmark,
    datasets: Sequence[Dataset],
    model: str,
    changes: Mapping[str, Any],
    quick: bool = False,
) -> Card:
    """Later sources win: the model's recipe, the benchmark's budget, `quick`, then `changes`."""
    task, network = classes_of(benchmark.task, model)
    recipe = getattr(network, "recipe", {})
    budget = benchmark.budget if getattr(network, "budgeted", True) else {}
    usual = recipe | recipe.get(benchmark.task, {}) | budget | benchmark.settings
    training, task_options, options = apply_settings(
        (shortened(usual) if quick else usual) | dict(changes), [task, network]
    )
    settled = training | task_options
    if idle := [name for name in getattr(network, "inapplicable", ()) if settled.get(name)]:
        raise InputError(f"{some(idle)} would have no effect on {model}. Leave that out.")
    teachers = {name for name, _ in benchmark.selections("train")}
    primary = benchmark.primary
    if TASKS[benchmark.task].takes_any_label:  # validation has other labels than the test
        primary = scorer_for(benchmark.task).headline[0]
        datasets = [each for each in datasets if each.name in teachers] or datasets
    labels = datasets[0].scorer(benchmark.task).labels
    scorer_for(benchmark.task).form.check_labels(labels)
    if others := [each.name for each in datasets if each.scorer(benchmark.task).labels != labels]:
        raise InputError(f"{benchmark.name} cannot train on {some(others)}: the labels differ.")
    return Card(
        task=benchmark.task,
        primary=primary,
        labels=list(labels),
        model=model,
        options=options,
        task_options=task_options,
        training=Training(**training),
        quick=quick,
    )


def versions(card: Card, benchmark: Benchmark) -> dict[str, Any]:
    """The part of a request that changes when the code or the protocol does."""
    return {
        "musicbench": __version__,
        "code": card.code_hash(),
        "benchmark_version": benchmark.version,
    }
