"""Finding stored results, and telling whether two may be compared."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from musicbench.errors import BadFile, InputError, some
from musicbench.files import PathLike, tree
from musicbench.results.evidence import Evidence
from musicbench.results.record import RECORD_FILE
from musicbench.results.store import WANDB_FOLDER


def find_results(places: Sequence[PathLike]) -> list[Evidence]:
    """Every result at or below these places, once. Each place must hold at least one."""
    folders: dict[Path, Path] = {}
    for place in (Path(each).expanduser() for each in places):
        if not place.exists():
            raise BadFile(place, "no such folder.")
        found = _result_folders(place.parent if place.name == RECORD_FILE else place)
        if not found:
            raise BadFile(
                place, f"holds no {RECORD_FILE}. `run`, `eval` and `score --name` make them."
            )
        folders = {folder.resolve(): folder for folder in found} | folders
    return [Evidence(folder) for folder in sorted(folders.values())]


def by_benchmark(results: Iterable[Evidence]) -> dict[str, list[Evidence]]:
    grouped: dict[str, list[Evidence]] = {}
    for each in results:
        grouped.setdefault(each.result.benchmark, []).append(each)
    return dict(sorted(grouped.items()))


def protocol_difference(old: Evidence, new: Evidence) -> str | None:
    """Why the two have different fingerprints, or None if they have the same."""
    a, b = old.result, new.result
    if a.fingerprint == b.fingerprint:
        return None
    settings = [
        {"benchmark version": each.benchmark_version, "primary metric": each.primary}
        | each.conventions
        for each in (a, b)
    ]
    reasons = [
        f"{name} is {settings[0].get(name)} against {settings[1].get(name)}"
        for name in settings[0] | settings[1]
        if settings[0].get(name) != settings[1].get(name)
    ]
    for one, other in ((old, new), (new, old)):
        if only := sorted({*one.text("id")} - {*other.text("id")}):
            reasons.append(f"only {one.folder} has the test items {some(only)}")
    for column, what in (("reference", "annotations"), ("group", "groups")):
        before, after = (dict(zip(e.text("id"), e.text(column), strict=True)) for e in (old, new))
        if changed := [item for item in before if after.get(item, before[item]) != before[item]]:
            reasons.append(f"the {what} differ for {some(changed)}")
    return "; ".join(reasons) or "the test items are the same, but their annotations differ"


def require_same_protocol(first: Evidence, others: Iterable[Evidence]) -> None:
    for other in others:
        if reason := protocol_difference(first, other):
            raise InputError(
                f"{first.folder} and {other.folder} have different fingerprints and cannot be "
                f"compared: {reason}. Score both on the same data."
            )


def _result_folders(place: Path) -> list[Path]:
    found = []
    for here, folders, files in tree(place):
        if RECORD_FILE in files:
            found.append(here)
        folders[:] = [] if RECORD_FILE in files else [n for n in folders if n != WANDB_FOLDER]
    return found
