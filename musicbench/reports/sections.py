"""Comparisons, verdicts and leaderboards as tables of text, for the terminal and Markdown."""

import re
from collections.abc import Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:  # `list` should not wait for NumPy
    from musicbench.results.board import Board, Leaderboard, Row, Standing
    from musicbench.results.comparison import Comparison
    from musicbench.results.gate import Verdict
    from musicbench.results.pooling import SuiteTable
    from musicbench.scoring.bootstrap import Estimate

CHANGES_SHOWN = 5
POOLINGS = ("dataset_average", "combined")
RANKING_RULE = (
    "A rank is one more than the number of systems that are better in a paired test (p < 0.05); "
    "= marks a shared rank."
)


class Section(NamedTuple):
    title: str = ""
    text: str = ""
    rows: Sequence[dict[str, str]] = ()


def printable(text: str) -> str:
    """Without control characters, which a terminal would obey and XML cannot hold."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def figure(value: float | None, sign: str = "") -> str:
    return "" if value is None else f"{value:{sign}.3f}"


def interval(estimate: Any, sign: str = "") -> str:
    if estimate.low is None:
        return "one group"
    return f"{figure(estimate.low, sign)} to {figure(estimate.high, sign)}"


def estimate_cells(metrics: Mapping[str, "Estimate"]) -> dict[str, str]:
    return {name: f"{figure(each.value)} ({interval(each)})" for name, each in metrics.items()}


def rank_of(row: "Row") -> str:
    return "unranked" if row.rank is None else f"{'=' if row.tied else ''}{row.rank}"


def mean_rank_of(standing: "Standing") -> str:
    return "" if standing.mean_rank is None else f"{standing.mean_rank:.2f}"


def size_of(row: "Row") -> str:
    return "" if row.parameters is None else f"{row.parameters:,}"


def speed_of(row: "Row") -> str:
    return f"{row.times_real_time:,.0f}x {row.device}" if row.times_real_time else ""


def describe_items(each: "Board | Comparison") -> str:
    grouped = f" in {each.groups} groups by {each.group_unit}" if each.groups < each.items else ""
    return f"{each.items} test items{grouped}"


def comparison_sections(comparisons: Sequence["Comparison"]) -> list[Section]:
    sections = []
    for each in comparisons:
        verdicts = {"a": "A is better", "b": "B is better", "tie": "tie"}
        metrics = [
            {
                "metric": name,
                "A": figure(gap.a),
                "B": figure(gap.b),
                "B - A": figure(gap.difference, "+"),
                "95% interval": interval(gap, "+"),
                "p": "<0.001" if gap.p_value < 0.001 else figure(gap.p_value),
                "verdict": verdicts[gap.better],
            }
            for name, gap in ((name, each.metrics[name]) for name in each.headline)
        ]
        about = [f"A is {each.system_a}, B is {each.system_b}", describe_items(each), *each.notes]
        sections.append(Section(each.benchmark, "; ".join(about) + ".", metrics))
        items = [
            {"item": change.name, "reference": change.reference}
            | {"A said": change.prediction_a, "B said": change.prediction_b}
            | {"A": figure(change.a), "B": figure(change.b)}
            for change in each.changed_items[:CHANGES_SHOWN]
        ]
        counts = f"B is better on {each.items_better} items and worse on {each.items_worse}."
        sections.append(
            Section("", counts + f" Most changed in {each.item_metric}:" * bool(items), items)
        )
        if classes := [
            {"class": change.name, "items": str(change.items), "A": figure(change.a)}
            | {"B": figure(change.b), "B - A": figure(change.b - change.a, "+")}
            for change in each.changed_classes[:CHANGES_SHOWN]
        ]:
            sections.append(Section("", f"Classes most changed in {each.class_metric}:", classes))
    return sections


def verdict_sections(verdict: "Verdict") -> list[Section]:
    rows = [
        {
            "benchmark": each.benchmark,
            "metric": each.metric,
            "baseline": figure(each.baseline) + _mean_of(each.seeds),
            "new": figure(each.new) + _mean_of(each.new_seeds),
            "smallest detectable drop": figure(each.smallest_detectable_drop),
            "result": f"{'pass' if each.passed else 'FAIL'}: {each.reason}",
        }
        for each in verdict.findings
    ]
    failures = sum(not each.passed for each in verdict.findings)
    title = f"musicbench check: {f'{failures} of {len(rows)} failed' if failures else 'passed'}"
    noted: dict[str, dict[str, None]] = {}
    for each in verdict.findings:
        if each.notes:
            noted.setdefault("; ".join(each.notes), {})[each.benchmark] = None
    notes = [Section("", f"{', '.join(names)}: {note}.") for note, names in noted.items()]
    return [Section(title, "", rows), *notes]


def leaderboard_sections(leaderboard: "Leaderboard") -> list[Section]:
    sections = []
    for board in leaderboard.boards:
        better = "lower" if board.lower_is_better else "higher"
        about = f"{describe_items(board)}; {better} is better. Trivial: {board.trivial_about}."
        rows = [
            _scored(rank_of(row), row.system, board.primary, row.metrics[board.primary])
            | {"parameters": size_of(row), "speed": speed_of(row)}
            | {"trained on": ", ".join(row.trained_on) or "unknown", "overlap": row.overlap}
            | {"notes": ", ".join(row.notes)}
            for row in board.rows
        ]
        trivial = _scored("", "(trivial)", board.primary, board.trivial[board.primary])
        sections.append(Section(board.title, about, [*rows, dict.fromkeys(rows[0], "") | trivial]))
        if quoted := [
            {"system": each.system, board.primary: figure(each.value)}
            | {"protocol": each.protocol, "source": each.source}
            for each in board.quoted
        ]:
            sections.append(
                Section("", "Quoted from others, not measured here and not ranked:", quoted)
            )
    sections += map(suite_section, leaderboard.suites)
    for table in leaderboard.overall:
        rows = [
            {"system": each.system, "mean rank": mean_rank_of(each)}
            | {"normalised score": figure(each.normalised_score), "notes": ", ".join(each.notes)}
            for each in table.standings
        ]
        about = (
            f"Systems that ran exactly {', '.join(table.benchmarks)}. 0 is trivial, 1 is perfect."
        )
        sections.append(Section(f"Across {len(table.benchmarks)} benchmarks", about, rows))
    return [*sections, Section("", RANKING_RULE)]


def suite_section(table: "SuiteTable") -> Section:
    rows = []
    for pooling in POOLINGS:
        label = {"pooling": pooling.replace("_", " ")}
        for each in table.rows:
            cells = estimate_cells(getattr(each, pooling))
            rows.append(label | {"system": each.system, **cells, "notes": ", ".join(each.notes)})
        quoted = {name: figure(x) for name, x in getattr(table.published, pooling).items()}
        rows.append(label | {"system": table.published.system, **quoted, "notes": "quoted"})
    about = "In the average each test set weighs the same; combined, each"
    return Section(table.suite, f"{about} item does. 95% intervals are in brackets.", rows)


def leaderboard_table(leaderboard: "Leaderboard") -> list[dict[str, Any]]:
    """Everything in one table of plain values, for CSV and W&B. `kind` says what a row is."""
    columns = "benchmark fingerprint kind rank tied system metric value low high mean_rank"
    columns += " parameters times_real_time device trained_on overlap notes source"
    rows: list[dict[str, Any]] = []
    for board in leaderboard.boards:
        common = {"benchmark": board.benchmark, "metric": board.primary}
        measured = common | {"fingerprint": board.fingerprint}
        for row in board.rows:
            lists = {"trained_on": "; ".join(row.trained_on), "notes": "; ".join(row.notes)}
            score = dict(row.metrics[board.primary])
            rows.append(dict(row) | measured | score | lists | {"kind": "measured"})
        trivial = {"kind": "trivial", "system": board.trivial_about}
        rows.append(measured | dict(board.trivial[board.primary]) | trivial)
        rows += [common | dict(e) | {"kind": "quoted", "notes": e.protocol} for e in board.quoted]
    for suite, pooling in product(leaderboard.suites, POOLINGS):
        for pooled in suite.rows:
            common = {"benchmark": suite.suite, "kind": pooling, "system": pooled.system}
            rows += [
                common | dict(estimate) | {"metric": metric, "notes": "; ".join(pooled.notes)}
                for metric, estimate in getattr(pooled, pooling).items()
            ]
    for table in leaderboard.overall:
        common = {"benchmark": "; ".join(table.benchmarks), "metric": "normalised_score"}
        for each in table.standings:
            shown = {
                "kind": "overall",
                "value": each.normalised_score,
                "notes": "; ".join(each.notes),
            }
            rows.append(common | dict(each) | shown)
    return [{column: row.get(column) for column in columns.split()} for row in rows]


def _mean_of(seeds: int) -> str:
    return f" ({seeds} seeds)" if seeds > 1 else ""


def _scored(rank: str, system: str, metric: str, score: "Estimate") -> dict[str, str]:
    return {
        "rank": rank,
        "system": system,
        metric: figure(score.value),
        "95% interval": interval(score),
    }
