"""`musicbench status`: what was asked of each slot, and how far it got."""

import os
import subprocess
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from musicbench.errors import BadFile, reading
from musicbench.files import PathLike, digest, is_locked, whole
from musicbench.progress import warn
from musicbench.results.record import RECORD_FILE
from musicbench.results.store import Slot, lock_file

JOBS_FOLDER = ".jobs"
LOG_LINES = 10
WAITING = "PENDING", "CONFIGURING", "SUSPENDED", "REQUEUED", "REQUEUE_HOLD"
WORKING = "RUNNING", "COMPLETING", "SIGNALING", "STAGE_OUT", "RESIZING", "STOPPED"

Queue = dict[str, tuple[str, str]]
State = Literal["queued", "running", "failed", "stopped", "done"]


class Submission(BaseModel, frozen=True):
    executor: str
    """submitit's: `slurm`, or `local`, whose ids are those of processes."""
    id: str
    user: str
    log: str
    """Its name in the folder of jobs."""


class Status(BaseModel, frozen=True):
    name: str
    benchmark: str
    seed: int | None
    state: State
    message: str = ""
    """Why it failed, or why it waits."""
    folder: str
    """Of its result, below the results' folder."""
    request_hash: str
    job: Submission | None = None
    last_lines: list[str] = []
    """Of a failed job's log."""


def note(slot: Slot, state: State, message: str = "", job: Submission | None = None) -> None:
    """On a full disk this fails quietly: the run has worse to report."""
    file = slot.out / JOBS_FOLDER / f"{slot.key}.json"
    with suppress(OSError, BadFile):
        before = _read(file).job
        ours = {os.environ.get(name) for name in ("SLURM_JOB_ID", "SUBMITIT_LOCAL_JOB_ID")}
        job = job or (before if before and before.id in ours else None)
    entry = Status(
        name=slot.name,
        benchmark=slot.benchmark,
        seed=slot.request.get("seed"),
        state=state,
        message=message,
        folder=slot.folder.relative_to(slot.out).as_posix(),
        request_hash=digest(slot.request),
        job=job,
    )
    with suppress(OSError), whole(file) as scratch:
        scratch.write_text(entry.model_dump_json(), "utf-8")


def status(out: PathLike = "results") -> list[Status]:
    """Every benchmark that was run or submitted into `out`, or that part of it, as it is now."""
    asked = Path(out).expanduser().absolute()
    top = next(
        (each for each in (asked, *asked.parents[:4]) if (each / JOBS_FOLDER).is_dir()), None
    )
    if top is None:
        raise BadFile(Path(out), "nothing was run into it. Give the --out of the run.")
    files = sorted((top / JOBS_FOLDER).glob("*.json"))
    # The queue is asked first: a job that ends meanwhile has by then noted how.
    queue = _queue([e.job for e in map(_read, files) if e.job and e.state != "done"])
    rows = [
        row
        for row in (_now(file, top, queue) for file in files)
        if (top / row.folder).is_relative_to(asked)
        and (row.state != "done" or (top / row.folder / RECORD_FILE).exists())
    ]
    return sorted(rows, key=lambda row: (row.name, row.benchmark, row.seed or 0))


def _now(file: Path, out: Path, queue: Queue | None) -> Status:
    is_held, entry = is_locked(lock_file(out, file.stem)), _read(file)
    job, state, message = entry.job, entry.state, entry.message
    in_slurm, reason = (queue or {}).get(job.id if job else "", ("", ""))
    if state == "done" or (job and queue is None):
        return entry
    if in_slurm in WAITING:
        state, message = "queued", reason
    elif state != "failed" and (in_slurm in WORKING or (state == "running" and is_held)):
        state, message = "running", ""
    elif state != "failed":
        end = f"Its job ended without a result ({in_slurm or 'cancelled or killed'}). "
        state, message = "failed" if job else "stopped", f"{end * bool(job)}Repeat the command."
    lines = _last_lines(out / JOBS_FOLDER / Path(job.log).name) if job and state == "failed" else []
    return entry.model_copy(update={"state": state, "message": message, "last_lines": lines})


def _queue(jobs: Sequence[Submission]) -> Queue | None:
    """The state and the reason of each job that SLURM still knows. None if it cannot be asked."""
    queue = {job.id: ("RUNNING", "") for job in jobs if job.executor == "local" and _lives(job.id)}
    if users := {job.user for job in jobs if job.executor == "slurm"}:
        command = ["squeue", "--all", "--states=all", "--noheader", "--format=%i|%T|%r"]
        try:
            listed = subprocess.check_output([*command, f"--user={','.join(users)}"], text=True)
        except (OSError, subprocess.CalledProcessError):
            warn("`squeue` failed here, so each job is shown as it last reported itself.")
            return None
        rows = (line.split("|", 2) for line in listed.splitlines())
        queue |= {job: (state, "" if reason == "None" else reason) for job, state, reason in rows}
    return queue


def _lives(process: str) -> bool:
    done = subprocess.run(["ps", "-o", "stat=", "-p", process], capture_output=True, text=True)
    return done.stdout.strip()[:1] not in ("", "Z")


def _last_lines(log: Path) -> list[str]:
    if not log.exists():
        return []
    with log.open(encoding="utf-8", errors="replace") as stream:
        return list(deque(filter(None, map(str.rstrip, stream)), LOG_LINES))


def _read(file: Path) -> Status:
    with reading(file, "a job's state; delete it"):
        return Status.model_validate_json(file.read_bytes())
