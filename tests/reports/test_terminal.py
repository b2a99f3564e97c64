import pytest
from rich.console import Console

from musicbench.reports import terminal


@pytest.mark.parametrize("width", [40, 60, 80, 200])
def test_a_narrow_terminal_loses_no_column_and_breaks_no_figure(monkeypatch, capsys, width):
    monkeypatch.setattr(terminal, "_console", lambda: Console(width=width))
    row = {"rank": "=1", "system": "[bold]baseline-2", "note_offset_f1": "0.894"}
    row |= {"95% interval": "0.844 to 0.938", "parameters": "27,913", "trained on": "maestro"}
    terminal.show([row | {"about": "some words that may wrap " * 3, "notes": "synthetic"}])
    shown = capsys.readouterr().out
    assert all(cell in shown for cell in [*row.values(), "note_offset_f1", "synthetic"])
    assert max(map(len, shown.splitlines())) <= width
