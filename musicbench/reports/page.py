"""The leaderboard as one HTML file that needs no network."""

import math
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from musicbench.reports import sections
from musicbench.results.board import Board, Leaderboard, Row, paired_tests
from musicbench.scoring.bootstrap import SIGNIFICANCE, intervals


def as_page(leaderboard: Leaderboard) -> str:
    templates = Environment(
        loader=PackageLoader("musicbench.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    details = {"significance": SIGNIFICANCE, "boards": [_details(b) for b in leaderboard.boards]}
    template = templates.get_template("page.html")
    return template.render(leaderboard=leaderboard, details=details, text=sections)


def _details(board: Board) -> dict[str, Any]:
    """What the page's script needs to show one system, or compare two."""
    first = board.rows[0].evidence
    answers: dict[str, int] = {}  # systems mostly say the same few things, so each is stored once
    systems = [_system(row, board, answers) for row in board.rows]
    return {
        "primary": board.primary,
        "lowerIsBetter": board.lower_is_better,
        "itemMetric": first.scorer.item_metric,
        "classMetric": first.result.class_metric,
        "classSizes": list(first.result.class_sizes.items()),
        "ids": first.text("id"),
        "references": first.text("reference"),
        "answers": list(answers),
        "systems": systems,
        "pairs": [_pairs(*test) for test in paired_tests([row.evidence for row in board.rows])],
    }


def _system(row: Row, board: Board, answers: dict[str, int]) -> dict[str, Any]:
    metrics = {name: each for name, each in row.metrics.items() if "/" not in name}
    system = {
        "name": row.system,
        "value": row.metrics[board.primary].value,
        "metrics": [
            [n, sections.figure(e.value), sections.interval(e)] for n, e in metrics.items()
        ],
        "classes": [[name, round(x, 4)] for name, x in row.evidence.result.by_class.items()],
        "thousandths": (1000 * row.evidence.item_scores).round().astype(int).tolist(),
        "said": [
            answers.setdefault(each, len(answers)) for each in row.evidence.text("prediction")
        ],
    }
    row.evidence.forget()
    return system


def _pairs(gaps: np.ndarray, p_values: np.ndarray) -> list[list[float] | None]:
    """Low, high and p of each earlier system minus this one. None where there is no interval."""
    table = np.column_stack([intervals(gaps).round(4), p_values.round(7)])
    return [None if math.isnan(row[0]) else row for row in table.tolist()]
