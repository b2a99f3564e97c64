"""A system's scores over all test sets of a suite, in the two ways that papers pool them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from musicbench.benchmark import PublishedPool, suites
from musicbench.results.evidence import Evidence
from musicbench.scoring.bootstrap import Estimate, Resampled


class Pooled(BaseModel, frozen=True):
    system: str
    benchmarks: list[str]
    items: int
    dataset_average: dict[str, Estimate]
    """Each test set weighs the same."""
    combined: dict[str, Estimate]
    """Each item weighs the same."""
    notes: list[str]


class SuiteTable(BaseModel, frozen=True):
    suite: str
    rows: list[Pooled]
    published: PublishedPool


def pool_suites(results: Sequence[tuple[str, Evidence]]) -> list[SuiteTable]:
    """For each suite with published totals, those of every named system that ran any of it."""
    tables = []
    for name, suite in suites().items():
        members, entered = {each.name for each in suite.benchmarks}, defaultdict(list)
        for system, each in results:
            if each.result.benchmark in members:
                entered[system].append(each)
        if suite.published and entered:
            metrics = list(suite.published.combined)
            rows = [_pool(system, own, metrics, len(members)) for system, own in entered.items()]
            table = SuiteTable(suite=name, rows=rows, published=suite.published)
            tables.append(table)
    return tables


def _pool(system: str, results: Sequence[Evidence], metrics: list[str], test_sets: int) -> Pooled:
    sizes = [each.result.items for each in results]
    notes = sorted({note for each in results for note in each.result.caveats})
    facts = [each.result.provenance for each in results]
    if len({each.get("training_hash", each["request"].get("checkpoint")) for each in facts}) > 1:
        notes.insert(0, "not one model")
    if any(each.result.overlap == "unknown" for each in results):
        notes.append("overlap unknown")
    if len(results) < test_sets:
        notes.insert(0, f"only {len(results)} of {test_sets} test sets")
    return Pooled(
        system=system,
        benchmarks=sorted(each.result.benchmark for each in results),
        items=sum(sizes),
        dataset_average={name: _mean(results, name, None) for name in metrics},
        combined={name: _mean(results, name, sizes) for name in metrics},
        notes=notes,
    )


def _mean(results: Sequence[Evidence], metric: str, weights: list[int] | None) -> Estimate:
    """Groups are resampled within each test set."""
    scores = [each.resampled(metric) for each in results]
    # All results draw from one random stream. Shifting each set's draws makes them independent.
    draws = [np.roll(each.draws, index) for index, each in enumerate(scores)]
    value = float(np.average([each.value for each in scores], weights=weights))
    return Resampled(value, np.average(draws, axis=0, weights=weights)).estimate()
