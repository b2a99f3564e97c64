"""Sections as GitHub Markdown, in which names stay text."""

import html
import re
from collections.abc import Iterable, Sequence

from musicbench.reports.sections import Section

# An underscore inside a word does nothing, so `note_f1` stays readable in the source.
_MARKUP = re.compile(r"[\\`*\[\]|~$#!]|(?<![^\W_])_|_(?![^\W_])")
# GitHub links these even when they are escaped. An invisible word joiner stops it.
_AUTOLINK = re.compile(r"@(?=\w)|:(?=//)|\bwww(?=\.)|#(?=\d)")


def as_markdown(sections: Sequence[Section]) -> str:
    blocks = []
    for title, text, rows in sections:
        blocks += [f"### {_escape(title)}"] * bool(title) + [_escape(text)] * bool(text)
        if rows:
            lines = [
                _line(rows[0]),
                "|---" * len(rows[0]) + "|",
                *(_line(r.values()) for r in rows),
            ]
            blocks.append("\n".join(lines))
    return "\n\n".join(blocks) + "\n"


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_escape, cells))} |"


def _escape(text: str) -> str:
    text = _AUTOLINK.sub("\\g<0>\N{WORD JOINER}", " ".join(text.split()))
    return html.escape(_MARKUP.sub(r"\\\g<0>", text), quote=False)
