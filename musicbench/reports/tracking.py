"""Weights & Biases: one run a benchmark, grouped by name. No failure here reaches the caller."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from musicbench.progress import say, warn
from musicbench.results.evidence import TEXT_COLUMNS, Evidence
from musicbench.results.record import Result

CONNECT_SECONDS, UPLOAD_SECONDS = 15.0, 60.0
OFFLINE_PROJECT = "musicbench"


class Tracker:
    """Online only if a project is named and the user is logged in; otherwise an offline run."""

    def __init__(
        self,
        out: Path,
        name: str,
        benchmark: str,
        config: Mapping[str, Any],
        project: str | None,
        run_id: str | None = None,
    ) -> None:
        """It continues the run of that id, if there is one."""
        self.id = run_id or uuid4().hex[:12]  # or WANDB_RUN_ID would merge all into one run
        self.run: Any = None
        self.out, self.name, self.benchmark = out, name, benchmark
        self.config, self.project = config, project or os.environ.get("WANDB_PROJECT")

    def __enter__(self) -> "Tracker":
        if os.environ.get("WANDB_MODE") == "disabled":
            return self
        with _guarded("start"):
            # Otherwise the client reports to its makers, even for an offline run.
            os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
            import wandb  # here, so that a broken install costs no result

            mode = wandb.setup().settings.mode
            if self.project and mode == "online":
                with _guarded("connect, so the run is kept offline for `wandb sync`"):
                    if wandb.login(prompt=False, verify=False):
                        self.run = self._start("online")
                        say(f"  W&B: {self.run.url}")
                    else:
                        warn("You are not logged in to W&B, so the run is kept offline.")
            if self.run is None and mode != "disabled":
                self.run = self._start("offline")
                say(f"  W&B, offline: {os.path.relpath(Path(self.run.dir).parent)}")
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        if self.run is not None:
            with _guarded("finish; upload the rest with `wandb sync --include-online`"):
                self.run.finish(exit_code=1 if failure else 0)

    def log_epoch(self, row: Mapping[str, float], earlier: int = 0) -> None:
        """`earlier` counts the epochs of the folds before this one."""
        if self.run is not None:
            with _guarded("log an epoch"):
                if (step := earlier + int(row["epoch"])) >= self.run.step:
                    self.run.log(dict(row), step=step, commit=True)

    def log_result(self, result: Result, folder: Path) -> None:
        if self.run is not None:
            with _guarded("log the result"):
                self.run.tags = [*{*self.run.tags, *result.caveats}]
                self.run.config.update({"fingerprint": result.fingerprint, "items": result.items})
                self.run.log(_numbers(result) | _media(result, folder))

    def log_table(self, name: str, rows: Sequence[Mapping[str, Any]]) -> None:
        if self.run is not None:
            with _guarded("log the table"):
                self.run.log({name: _table(rows)})

    def log_picture(self, path: Path) -> None:
        if self.run is not None:
            with _guarded("log the picture"):
                import wandb

                self.run.log({f"figures/{path.stem}": wandb.Image(path)})

    def _start(self, mode: Any) -> Any:
        import wandb

        return wandb.init(
            mode=mode,
            dir=self.out,
            project=self.project or OFFLINE_PROJECT,
            id=self.id,
            resume="allow" if mode == "online" else None,  # offline parts join by id, when synced
            group=self.name,
            name=f"{self.name}/{self.benchmark}",
            job_type=self.config.get("benchmark", self.benchmark).partition("/")[0],
            config={"benchmark": self.benchmark, **self.config},
            reinit="create_new",  # leave the caller's own run alone
            settings=wandb.Settings(
                silent=True,
                console="off",
                init_timeout=CONNECT_SECONDS,
                finish_timeout=UPLOAD_SECONDS,
                finish_timeout_raises=True,
                disable_git=True,
                x_disable_stats=True,
                x_disable_meta=True,
                x_disable_machine_info=True,
            ),
        )


def _table(rows: Sequence[Mapping[str, Any]]) -> Any:
    import wandb

    return wandb.Table(list(rows[0]), [[row.get(name) for name in rows[0]] for row in rows])


def _numbers(result: Result) -> dict[str, Any]:
    numbers: dict[str, Any] = {f"test/{name}": each.value for name, each in result.metrics.items()}
    trivial = result.baseline.metrics
    return numbers | {f"trivial/{name}": trivial[name].value for name in result.headline}


def _media(result: Result, folder: Path) -> dict[str, Any]:
    import wandb

    trivial = result.baseline.metrics
    metrics = [
        [name, each.value, each.low, each.high, trivial[name].value if name in trivial else None]
        for name, each in result.metrics.items()
    ]
    evidence = Evidence(folder)
    outcomes = {name: evidence.text(name) for name in TEXT_COLUMNS}
    outcomes |= {name: column.tolist() for name, column in evidence.outcomes.items()}
    rows = [list(row) for row in zip(*outcomes.values(), strict=True)]
    counts = {**result.class_counts, "test": result.class_sizes}
    classes = sorted({name for each in counts.values() for name in each})
    tables: dict[str, list[dict[str, Any]]] = {
        "by_label": [
            {"label": label} | {name: each.value for name, each in row.items()}
            for label, row in result.by_label.items()
        ],
        "class_counts": [
            {"class": name} | {split: each.get(name, 0) for split, each in counts.items()}
            for name in classes
        ],
    }
    return {
        **{f"tables/{name}": _table(rows) for name, rows in tables.items() if rows},
        "tables/metrics": wandb.Table(["metric", "value", "low", "high", "trivial"], metrics),
        "tables/outcomes": wandb.Table(list(outcomes), rows),
        **{f"figures/{png.stem}": wandb.Image(png) for png in sorted(folder.glob("figures/*.png"))},
    }


@contextmanager
def _guarded(action: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = str(error) or type(error).__name__
        warn(f"W&B could not {action}. Results are not affected. ({cause})")
