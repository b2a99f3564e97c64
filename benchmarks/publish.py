"""Copy results into `results/reference`, and remake its leaderboard.

    python benchmarks/publish.py [--name NAME] [--without-predictions] FOLDER ...

It keeps records, predictions and outcomes. The datasets' annotations are not ours to publish, so
references are left blank, and groups become numbers in the same order, which resample the same.
"""

import argparse
import csv
import os
import shutil
from pathlib import Path

import musicbench
from musicbench.formats.tables import unguard
from musicbench.results.collection import find_results

REFERENCE = Path("results/reference")


def copy_outcomes(source: Path, target: Path, blank: list[str]) -> None:
    with source.open(encoding="utf-8", newline="") as stream:
        rows = list(csv.DictReader(stream))
    groups = sorted({unguard(row["group"]) for row in rows})
    with target.open("w", encoding="utf-8", newline="") as stream:
        table = csv.DictWriter(stream, rows[0], lineterminator="\n")
        table.writeheader()
        for row in rows:
            number = f"group {groups.index(unguard(row['group'])):05}"
            table.writerow(row | {"group": number} | dict.fromkeys(blank, ""))


def publish(folders: list[Path], name: str | None, without_predictions: bool) -> None:
    for each in find_results(folders):
        each.verify()
        result = each.result.model_copy(update={"system": name or each.result.system})
        target = REFERENCE / result.system / result.benchmark
        shutil.rmtree(target, ignore_errors=True)
        target.mkdir(parents=True)
        result.save(target)
        blank = ["reference"] + ["prediction"] * without_predictions
        copy_outcomes(each.folder / "outcomes.csv", target / "outcomes.csv", blank)
        copy_outcomes(
            each.folder / "outcomes-trivial.csv", target / "outcomes-trivial.csv", blank[:1]
        )
        for path in [] if without_predictions else each.folder.glob("predictions*"):
            (shutil.copytree if path.is_dir() else shutil.copy)(path, target / path.name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--name", help="The row's name, in place of the result's own.")
    parser.add_argument("--without-predictions", action="store_true", help="If they are not ours.")
    publish(**vars(parser.parse_args()))
    os.chdir(REFERENCE)
    musicbench.leaderboard(".", html="leaderboard.html", markdown="leaderboard.md")
