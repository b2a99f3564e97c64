"""A tempo in BPM; 0 is "no tempo". Of MIREX's two tempi and a weight, the heavier counts."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from musicbench.formats.form import Form, Observation
from musicbench.formats.text import number, number_rows


class TempoForm(Form[float]):
    what = "a tempo"
    columns = ("bpm", "tempo", "tempo_bpm")
    suffixes = (".bpm", ".tempo", ".lab")
    namespaces = ("tempo",)

    def from_text(self, text: str) -> float:
        # madmom writes a lone tempo as `100.16 nan 1.00`: no second one, all weight on the first.
        text = re.sub(r"(?i)(?<=\d)[ \t,;]+nan[ \t,;]+1(\.0*)?\s*\Z", "", text)
        rows = number_rows(re.sub(r"(?i)(?<=\d)\s*bpm\b|[\[\]]", "", text)).rows.tolist()
        match rows:
            case []:
                return 0.0
            case [[bpm]] if bpm >= 0:
                return bpm
            case [[first, second, weight]] if min(first, second) >= 0 and 0 <= weight <= 1:
                return first if weight >= 0.5 else second
        expected = "one tempo such as 120.5, or two tempi and a weight from 0 to 1"
        raise ValueError(f"{text.strip()[:30]!r} is not {expected}")

    def from_row(self, row: Mapping[str, str]) -> float:
        cell = self.cell(row)
        if cell and re.fullmatch(r"\d+,\d+", cell):  # alone in a cell, a comma can only be decimal
            return number(cell)
        return super().from_row(row)

    def from_jams(self, observations: Sequence[Observation]) -> float:
        best = max(observations, key=lambda each: each.get("confidence") or 0, default=None)
        return self.from_text(str(best["value"]) if best else "")

    def is_empty(self, value: float) -> bool:
        return not value

    def describe(self, value: float) -> dict[str, Any]:
        return {"bpm": value or None}

    def brief(self, value: float) -> str:
        return f"{value:g} BPM" if value else "none"
