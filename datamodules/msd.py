"""The Million Song Dataset with Last.fm's tags, as Choi et al. 2019 use it. It has no split.

Their 1,126 tags and their tracks are published only as pickled lists, and the audio not at all.
A track has a tag whatever its weight.
"""

import io
import pickle
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NoReturn

from musicbench.datamodules import lastfm
from musicbench.datamodules.base import Entry, by_id, by_stem
from musicbench.datamodules.rhythm import ByHand
from musicbench.errors import BadFile, reading
from musicbench.formats.text import check_size, content_lines, read_text

TRACK = re.compile(r"TR[A-Z0-9]{16}")
TAGS, METADATA = "lastfm_tags.db", "track_metadata.db"
PAPERS_TAGS, PAPERS_TRACKS = "tag_ids_in_key_order.p", "track_ids_in_key_order.p"
OWN_TAGS = "msd_tags.txt"


class DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise ValueError(f"it would run {module}.{name}")


def read_names(path: Path) -> list[str]:
    """A pickled list, or a text file with one name a line."""
    with reading(path, "a list of names"):
        if path.suffix == ".txt":
            names = content_lines(read_text(path))
        else:
            names = DataOnly(io.BytesIO(check_size(path).read_bytes()), encoding="utf-8").load()
        if not (names and isinstance(names, list) and all(isinstance(n, str) for n in names)):
            raise ValueError("it is empty, or holds other things than text")
    return names


class Msd(ByHand):
    name = "msd"
    about = "406,409 previews of the Million Song Dataset, with 1,126 of Last.fm's tags"
    folders = ("million-song-dataset",)
    size = 406_409
    group_unit = "artist"
    licence = "The tags are for research only; the clips are previews of commercial recordings"
    bibtex = """@inproceedings{bertinmahieux2011million,
  author = {Thierry Bertin-Mahieux and Daniel P. W. Ellis and Brian Whitman and Paul Lamere},
  title = {The Million Song Dataset},
  booktitle = {International Society for Music Information Retrieval Conference},
  year = {2011}
}"""
    by_hand = (
        f"Put into DIR/msd: {TAGS} and {METADATA} from http://millionsongdataset.com; "
        f"data_common/msd/{PAPERS_TAGS} and {PAPERS_TRACKS} from the data that "
        f"https://github.com/kunimi00/ZSL_music_tagging links to, or your own {OWN_TAGS} with one "
        "tag a line; and your audio, named by MSD track id or 7digital id."
    )

    @cached_property
    def labels(self) -> dict[str, tuple[str, ...]]:  # type: ignore[override]
        tags = {tag for entry in self.entries.values() for tag in entry.facts["tags"]}
        return {"tags": tuple(sorted(tags))}

    def required_files(self) -> list[Path]:
        database = [] if self._tag_files else [self.find(TAGS)]
        return [self._vocabulary, *database]

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        if not all(path.is_file() for path in self.required_files()):
            return
        vocabulary = set(map(lastfm.joined, read_names(self._vocabulary))) - {""}
        if self._tag_files:
            tagged, artists = lastfm.read_folders(self._tag_files.items(), vocabulary)
        else:
            tagged, artists = lastfm.read_database(self.find(TAGS), vocabulary), {}
        if not tagged:
            raise BadFile(self._vocabulary, "lists no tag that any track has.")
        label_of = lastfm.labels_by_spelling(tagged.values())
        tracks = set(tagged)
        if (papers := self.find(PAPERS_TRACKS)).is_file():
            tracks &= set(read_names(papers))
        audio, previews = by_stem(files, TRACK), by_id(files, r"(\d+)(?:\.clip)?")
        for track, artist, preview in self._metadata(tracks):
            artists[track] = artist
            if preview in previews:
                audio.setdefault(track, previews[preview])
        for track in tracks:
            paths = {"audio": audio.get(track) or self.home / f"audio/{track}.mp3"}
            tags = tuple(sorted({label_of[tag] for tag in tagged[track]}))
            yield Entry(
                track, (artists.get(track) or "").casefold() or track, paths, {"tags": tags}
            )

    @property
    def _vocabulary(self) -> Path:
        return self.find(OWN_TAGS if self.find(OWN_TAGS).is_file() else PAPERS_TAGS)

    @cached_property
    def _tag_files(self) -> dict[str, Path]:
        """The same tags as the database's, and far slower to read."""
        return {} if self.find(TAGS).is_file() else by_stem(self.files, TRACK, [".json"])

    def _metadata(self, tracks: Collection[str]) -> list[tuple[str, str, str]]:
        """Track, artist and 7digital id, which older copies of the database lack."""
        if not self.find(METADATA).is_file():
            return []
        with lastfm.read_only(self.find(METADATA), "the MSD's track metadata") as database:
            columns = [column[1] for column in database.execute("PRAGMA table_info(songs)")]
            preview = "track_7digitalid" if "track_7digitalid" in columns else "NULL"
            rows = database.execute(f"SELECT track_id, artist_name, {preview} FROM songs")
            return [(track, artist, str(id_)) for track, artist, id_ in rows if track in tracks]
