"""Matching items as users spell them, with or without folder and extension, to known ids."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

from musicbench.formats.text import composed, plain

_EXTENSIONS = re.compile(
    r"(\.(wav|flac|au|aif[fc]?|ogg|opus|mp3|m4a|aac|wma|mp4|webm"
    r"|txt|lab|csv|tsv|jams|midi?|bpm|tempo|beats?|key|notes|labels|tags|lerch))+$",
    re.IGNORECASE,
)
_TOOLS_TAIL = re.compile(r"[._-](?=[^\W\d])")  # the start of `_basic_pitch`


def short_ids(names: Sequence[str]) -> list[str]:
    """Ids for a user's own items: no extension, and folders only where two names would clash."""
    paths = [_path(name) for name in names]
    uses = Counter(path[-1] for path in paths)
    return ["/".join(path) if uses[path[-1]] > 1 else path[-1] for path in paths]


def match_ids(names: Sequence[str], known: Iterable[str], prefix: str = "") -> list[str | None]:
    """The known id that each name stands for, or None. `prefix` may stand before an id."""
    exact = {item: item for item in known}
    loose: dict[str, str | None] = {}
    for item in exact:
        loose[_loose(item)] = None if _loose(item) in loose else item  # never guess between two

    def find(path: Sequence[str]) -> str | None:
        tails = ["/".join(path[start:]) for start in range(len(path))]
        bare = _loose(path[-1])
        found = [
            *map(exact.get, tails),
            loose.get(bare),
            loose.get(bare.removeprefix(plain(prefix))),
        ]
        return next(filter(None, found), None)

    paths = [_path(name) for name in names]
    matches = [exact.get(name) or find(path) for name, path in zip(names, paths, strict=True)]
    if paths and not any(matches):  # a tool may have added its own name to every file
        for tail in _common_tails([path[-1] for path in paths]):
            trimmed = [find([*path[:-1], path[-1].removesuffix(tail)]) for path in paths]
            if any(trimmed):
                return trimmed
    return matches


def match_files(names: Sequence[str], files: Sequence[str]) -> list[list[str]]:
    """The files, as relative paths, that each name may stand for. No stated folder is overruled."""

    def keys(name: str) -> list[tuple[str, ...]]:
        *folders, stem = (part.casefold() for part in _path(name))
        suffix = PurePath(name).suffix.lower()
        return [(*folders, stem, suffix), (*folders, stem, ""), (*folders, _loose(stem), "?")]

    whole, ending = defaultdict(list), defaultdict(list)
    for file in files:
        for key in keys(file):
            whole[key].append(file)
            for start in range(1, len(key) - 1):
                ending[key[start:]].append(file)

    def find(key: tuple[str, ...]) -> list[str]:
        shortened = (whole.get(key[start:]) for start in range(1, len(key) - 1))
        return whole.get(key) or ending.get(key) or next(filter(None, shortened), [])

    return [next(filter(None, map(find, keys(name))), []) for name in names]


def in_another_folder(
    names: Sequence[str], matched: Sequence[str], every: Sequence[str]
) -> list[str]:
    """The names whose folder is one of the references', but not their own match's."""
    folders = {_path(name)[-2] for name in every if len(_path(name)) > 1}
    pairs = (
        (name, _path(name)[-2:-1], _path(m)[-2:-1]) for name, m in zip(names, matched, strict=True)
    )
    return [name for name, ours, theirs in pairs if ours != theirs and theirs and folders & {*ours}]


def _loose(name: str) -> str:
    return name.lstrip("0") if name.isdigit() else plain(name)  # spreadsheets drop leading zeros


def _path(name: str) -> list[str]:
    text = _EXTENSIONS.sub("", composed(name))
    return [part for part in re.split(r"[/\\]", text) if part not in ("", ".")] or [name]


def _common_tails(stems: Sequence[str]) -> Iterator[str]:
    for start in reversed([found.start() for found in _TOOLS_TAIL.finditer(stems[0])]):
        if all(stem.endswith(stems[0][start:]) for stem in stems):
            yield stems[0][start:]
