"""Options and output that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

FAILED, BAD_INPUT = 1, 2

Data = Annotated[
    Path | None, Option(help="The folder with one subfolder a dataset. Default: MUSICBENCH_DATA.")
]
Out = Annotated[Path, Option(help="Results go to OUT/NAME/TASK/DATASET.")]
Force = Annotated[bool, Option("--force", help="Do it again, and replace what is there.")]
Project = Annotated[
    str | None, Option(help="Log online to this W&B project. Default: WANDB_PROJECT, or offline.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]


def print_json(answer: Any) -> None:
    print(json.dumps(answer, indent=2, default=lambda record: record.model_dump(mode="json")))
