"""`musicbench cache`: list and clear what is kept to save time."""

import builtins
import shutil
from pathlib import Path
from typing import Any

from musicbench.errors import InputError, unknown
from musicbench.files import cache_folder, flattened

NAME_FILE = "encoder.txt"
EVERYTHING = "all"
KINDS = {"audio": "decoded audio", "landmarks": "audits' fingerprints", "notes": "parsed MIDI"}

Rows = builtins.list[dict[str, Any]]


def embeddings_folder() -> Path:
    return cache_folder() / "embeddings"


def list() -> Rows:
    """One row for each encoder's embeddings, and one for each other kind."""
    parts = {cache_folder() / name: about for name, about in KINDS.items()}
    for folder in sorted(embeddings_folder().glob("*/")):
        label = folder / NAME_FILE
        parts[folder] = label.read_text("utf-8") if label.exists() else "unfinished embeddings"
    rows = []
    for folder, about in parts.items():
        if sizes := [file.stat().st_size for file in folder.rglob("*") if file.is_file()]:
            size = round(sum(sizes) / 1e9, 3)
            rows.append(
                {"key": folder.name, "holds": about, "gigabytes": size, "folder": str(folder)}
            )
    return rows


def clear(*names: str) -> Rows:
    """Delete entries by key, by encoder, or `all`. Returns those that went."""
    wanted, rows = flattened(names), list()
    if not wanted:
        raise InputError("Name a key or an encoder from `musicbench cache list`, or `all`.")
    valid = [EVERYTHING, *(row[column] for row in rows for column in ("key", "holds"))]
    for name in wanted:
        if name not in valid:
            raise unknown("cache entry", name, valid)
    gone = [row for row in rows if {EVERYTHING, row["key"], row["holds"]} & {*wanted}]
    for row in gone:
        shutil.rmtree(row["folder"])
    return gone
