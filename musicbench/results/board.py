"""The leaderboard: systems ranked on each benchmark, and across benchmarks."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import mean

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from musicbench.benchmark import Published, published
from musicbench.results.evidence import Evidence
from musicbench.results.pooling import SuiteTable, pool_suites
from musicbench.results.seeds import Seeds, join_seeds
from musicbench.scoring.bootstrap import SIGNIFICANCE, Estimate, p_values


class Row(BaseModel):
    model_config = ConfigDict(frozen=True, arbitrary_types_allowed=True)

    rank: int | None
    """One more than the systems that beat it, paired. None if it trained on test items."""
    tied: bool
    system: str
    model: str
    metrics: dict[str, Estimate]
    parameters: int | None
    times_real_time: float | None
    device: str | None
    trained_on: list[str]
    overlap: str
    notes: list[str]
    folder: str
    beaten_by: list[str]
    evidence: Evidence = Field(exclude=True, repr=False)


class Board(BaseModel, frozen=True):
    """The results of one benchmark that have one fingerprint."""

    benchmark: str
    fingerprint: str
    title: str
    primary: str
    lower_is_better: bool
    headline: list[str]
    items: int
    groups: int
    group_unit: str
    rows: list[Row]
    trivial_about: str
    trivial: dict[str, Estimate]
    quoted: list[Published]


class Standing(BaseModel, frozen=True):
    system: str
    mean_rank: float | None
    """None for a system without peers."""
    normalised_score: float | None
    """0 is the trivial baseline and 1 is perfect."""
    notes: list[str]


class Overall(BaseModel, frozen=True):
    """The systems that ran exactly these benchmarks. Each task weighs the same."""

    benchmarks: list[str]
    standings: list[Standing]


class Leaderboard(BaseModel, frozen=True):
    boards: list[Board]
    suites: list[SuiteTable]
    overall: list[Overall]


def rank_results(results: Sequence[Evidence]) -> Leaderboard:
    grouped = defaultdict(list)
    results = join_seeds(results)
    named = list(zip(_system_names(results), results, strict=True))
    for name, each in named:
        grouped[each.result.benchmark, each.result.fingerprint].append((name, each))
    versions = Counter(benchmark for benchmark, _ in grouped)
    boards = [_board(grouped[key], is_alone=versions[key[0]] == 1) for key in sorted(grouped)]
    return Leaderboard(boards=boards, suites=pool_suites(named), overall=_overall(boards))


def paired_tests(results: Sequence[Evidence]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each result, the earlier ones' primary metric minus its own: the draws and p-values."""
    # Single precision is twice as fast, and makes equal scores summed in another order equal.
    draws = np.array([each.resampled(each.result.primary).draws for each in results], np.float32)
    marks = np.array([each.marks(each.result.primary) for each in results])
    for index in range(len(results)):
        gaps = draws[:index] - draws[index]
        yield gaps, p_values(gaps, (marks[:index] != marks[index]).sum(axis=1))


def _system_names(results: Sequence[Evidence]) -> list[str]:
    """A system's name; with its folder, where another folder has that name on that benchmark."""
    uses = Counter((each.result.system, each.result.benchmark) for each in results)
    clashing = {system for (system, _), count in uses.items() if count > 1}
    names = []
    for each in results:
        system = each.result.system
        names.append(f"{system} ({each.place})" if system in clashing else system)
    return names


def _board(entries: list[tuple[str, Evidence]], is_alone: bool) -> Board:
    record = entries[0][1].result
    primary, direction = record.primary, record.direction(record.primary)
    entries.sort(
        key=lambda e: (e[1].result.overlap == "yes", -direction * e[1].result.score.value, e[0])
    )
    ranked = {name: each for name, each in entries if each.result.overlap != "yes"}
    names = list(ranked)
    beaten_by = {
        name: [names[index] for index in np.flatnonzero(p < SIGNIFICANCE)]
        for name, (_, p) in zip(names, paired_tests(list(ranked.values())), strict=True)
    }
    ranks = Counter(len(betters) for betters in beaten_by.values())
    copies = [
        *dict.fromkeys(each.result.audio_hash for _, each in entries if each.result.audio_hash)
    ]
    rows = []
    for name, each in entries:
        result, provenance, betters = each.result, each.result.provenance, beaten_by.get(name)
        notes = result.caveats
        if "parameters" in provenance and result.model not in name:
            notes.insert(0, result.model)
        if isinstance(each, Seeds):
            notes.append(each.by_seed)
        if len(copies) > 1 and result.audio_hash:
            notes.append(f"audio copy {result.audio_hash[:6]}")
        rows.append(
            Row(
                rank=None if betters is None else len(betters) + 1,
                tied=betters is not None and ranks[len(betters)] > 1,
                system=name,
                model=result.model,
                metrics=result.metrics,
                parameters=provenance.get("parameters"),
                times_real_time=provenance.get("times_real_time"),
                device=provenance.get("device"),
                trained_on=result.trained_on,
                overlap=result.overlap,
                notes=notes,
                folder=str(each.folder),
                beaten_by=betters or [],
                evidence=each,
            )
        )
    headline = [name for row in rows for name in row.evidence.result.headline]
    return Board(
        **record.model_dump(include={"benchmark", "fingerprint", "items", "groups", "group_unit"}),
        title=record.benchmark + ("" if is_alone else f" (fingerprint {record.fingerprint[:8]})"),
        primary=primary,
        lower_is_better=direction < 0,
        headline=list(dict.fromkeys([primary, *headline])),
        rows=rows,
        trivial_about=record.baseline.about,
        trivial=record.baseline.metrics,
        quoted=[each for each in published() if record.benchmark in each.beside],
    )


def _overall(boards: Sequence[Board]) -> list[Overall]:
    entered: dict[str, dict[int, Row]] = defaultdict(dict)
    for index, board in enumerate(boards):
        for row in board.rows:
            if row.rank is not None and not row.evidence.result.degradation:
                entered[row.system][index] = row
    peers = defaultdict(list)
    for system, rows in entered.items():
        if len(rows) > 1:
            peers[tuple(rows)].append(system)

    tables = []
    for indices, systems in sorted(peers.items(), key=lambda each: (-len(each[0]), each[0])):
        shared = [boards[index] for index in indices]
        standings = [_standing(shared, [*entered[name].values()], {*systems}) for name in systems]
        standings.sort(
            key=lambda each: (each.mean_rank or 0, -(each.normalised_score or 0), each.system)
        )
        tables.append(Overall(benchmarks=[board.title for board in shared], standings=standings))
    return tables


def _standing(boards: Sequence[Board], rows: Sequence[Row], peers: set[str]) -> Standing:
    ranks, scores = defaultdict(list), defaultdict(list)
    for board, row in zip(boards, rows, strict=True):
        task, trivial = board.benchmark.partition("/")[0], board.trivial[board.primary].value
        ranks[task].append(1 + len(peers.intersection(row.beaten_by)))
        if headroom := (0 if board.lower_is_better else 1) - trivial:
            scores[task].append((row.metrics[board.primary].value - trivial) / headroom)
    return Standing(
        system=rows[0].system,
        mean_rank=mean(map(mean, ranks.values())) if len(peers) > 1 else None,
        normalised_score=mean(map(mean, scores.values())) if scores else None,
        notes=sorted({note for row in rows for note in row.evidence.result.caveats}),
    )
