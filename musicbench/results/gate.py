"""Whether new results are a regression from a baseline."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from pydantic import BaseModel, computed_field

from musicbench.errors import InputError, some
from musicbench.results.collection import by_benchmark, protocol_difference, require_same_protocol
from musicbench.results.comparison import notes_on
from musicbench.results.evidence import Evidence
from musicbench.results.noise import noise_limit
from musicbench.results.rules import Rule, read_rules
from musicbench.results.seeds import request_of

# Parts of a request that may differ between seeds of one system.
VARIES_BY_SEED = {"seed", "checkpoint", "predictions", "code", "musicbench"}
ROUNDING = 1e-9


class Finding(BaseModel, frozen=True):
    benchmark: str
    metric: str
    passed: bool
    reason: str
    baseline: float | None = None
    new: float | None = None
    smallest_detectable_drop: float | None = None
    """A larger drop fails. Where a tolerance is set, it is that."""
    seeds: int = 0
    """In the baseline."""
    new_seeds: int = 0
    notes: list[str] = []


class Verdict(BaseModel, frozen=True):
    findings: list[Finding]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return all(finding.passed for finding in self.findings)

    def __bool__(self) -> bool:
        """So that `assert musicbench.check(...)` can fail."""
        return self.passed


def gate(new: Sequence[Evidence], old: Sequence[Evidence], rules_file: Path | None) -> Verdict:
    now, before = _seeds_by_benchmark(new), _seeds_by_benchmark(old)
    examples = {name: seeds[0].result for name, seeds in (now | before).items()}
    rules = read_rules(rules_file, examples) if rules_file else {}
    gated = {name: {each.primary: Rule()} | rules.get(name, {}) for name, each in examples.items()}
    tests = sum(rule.tolerance is None for name in before for rule in gated[name].values())
    findings = [
        finding
        for name in sorted(examples)
        for finding in _findings(name, now.get(name, []), before.get(name, []), gated[name], tests)
    ]
    return Verdict(findings=findings)


def _seeds_by_benchmark(results: Sequence[Evidence]) -> dict[str, list[Evidence]]:
    """Several results of one benchmark are taken as seeds, so they must be of one system."""
    grouped = by_benchmark(results)
    for name, seeds in grouped.items():
        require_same_protocol(seeds[0], seeds[1:])
        requests = [request_of(each) for each in seeds]
        keys = sorted({key for request in requests for key in request} - VARIES_BY_SEED)
        if differing := [k for k in keys if any(r.get(k) != requests[0].get(k) for r in requests)]:
            raise InputError(
                f"The results of {name} in {some(str(each.folder) for each in seeds)} differ in "
                f"{some(differing)}, so they are not seeds of one system. Name one system's folder."
            )
        for each in seeds:
            each.verify()
        # A copy of a result is no further seed.
        runs = [
            (request, each.result.metrics) for request, each in zip(requests, seeds, strict=True)
        ]
        grouped[name] = [
            each for index, each in enumerate(seeds) if runs.index(runs[index]) == index
        ]
    return grouped


def _findings(
    name: str,
    new: Sequence[Evidence],
    old: Sequence[Evidence],
    rules: Mapping[str, Rule],
    tests: int,
) -> Iterator[Finding]:
    def failure(metric: str, reason: str) -> Finding:
        return Finding(benchmark=name, metric=metric, passed=False, reason=reason, seeds=len(old))

    primary = (old or new)[0].result.primary
    if not new:
        yield failure(primary, "the new results lack this benchmark")
        return
    if old and (difference := protocol_difference(old[0], new[0])):
        yield failure(primary, f"the fingerprint changed: {difference}")
        return
    if any(each.result.overlap == "yes" for each in new) and all(
        each.result.overlap != "yes" for each in old
    ):
        yield failure("overlap", "the new system trained on test items")
    expected = set(rules)
    if old:  # a label that no test item has gets metrics only from a system that wrongly names it
        labels = ["", *old[0].result.class_sizes]
        expected |= {each for each in _metrics_of_all(old) if each.partition("/")[2] in labels}
    for metric in sorted(expected - _metrics_of_all(new)):
        yield failure(metric, "the new results lack this metric")
    for metric, rule in rules.items():
        if metric in _metrics_of_all(new):
            comparable = [each for each in old if metric in each.result.metrics]
            yield _judge(metric, rule, new, comparable, tests)


def _metrics_of_all(seeds: Sequence[Evidence]) -> set[str]:
    return set.intersection(*(set(each.result.metrics) for each in seeds))


def _judge(
    metric: str, rule: Rule, new: Sequence[Evidence], old: Sequence[Evidence], tests: int
) -> Finding:
    record = new[0].result
    value, baseline, limit = _mean(metric, new), None, None
    notes = notes_on({"new": new[0]} | ({"baseline": old[0]} if old else {}))
    faults, reason = [], "not in the baseline"
    if rule.floor is not None and value < rule.floor - ROUNDING:
        faults.append(f"below the floor of {rule.floor:g}")
    if rule.ceiling is not None and value > rule.ceiling + ROUNDING:
        faults.append(f"above the ceiling of {rule.ceiling:g}")
    if old:
        baseline, limit = _mean(metric, old), rule.tolerance
        if limit is None:
            limit = _limit(metric, new, old, tests)
        drop = (baseline - value) * record.direction(metric)
        bound = "noise" if rule.tolerance is None else "the tolerance"
        reason = f"worse by {drop:.3f}, within {bound}" if drop > ROUNDING else "no worse"
        if drop > limit + ROUNDING:
            faults.insert(0, f"worse by {drop:.3f}, beyond {bound}")
            if len(old) == 1 and rule.tolerance is None and "seed" in request_of(old[0]):
                notes.append("one seed cannot show how much trainings vary; keep several")
    return Finding(
        benchmark=record.benchmark,
        metric=metric,
        passed=not faults,
        reason="; ".join(faults) or reason,
        baseline=baseline,
        new=value,
        smallest_detectable_drop=limit,
        seeds=len(old),
        new_seeds=len(new),
        notes=notes,
    )


def _mean(metric: str, seeds: Sequence[Evidence]) -> float:
    return fmean(each.result.metrics[metric].value for each in seeds)


def _limit(metric: str, new: Sequence[Evidence], old: Sequence[Evidence], tests: int) -> float:
    record = old[0].result
    is_primary = metric == record.primary
    is_binary = is_primary and np.isin([each.item_scores for each in (*new, *old)], (0, 1)).all()
    now, before = ([each.resampled(metric) for each in side] for side in (new, old))
    limit = noise_limit(now, before, record.groups, tests, record.items if is_binary else 0)
    leads = [each.result.baseline.lead for each in old]
    if is_primary and all((lead.low or 0) * (lead.high or 0) > 0 for lead in leads):
        # However noisy, a system that was clearly above the trivial baseline may not fall to it.
        lead = fmean(lead.value for lead in leads) * record.direction(metric)
        return min(limit, lead - 2 * ROUNDING) if lead > 0 else limit
    return limit
