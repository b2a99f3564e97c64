import ast
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest

from musicbench.benchmark import benchmarks, find_benchmark, published, suites
from musicbench.datamodules.locate import open_dataset
from musicbench.files import walk
from musicbench.registry import DATASETS, MODELS, TASKS
from tests.helpers import ROOT
from tests.results.stored import first, tempo_result

# A module may import from its own package and from the layers below.
LAYERS = [
    {"__main__"},
    {"cli"},
    {"data", "callback"},
    {"runner", "catalogue"},
    {"tasks", "reports"},
    {"encoders"},
    {"models", "datamodules", "metrics", "results"},
    {"audio", "scoring"},
    {"formats", "settings"},
    {"benchmark"},
    {"registry"},
    {"plugins"},
    {"arrays", "cache", "entries", "user_code"},
    {"files", "progress", "process"},
    {"errors"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}


def test_imports_point_one_way():
    package = ROOT / "musicbench"
    for file in walk(package):
        if file.suffix != ".py" or file == package / "__init__.py":
            continue
        part = file.relative_to(package).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("musicbench."):
                other = node.module.split(".")[1]
                assert other == part or DEPTH[other] > DEPTH[part], f"{file} imports {other}"


def imported_by(*arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True
    )
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize("command", ["--help", "list", "run --help"])
def test_quick_commands_import_nothing_heavy(command):
    modules = imported_by("-m", "musicbench", *command.split())
    assert "typer" in modules and not {"torch", "numpy", "mirdata"} & modules


def test_data_scoring_and_results_need_no_torch():
    parts = [entry.scorer.partition(":")[0] for entry in TASKS.values()]
    parts += [
        "musicbench.results.assess",
        "musicbench.datamodules.splits",
        "musicbench.reports.figures",
    ]
    assert "torch" not in imported_by("-c", f"import {', '.join(parts)}")
    assert "torch" not in imported_by("-m", "musicbench", "data", "list")


def test_the_commands_on_results_never_import_torch():
    tempo_result("a", first(5, of=10))
    Path("results/.jobs").mkdir()
    for command in (
        "score tempo said.csv --reference true.csv --name b",
        "compare results/a results/a",
        "check results/a --baseline results/a --junit a.xml",
        "leaderboard --html a.html",
        "status",
    ):
        assert "torch" not in imported_by("-m", "musicbench", *command.split())


def test_the_registry_and_the_suites_name_things_that_exist():
    assert all(resolve_name(target).name == name for name, target in DATASETS.items())
    for benchmark in benchmarks().values():
        task = TASKS[benchmark.task]
        assert {*benchmark.datasets} <= {*DATASETS}
        assert benchmark.task in MODELS[benchmark.model or task.default_model].tasks
        scorer = open_dataset(benchmark.dataset, None).scorer(benchmark.task)
        assert benchmark.primary.partition("/")[0] in scorer.headline
    assert not suites().keys() & TASKS.keys()  # `run instruments` must mean the task
    assert all(find_benchmark(name) for figure in published() for name in figure.beside)
