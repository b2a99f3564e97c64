"""Last.fm's tags for the Million Song Dataset, in either of their forms, cut to a vocabulary."""

import json
import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from musicbench.errors import reading
from musicbench.formats.text import read_text

Tagged = dict[str, list[str]]
"""By track, its tags as Last.fm's users spelt them."""


def joined(tag: str) -> str:
    """`Hip-Hop` and `hip hop` are `hiphop`, as Choi et al. write their tags."""
    return re.sub(r"[\W_]", "", tag.casefold())


@contextmanager
def read_only(path: Path, expected: str) -> Iterator[sqlite3.Connection]:
    uri = f"{path.as_uri()}?mode=ro&immutable=1"  # no locks, which a shared disk may not grant
    with reading(path, expected), closing(sqlite3.connect(uri, uri=True)) as database:
        database.text_factory = lambda text: text.decode(errors="replace")
        yield database


def read_database(path: Path, vocabulary: Collection[str]) -> Tagged:
    tagged: Tagged = defaultdict(list)
    with read_only(path, "Last.fm's tags") as database:
        tracks = dict(database.execute("SELECT rowid, tid FROM tids"))
        every_tag = database.execute("SELECT rowid, tag FROM tags")
        tags = {row: tag for row, tag in every_tag if joined(tag) in vocabulary}
        for track, tag in database.execute("SELECT tid, tag FROM tid_tag"):
            if tag in tags:
                tagged[tracks[track]].append(tags[tag])
    return tagged


def read_folders(
    files: Iterable[tuple[str, Path]], vocabulary: Collection[str]
) -> tuple[Tagged, dict[str, str]]:
    """From one JSON file a track. Also each track's artist."""
    tagged, artists = {}, {}
    for track, path in files:
        with reading(path, "a track's Last.fm tags"):
            content = json.loads(read_text(path))
            if tags := [tag for tag, _ in content["tags"] if joined(tag) in vocabulary]:
                tagged[track], artists[track] = tags, content["artist"]
    return tagged, artists


def labels_by_spelling(tagged: Iterable[Sequence[str]]) -> dict[str, str]:
    """A tag's label is its commonest spelling, which keeps the spaces that a text encoder needs."""
    uses = Counter(tag for tags in tagged for tag in tags)
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for tag in sorted(uses):  # so that a tie does not depend on the order of the tracks
        words = re.sub(r"[\s;@,|]+", " ", tag.casefold()).strip()  # those separate labels
        spellings[joined(tag)][words] += uses[tag]
    labels = {tag: counts.most_common(1)[0][0] for tag, counts in spellings.items()}
    return {tag: labels[joined(tag)] for tag in uses}
