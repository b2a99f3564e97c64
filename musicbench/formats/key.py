"""A key as `C# minor`, in one spelling; the empty string is "no key"."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from musicbench.formats.form import Form, Observation
from musicbench.formats.text import content_lines

TONICS = tuple("C C# D Eb E F F# G Ab A Bb B".split())
NO_KEY = {"", "x", "n", "none", "unknown", "silence", "-"}
MODES = {"": "major", "maj": "major", "major": "major", "ionian": "major", "other": "other"}
MODES |= {"m": "minor", "min": "minor", "minor": "minor", "aeolian": "minor"}
_KEY = re.compile(r"([A-Ga-g])[ -]?([#♯b♭]|(?i:sharp|flat))?[\s:_,;-]*([A-Za-z]*)")


class KeyForm(Form[str]):
    what = "a key"
    columns = ("key",)
    suffixes = (".key", ".lab")
    namespaces = ("key_mode",)

    def from_text(self, text: str) -> str:
        key = " ".join(content_lines(text)).strip('"')
        if key.lower() in NO_KEY:
            return ""
        found = _KEY.fullmatch(re.sub(r"(?<=^[A-Ga-g])-(?=[\s:]|$)", "b", key))  # music21's flat
        if not found or found[3].lower() not in MODES:
            raise ValueError(f"{key[:30]!r} is not a key such as 'C# minor' or 'Db:min'")
        letter, accidental, mode = found[1], (found[2] or "").lower(), found[3]
        if letter.islower() and not mode:
            raise ValueError(f"{key!r} may be major or minor; write the mode out")
        shift = 0 if not accidental else 1 if accidental in ("#", "♯", "sharp") else -1
        tonic = TONICS[(TONICS.index(letter.upper()) + shift) % 12]
        return f"{tonic} {'major' if mode == 'M' else MODES[mode.lower()]}"

    def from_row(self, row: Mapping[str, str]) -> str:
        tonic, mode = self.cell(row), row.get("mode") or row.get("scale")
        if tonic and mode:
            return self.from_text(
                tonic if tonic.lower().endswith(mode.lower()) else f"{tonic} {mode}"
            )
        return super().from_row(row)

    def from_jams(self, observations: Sequence[Observation]) -> str:
        """The key that lasts longest."""
        seconds: Counter[str] = Counter()
        for each in observations:
            seconds[self.from_text(each["value"])] += each["duration"] or 0
        return max(seconds, key=seconds.__getitem__, default="")

    def is_empty(self, value: str) -> bool:
        return not value

    def describe(self, value: str) -> dict[str, Any]:
        return {"key": value or None}
