"""A PyTorch Lightning benchmark suite for music understanding.

Each command is a function of the same name: `run`, `eval`, `predict`, `score`, `compare`, `check`,
`leaderboard`, `status`, `list`, and `data.list`, `data.download`, `data.check`, `data.audit`.
`run --slurm` is `submit`. They are imported on first use, since torch takes seconds to load.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from musicbench.errors import Incomplete, InputError
from musicbench.process import imports_only

if TYPE_CHECKING:
    from musicbench import cache, data
    from musicbench.callback import BenchmarkCallback
    from musicbench.catalogue import catalogue as list
    from musicbench.results.ledger import status
    from musicbench.runner.evaluate import evaluate as eval
    from musicbench.runner.predict import predict
    from musicbench.runner.review import check, compare, leaderboard
    from musicbench.runner.run import run
    from musicbench.runner.saving import save
    from musicbench.runner.score import score
    from musicbench.runner.slurm import submit

__version__ = "0.1.0"
__all__ = [
    "BenchmarkCallback",
    "Incomplete",
    "InputError",
    "cache",
    "check",
    "compare",
    "data",
    "eval",
    "leaderboard",
    "list",
    "predict",
    "run",
    "save",
    "score",
    "status",
    "submit",
]

_COMMANDS = {
    "BenchmarkCallback": "musicbench.callback:BenchmarkCallback",
    "cache": "musicbench.cache:",
    "save": "musicbench.runner.saving:save",
    "check": "musicbench.runner.review:check",
    "compare": "musicbench.runner.review:compare",
    "data": "musicbench.data:",
    "eval": "musicbench.runner.evaluate:evaluate",
    "leaderboard": "musicbench.runner.review:leaderboard",
    "list": "musicbench.catalogue:catalogue",
    "predict": "musicbench.runner.predict:predict",
    "run": "musicbench.runner.run:run",
    "score": "musicbench.runner.score:score",
    "status": "musicbench.results.ledger:status",
    "submit": "musicbench.runner.slurm:submit",
}


def __getattr__(name: str) -> Any:
    if name not in _COMMANDS:
        raise AttributeError(f"module 'musicbench' has no attribute {name!r}")
    with imports_only():
        return resolve_name(_COMMANDS[name])
