"""The one form that every dataset takes: a mirdata `Dataset` indexed by scanning its folder.

mirdata's own indexes need a download, and some are incomplete.
"""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from musicbench.arrays import cached_copy
from musicbench.audio.decode import AUDIO_SUFFIXES, decode
from musicbench.datamodules.download import Remote, install
from musicbench.datamodules.quiet_mirdata import core
from musicbench.errors import BadFile, InputError, unknown
from musicbench.files import PathLike, cache_folder, checksum, content_hash, digest, walk
from musicbench.formats.midi import Notes, pitched
from musicbench.formats.notes import NoteForm
from musicbench.progress import in_threads
from musicbench.scoring.scorer import Scorer, scorer_for

T = TypeVar("T")
COMMERCIAL = "None stated; the clips are excerpts of commercial recordings"


@dataclass(frozen=True)
class Entry:
    """What a scan learns about one track."""

    id: str
    group: str
    """The song, artist or piece. Intervals resample groups, and our splits keep them whole."""
    files: dict[str, Path]
    """`audio`, and annotation files by name. For a missing file, the path where it belongs."""
    facts: dict[str, Any] = field(default_factory=dict)
    """What needs no file of its own: the official `split`, a label from the folder's name."""
    audio_md5: str | None = None
    recording: str | None = None
    """A name that the same recording also has in other datasets, such as `beatport/28952`."""


class Track(core.Track):
    """A track. Its facts and annotations are attributes: `track.split`, `track.tempo`."""

    def __init__(self, dataset: "Dataset", track_id: str) -> None:
        super().__init__(track_id, dataset.data_home, dataset.name, dataset._index, lambda: None)
        self._entry = dataset.entries[track_id]
        self._readers = dataset.readers
        self.dataset_name = dataset.name
        self.group = self._entry.group
        self.recording = self._entry.recording or f"{dataset.family}/{track_id}"
        self.audio_path = self._entry.files["audio"]
        self.__dict__.update(self._entry.facts)

    def __getattr__(self, name: str) -> Any:
        """Read an annotation from its file. None if this track has none."""
        if name.startswith("_") or name not in self._readers:
            raise AttributeError(f"A track of this dataset has no {name!r}.")
        path = self.file(name)
        return self._readers[name](path) if path and path.is_file() else None

    def file(self, name: str) -> Path | None:
        return self._entry.files.get(name)

    @property
    def audio(self) -> tuple[np.ndarray, int]:
        """(np.ndarray, int): mono samples and their rate, 44.1 kHz."""
        return decode(self.audio_path, 44_100), 44_100

    def check_length(self, seconds: float) -> None:
        """Refuse audio that stops before the notes do: no system could hear the rest."""
        notes = getattr(self, "notes", None)
        if notes is not None and (last := pitched(notes)["onset"].max(initial=0)) > seconds + 1:
            problem = f"is cut short: it lasts {seconds:.1f} s, but notes go on to {last:.1f} s."
            raise BadFile(self.audio_path, problem)


class Dataset(core.Dataset, ABC):
    """Subclasses state the facts below and write `scan`."""

    name: str
    about: str
    folders: tuple[str, ...] = ()
    """Other names that its folder goes by, mirdata's among them."""
    size: int
    """Tracks in the whole release."""
    group_unit: str
    labels: dict[str, tuple[str, ...]] = {}
    """The classes of each annotation that has classes."""
    readers: dict[str, Callable[[Path], Any]] = {}
    """How to read each kind of annotation file."""
    licence: str
    bibtex: str
    remotes: dict[str, Remote] = {}
    by_hand: str | None = None
    """How to get what cannot be downloaded."""
    synthetic = False
    built_in = False
    """Whether it is generated on demand, and so needs no data folder."""

    def __init__(self, data_home: PathLike) -> None:
        self.home = Path(data_home).absolute()
        self._remembered: dict[str, Any] = {}
        super().__init__(
            str(self.home),
            name=self.name,
            track_class=Track,
            bibtex=self.bibtex,
            indexes={"default": "scanned", "scanned": core.Index("scanned")},
            remotes=self.remotes,
            license_info=self.licence,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the place, and scans it for itself."""
        return type(self), (getattr(self, "source", self.home),)

    @property
    def family(self) -> str:
        """The name of the dataset that this one is a version of. Their ids mean the same tracks."""
        return [vars(each)["name"] for each in type(self).__mro__ if "name" in vars(each)][-1]

    @abstractmethod
    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        """The tracks that these files hold or show to exist."""

    def prepare_audio(self) -> None:
        """Make sure that the audio files are there."""

    def scorer(self, task: str) -> Scorer:
        """The task's scorer, set to this dataset's classes."""
        return scorer_for(task, self.labels.get(scorer_for(task).annotation, ()))

    def required_files(self) -> list[Path]:
        """Files that belong to no one track and that every benchmark needs, such as split lists."""
        return []

    def downloads(self) -> dict[str, Remote]:
        return self.remotes

    @property
    def side_folder(self) -> Path:
        """Where downloaded annotations go when the dataset's own folder is read-only."""
        return cache_folder() / "annotations" / self.name

    @cached_property
    def files(self) -> list[Path]:
        return walk(self.home) + walk(self.side_folder)

    def find(self, name: str) -> Path:
        """The file of this name at any depth, or else the path where it belongs."""

        def search() -> Path:
            return the_one([file for file in self.files if file.name == name] or [self.home / name])

        return self.remembered(f"file {name}", search)

    def remembered(self, key: str, work_out: Callable[[], T]) -> T:
        """What follows from its files is worked out once, and again only after a download."""
        if key not in self._remembered:
            self._remembered[key] = work_out()
        return self._remembered[key]

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return {entry.id: entry for entry in sorted(self.scan(self.files), key=lambda e: e.id)}

    @property
    def tracks_with_audio(self) -> int:
        return sum(entry.files["audio"].is_file() for entry in self.entries.values())

    @property
    def how_to_get(self) -> str:
        command = f"musicbench data download {self.name} --data DIR"
        return f"{self.by_hand} Then: {command}" if self.by_hand else command

    def download(
        self,
        partial_download: Sequence[str] | None = None,
        force_overwrite: bool = False,
        cleanup: bool = True,
    ) -> list[str]:
        """Fetch what is not there yet, resuming any broken download. Returns what was fetched."""
        has_all_audio = self.tracks_with_audio >= self.size
        remotes = self.downloads()
        fetched = []
        for key in partial_download or remotes:
            if key not in remotes:
                raise unknown("download", key, remotes)
            remote = remotes[key]
            if remote.holds_audio and has_all_audio and not force_overwrite:
                continue
            spare = None if remote.holds_audio else self.side_folder
            if install(remote, self.home, spare, overwrite=force_overwrite, cleanup=cleanup):
                fetched.append(key)
        self._remembered.clear()
        for stale in ("files", "entries", "_index", "track_ids"):
            self.__dict__.pop(stale, None)
        return fetched

    def validate(self, verbose: bool = True) -> tuple[dict[str, Any], dict[str, Any]]:
        """Missing and corrupt files in mirdata's form: `{"tracks": {id: [path, ...]}}` each."""
        missing: dict[str, list[str]] = {}
        corrupt: dict[str, list[str]] = {}
        for track_id, faults in self.faults().items():
            for fault in faults:
                kind = corrupt if fault.path.is_file() else missing
                kind.setdefault(track_id, []).append(str(fault.path))
        return {"tracks": missing}, {"tracks": corrupt}

    def faults(self) -> dict[str, list[BadFile]]:
        """Read every file of every track to its end, and say what is wrong with which."""
        self.prepare_audio()
        found = in_threads(self._faults_of, self.track_ids, f"Checking {self.name}")
        return {
            track: faults for track, faults in zip(self.track_ids, found, strict=True) if faults
        }

    def _faults_of(self, track_id: str) -> list[BadFile]:
        entry, faults = self.entries[track_id], []
        for role, path in entry.files.items():
            try:
                if not path.is_file():
                    raise BadFile(path, "no such file.")
                if role != "audio":
                    self.readers[role](path)
                    continue
                self.track(track_id).check_length(len(decode(path, 8000)) / 8000)
                if entry.audio_md5 and checksum(path, "md5") != entry.audio_md5:
                    raise BadFile(path, "differs from the release's checksum.")
            except BadFile as fault:
                faults.append(fault)
        return list({fault.path: fault for fault in faults}.values())

    @cached_property
    def _index(self) -> dict[str, Any]:
        tracks = {
            entry.id: {role: [str(path), None] for role, path in entry.files.items()}
            for entry in self.entries.values()
        }
        return {"version": "scanned", "tracks": tracks}

    def _track(self, track_id: str) -> Track:
        if track_id not in self.entries:
            raise InputError(f"{self.name} has no track '{track_id}'.")
        return Track(self, track_id)


def by_stem(
    files: Iterable[Path], named: re.Pattern[str], suffixes: Sequence[str] = AUDIO_SUFFIXES
) -> dict[str, Path]:
    """The files whose stem fits `named`, by stem. Of several formats, the earliest suffix wins."""
    return _by_name(files, named, lambda match: match[0], suffixes)


def by_id(
    files: Iterable[Path],
    named: str,
    id_format: str = "{}",
    suffixes: Sequence[str] = AUDIO_SUFFIXES,
) -> dict[str, Path]:
    """Like `by_stem`, where a track goes by several names. The id is made from the first group."""
    return _by_name(files, re.compile(named), lambda match: id_format.format(match[1]), suffixes)


def _by_name(
    files: Iterable[Path],
    named: re.Pattern[str],
    id_of: Callable[[re.Match[str]], str],
    suffixes: Sequence[str],
) -> dict[str, Path]:
    copies = defaultdict(list)
    for suffix, file in ((file.suffix.lower(), file) for file in files):
        # macOS spells accents differently, and an id must be the same everywhere.
        if suffix in suffixes and (fit := named.fullmatch(unicodedata.normalize("NFC", file.stem))):
            copies[id_of(fit), suffixes.index(suffix)].append(file)
    found: dict[str, Path] = {}
    for track, preference in sorted(copies):
        if track not in found:
            found[track] = the_one(copies[track, preference])
    return found


def within(files: Iterable[Path], folder: str) -> list[Path]:
    """The files directly in a folder whose path ends in this pattern.

    A program's output has the same names as the annotations, so these count only in their place.
    """
    pattern = re.compile(f"/({folder})$")
    return [file for file in files if pattern.search(file.parent.as_posix())]


def by_lower_suffix(files: Iterable[Path]) -> dict[Path, Path]:
    """So that `mix.WAV` is found as `mix.wav`."""
    return {file.with_suffix(file.suffix.lower()): file for file in files}


def the_one(copies: Sequence[Path]) -> Path:
    """The first of several files of one name, which must be equal: one may be somebody's output."""
    for other in copies[1:]:
        if content_hash(other) != content_hash(copies[0]):
            remedy = "Move the one that is not the dataset's out of its folder."
            raise BadFile(copies[0], f"differs from {other}. {remedy}")
    return copies[0]


def cached_notes(path: Path) -> Notes:
    """A reference, read once: parsing all of MAESTRO takes minutes."""
    key = digest(content_hash(path), "with programs, drums, the pedal and every tempo")
    return cached_copy("notes", key, lambda: NoteForm().read_reference(path))
