"""`musicbench list`: what can be run."""

from typing import Any

from musicbench.benchmark import benchmarks, suites
from musicbench.registry import MODELS, TASKS


def catalogue() -> dict[str, list[dict[str, Any]]]:
    """The benchmarks, models and suites, each a list of rows."""
    return {
        "benchmarks": [
            {
                "name": name,
                "primary": benchmark.primary,
                "model": benchmark.model or TASKS[benchmark.task].default_model,
                "about": benchmark.about,
            }
            for name, benchmark in sorted(benchmarks().items())
        ],
        "models": [
            {"name": name, "tasks": list(model.tasks), "about": model.about}
            for name, model in MODELS.items()
        ],
        "suites": [
            {
                "name": name,
                "benchmarks": [benchmark.name for benchmark in suite.benchmarks],
                "about": suite.about,
            }
            for name, suite in suites().items()
        ],
    }
