"""`musicbench run --slurm`: one job for each benchmark and seed, through submitit."""

import getpass
import math
import re
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import submitit
from submitit.core.utils import FailedJobError
from submitit.helpers import Checkpointable

from musicbench.errors import Incomplete, InputError
from musicbench.files import digest
from musicbench.progress import say
from musicbench.results import ledger
from musicbench.runner.chain import Chain, chains_of
from musicbench.runner.execute import execute_all
from musicbench.runner.faults import explained
from musicbench.runner.hardware import Hardware
from musicbench.runner.request import jobs_for

MOST_TIMEOUTS, WARNING_SECONDS = 20, 90
CORES_A_GPU, MEGABYTES_A_GPU = 5, 16_000  # one core to train, and four to load


def submit(
    *targets: str,
    partition: str | None = None,
    gpus: int | None = None,
    time: str | int = "4:00:00",
    account: str | None = None,
    sbatch: Mapping[str, Any] | None = None,
    executor: Literal["slurm", "local"] = "slurm",
    devices: Any = "auto",
    strategy: str = "auto",
    wandb_project: str | None = None,
    **request: Any,
) -> list[ledger.Status]:
    """Queue what `run` would do with the same arguments, and return at once.

    What is done, queued or running is not submitted again.

    Args:
        partition: By default the cluster's own.
        gpus: For each job. By default 1, or 0 if the partition has none.
        time: For each job, as SLURM writes it. A job that runs out of it is requeued, and resumes.
        account: The one to charge.
        sbatch: Further options, such as `{"mem": "64G", "qos": "long"}`.
        executor: `local` starts the jobs on this machine, all at once, to try things out.
    """
    if executor == "slurm" and not shutil.which("sbatch"):
        raise InputError("There is no sbatch here. Submit from a login node, or leave out --slurm.")
    hardware, minutes = Hardware(devices, strategy), in_minutes(time)
    options = {"partition": partition, "account": account}
    options = _checked({k: v for k, v in options.items() if v} | dict(sbatch or {}))
    if executor == "slurm":
        options = _resources(options, gpus) | options
    jobs = jobs_for(targets, **request)
    if not all(job.is_portable for job in jobs):
        raise InputError("A job cannot use an object of this process. Name it as `file.py:name`.")
    out = jobs[0].slot.out
    rows = ledger.status(out) if (out / ledger.JOBS_FOLDER).is_dir() else []
    busy = {out / row.folder: row for row in rows if row.state in ("queued", "running")}
    for slot in (job.slot for job in jobs):
        if (row := busy.get(slot.folder)) and row.request_hash != digest(slot.request):
            raise InputError(
                f"{slot.folder} is {row.state} with other settings or code. Choose another --name, "
                f"or stop that first{f' with `scancel {row.job.id}`' if row.job else ''}."
            )
    chains = [
        chain
        for chain in chains_of(jobs, wandb_project)
        if not any(job.slot.folder in busy for job in chain.jobs.values()) and not _is_done(chain)
    ]
    if chains:
        _queue(chains, hardware, Cluster(out, executor, minutes), options)
    ours = {job.slot.folder for job in jobs}
    return [row for row in ledger.status(out) if out / row.folder in ours]


def in_minutes(time: str | int) -> int:
    """Of `minutes[:seconds]`, `hours:minutes:seconds` or `days-hours[:minutes[:seconds]]`."""
    match = re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", str(time).strip())
    if match:
        days, parts = match[1], list(map(int, match[2].split(":")))
        units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
        seconds = 86_400 * int(days or 0) + sum(a * b for a, b in zip(parts, units, strict=False))
        if seconds:
            return math.ceil(seconds / 60)
    raise InputError(f"--time takes minutes, 4:00:00 or 2-00:00:00, not '{time}'.")


@dataclass(frozen=True)
class Cluster:
    out: Path
    executor: str
    minutes: int

    def submit(
        self, work: Callable[[], None], name: str, options: Mapping[str, Any]
    ) -> ledger.Submission:
        folder = self.out.absolute() / ledger.JOBS_FOLDER
        engine = submitit.AutoExecutor(folder, self.executor, slurm_max_num_timeout=MOST_TIMEOUTS)
        engine.update_parameters(
            name=re.sub(r"[^\w.-]+", "-", name),
            timeout_min=self.minutes,
            stderr_to_stdout=True,
            slurm_signal_delay_s=min(WARNING_SECONDS, 15 * self.minutes),
            slurm_additional_parameters={"requeue": True, **options},
        )
        try:
            job = engine.submit(work)
        except FailedJobError as refusal:
            raise InputError(
                f"SLURM refused the job ({str(refusal).strip().splitlines()[0]}). "
                "Check --partition, --gpus, --time, --account and --sbatch."
            ) from None
        log, user = job.paths.stdout.name, getpass.getuser()
        return ledger.Submission(executor=self.executor, id=job.job_id, user=user, log=log)


@dataclass
class Prepare(Checkpointable):
    chains: Sequence[Chain]

    def __call__(self) -> None:
        for job in (job for chain in self.chains for job in chain.jobs.values()):
            if job.slot.further_seed is None and not job.checkpoint:
                say(job.benchmark.name, "bold")
                try:
                    job.fill_caches()
                except Exception as error:  # its own job will meet it again, and fail alone
                    say(f"  failed: {explained(error)}")


@dataclass
class Execute(Checkpointable):
    """submitit starts it again after a pre-emption or a timeout. It resumes as any run does."""

    chain: Chain
    hardware: Hardware

    def __call__(self) -> None:
        try:
            execute_all([*self.chain.jobs.values()], self.hardware, self.chain.wandb_project)
        except (Incomplete, InputError) as error:
            say(str(error))
            raise SystemExit(1) from None


def _queue(
    chains: Sequence[Chain], hardware: Hardware, cluster: Cluster, options: Mapping[str, Any]
) -> None:
    name = chains[0].first.slot.name
    if len(chains) > 1:
        needs_gpu = any("encoder" in chain.first.card.options for chain in chains)
        plain = {key: x for key, x in options.items() if not key.startswith(("gpus", "gres"))}
        try:
            first = cluster.submit(
                Prepare(chains), f"{name}-prepare", options if needs_gpu else plain
            )
        except InputError:  # many partitions take no job without a GPU
            first = cluster.submit(Prepare(chains), f"{name}-prepare", options)
        say(f"Job {first.id} fills the caches, and the others wait for it.")
        options = {**options, "dependency": f"afterany:{first.id}"}
    for chain in chains:
        with ExitStack() as locks:  # the job must find its note there when it starts
            for job in sorted(chain.jobs.values(), key=lambda each: each.slot.key):
                locks.enter_context(job.slot.locked())
            sent = cluster.submit(
                Execute(chain, hardware), f"{name}-{next(iter(chain.jobs))}", options
            )
            for job in chain.jobs.values():
                ledger.note(job.slot, "queued", job=sent)


def _is_done(chain: Chain) -> bool:
    """The data is compared as well, which reads it: a result on other data is refused."""
    if not all(job.slot.finished() for job in chain.jobs.values()):
        return False
    for job in chain.jobs.values():
        job.slot.finished(job.data_hash())
        ledger.note(job.slot, "done")
    return True


def _checked(options: Mapping[str, Any]) -> dict[str, Any]:
    """They become lines of a shell script."""
    names = {key.lstrip("-").replace("_", "-"): value for key, value in options.items()}
    for key, value in names.items():
        if not re.fullmatch(r"[a-z][a-z-]+", key) or not str(value).isprintable():
            raise InputError(f"{key!r} = {value!r} is no long option of sbatch.")
        if key in ("time", "nodes", "ntasks", "ntasks-per-node", "array", "output", "error"):
            raise InputError(f"musicbench sets sbatch's --{key} itself. See `run --help`.")
    return names


def _resources(options: Mapping[str, Any], gpus: int | None) -> dict[str, Any]:
    """Enough for any default model, within what the partition's nodes have."""
    partition = options.get("partition")
    command = ["sinfo", "--noheader", "--exact", "--format=%P|%c|%m|%G"]
    command += [f"--partition={partition}"] if partition else []
    done = subprocess.run(command, capture_output=True, text=True)
    nodes = [line.split("|") for line in done.stdout.splitlines()]
    nodes = [node for node in nodes if partition or node[0].endswith("*")]
    if not nodes:
        problem = done.stderr.strip() or f"it has no {partition or 'default'} partition"
        raise InputError(f"SLURM cannot take the jobs: {problem}. Check --partition with `sinfo`.")
    if gpus is None:
        gpus = int(any("gpu" in node[3] for node in nodes))
    if gpus < 0:
        raise InputError(f"--gpus takes 0 or more, not {gpus}.")
    cores, megabytes = (max(int(node[i].rstrip("+")) for node in nodes) for i in (1, 2))
    wanted = {"cpus-per-task": min(cores, CORES_A_GPU * max(1, gpus))}
    if not any(key.startswith("mem") for key in options):
        wanted["mem"] = min(megabytes, MEGABYTES_A_GPU * max(1, gpus))
    if gpus and not any(key.startswith(("gpus", "gres")) for key in options):
        wanted["gpus-per-node"] = gpus
    return wanted
