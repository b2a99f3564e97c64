"""Stored results made with `score`, whose right and wrong items the test chooses."""

from pathlib import Path

import numpy as np

import musicbench
from musicbench.formats.tables import write_table


def first(count, of=290):
    return np.arange(of) < count


def tempo_result(
    name, correct, benchmark="tempo/set", out="results", groups=None, wrong=90, **options
):
    groups = range(len(correct)) if groups is None else groups
    ids = [f"clip{index:03}" for index in range(len(correct))]
    write_table(
        Path("true.csv"),
        [{"id": i, "bpm": 120, "group": g} for i, g in zip(ids, groups, strict=True)],
    )
    said = [
        {"id": i, "bpm": 120 if right else wrong} for i, right in zip(ids, correct, strict=True)
    ]
    write_table(Path("said.csv"), said)
    return musicbench.score(
        benchmark, "said.csv", reference="true.csv", name=name, out=out, **options
    )


def genre_result(name, said, true="aabbcc" * 5, benchmark="genre/set", **options):
    for file, labels in (("true.csv", true), ("said.csv", said)):
        write_table(
            Path(file), [{"id": f"{i:02}", "label": label} for i, label in enumerate(labels)]
        )
    return musicbench.score(benchmark, "said.csv", reference="true.csv", name=name, **options)
