import re
import shlex
import sys
import tomllib
from pathlib import Path
from pkgutil import resolve_name

import pytest

from musicbench.cli import app
from tests.helpers import ROOT, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    """Python runs, as do commands marked `run`. A block marked `file=NAME` is saved as that."""
    monkeypatch.syspath_prepend(tmp_path)
    text = page.read_text("utf-8")
    for language, mark, example in re.findall(r"```(\w+) ?(.*?)\n(.*?)```", text, re.DOTALL):
        if mark.startswith("file="):
            write(Path(mark.removeprefix("file=")), example)
        elif language == "python":
            exec(example, {})
        elif mark == "run":
            for line in example.splitlines():
                assert not app(shlex.split(line, comments=True)[1:], standalone_mode=False), line
    if Path("pyproject.toml").exists():
        groups = tomllib.loads(Path("pyproject.toml").read_text())["project"]["entry-points"]
        [entry] = map(resolve_name, groups["musicbench.models"].values())
        assert resolve_name(entry.module).window
    for name in ("my_encoder", "my_net", "my_plugin"):
        sys.modules.pop(name, None)
    for link in re.findall(r"\]\(([\w/.-]+)[#)]", text):
        assert (page.parent / link).exists(), link
