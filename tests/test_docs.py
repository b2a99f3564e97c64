import re
import shlex
import shutil
import sys
import tomllib
from pathlib import Path
from pkgutil import resolve_name

import pytest
from typer.main import get_command

from musicbench.benchmark import benchmarks, suites
from musicbench.cli import app
from musicbench.registry import MODELS, TASKS
from tests.helpers import ROOT, TINY, as_flags, save, sine, write

KNOWN = {*TASKS, *benchmarks(), *suites(), *(each.protocol for each in benchmarks().values())}
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_that_need_real_data_at_least_parse_and_name_real_things(page):
    blocks = re.findall(r"```sh.*?\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    lines = "".join(blocks).replace("\\\n", " ").replace("&&", "\n")
    for line in re.findall(r"(?:^ *|-m )musicbench (.*)", lines, re.MULTILINE):
        command, words = get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        given = command.make_context(line, words).params
        for target in given.get("targets") or ():
            assert target.endswith(".toml") or target in KNOWN or "plugins" in lines.lower(), line
        assert ":" in (model := given.get("model") or ":") or model in MODELS, line


def test_the_readmes_commands_run_in_order_on_a_generated_gtzan(generated):
    """Briefly, for tempo alone, and but for those that need a network or a cluster."""
    save(Path("song.mp3"), sine(440, 3) / 2)
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    lines = re.findall(
        r"^musicbench (?!data download|.*--slurm|.*--devices)(.*)", "".join(blocks), re.M
    )
    brief = f"tempo/gtzan --name default {' '.join(as_flags(TINY))}"
    for line in lines:
        line = line.replace("~/music", str(generated)).replace("--all", brief, 1)
        assert not app(shlex.split(line, comments=True), standalone_mode=False), line
        if line.startswith("run"):
            shutil.copy("results/default/tempo/gtzan/predictions.csv", "my-estimates.csv")
        if line.startswith("compare"):
            shutil.copytree("results/default", "results/new")
    assert (
        len(lines) == 7 and Path("board.html").exists() and Path("out/song.tempogram.png").exists()
    )
