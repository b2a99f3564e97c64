"""Two selections of the Free Music Archive's clips of 30 s, with its official split by artist.

`fma-small` is the release's balanced subset, without its six broken MP3s. `fma` is the set of Choi
et al. 2019: the tracks that have a genre and are also in OpenMIC, which tells their instruments.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from musicbench.datamodules import openmic
from musicbench.datamodules.base import Dataset, Entry, by_stem, the_one, within
from musicbench.datamodules.download import Remote
from musicbench.datamodules.fma_metadata import FmaTrack, read_genres, read_tracks
from musicbench.errors import BadFile
from musicbench.files import walk
from musicbench.formats.text import plain

CLIP = re.compile(r"\d{6}")
SMALL_GENRES = tuple(
    "electronic experimental folk hip-hop instrumental international pop rock".split()
)
BROKEN = (98565, 98567, 98569, 99134, 108925, 133297)  # all in the training split
SHA1 = {
    "fma_metadata": "f0df49ffe5f2a6008d7dc83c6915b31835dfe733",
    "fma_small": "ade154f733639d52e35e32f5593efe5be76c6d70",
    "fma_large": "497109f4dd721066b5ce5e5f250ec604dc78939e",
}


def _archive(name: str) -> Remote:
    url = f"https://os.unil.cloud.switch.ch/fma/{name}.zip"
    return Remote(f"{name}.zip", url, SHA1[name], holds_audio=name != "fma_metadata")


class FmaSelection(Dataset):
    archive: str
    """The smallest archive that has all its clips."""
    group_unit = "artist"
    licence = "CC BY 4.0 for the metadata; each clip has the licence that its artist chose"
    bibtex = """@inproceedings{defferrard2017fma,
  author = {Micha{\\"e}l Defferrard and Kirell Benzi and Pierre Vandergheynst and Xavier Bresson},
  title = {{FMA}: A Dataset for Music Analysis},
  booktitle = {International Society for Music Information Retrieval Conference},
  year = {2017}
}"""

    def find_nearby(self, name: str, folders: Sequence[str] = ("fma_metadata",)) -> Path:
        """In the dataset's folder, or else in one of these beside it, where its archive unpacks."""
        if (own := self.find(name)).is_file() or not self.home.is_dir():
            return own
        beside = [f for f in self.home.parent.glob("*/") if plain(f.name) in map(plain, folders)]
        return the_one(
            [f for each in sorted(beside) for f in walk(each) if f.name == name] or [own]
        )

    def clips(self, files: Sequence[Path]) -> dict[str, Path]:
        """The archives repeat each other's names, and in `fma_full` those are whole tracks."""
        own = by_stem(within(files, rf"{self.archive}/\d{{3}}"), CLIP)
        whole_tracks = set(within(files, r"fma_full/\d{3}"))
        return own or by_stem((file for file in files if file not in whole_tracks), CLIP)

    def entry(self, number: int, track: FmaTrack, audio: dict[str, Path], **facts: Any) -> Entry:
        clip = f"{number:06}"
        paths = {"audio": audio.get(clip) or self.home / f"{self.archive}/{clip[:3]}/{clip}.mp3"}
        facts["split"] = track.split
        return Entry(clip, f"artist {track.artist}", paths, facts, recording=f"fma/{number}")


class FmaSmall(FmaSelection):
    name = "fma-small"
    about = "7,994 clips of 30 s in eight balanced genres (7.2 GiB)"
    folders = ("fma", "fma_medium", "fma_large", "fma_metadata")
    archive = "fma_small"
    size = 8000 - len(BROKEN)
    labels = {"genre": SMALL_GENRES}
    remotes = {"metadata": _archive("fma_metadata"), "audio": _archive(archive)}

    def required_files(self) -> list[Path]:
        return [self.find_nearby("tracks.csv")]

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        [table], audio = self.required_files(), self.clips(files)
        for number, track in read_tracks(table).items() if table.is_file() else []:
            if track.subset == "small" and number not in BROKEN:
                if track.top_genre not in SMALL_GENRES:
                    problem = f"gives track {number} {track.top_genre!r}, no genre of fma_small."
                    raise BadFile(table, problem)
                yield self.entry(number, track, audio, genre=track.top_genre)


class Fma(FmaSelection):
    name = "fma"
    about = "19,466 clips of 30 s with 157 genres, and OpenMIC's instruments (a download of 93 GiB)"
    folders = ("fma_large", "fma_metadata")
    archive = "fma_large"
    size = 19_466
    by_hand = f"Put OpenMIC's {openmic.LABELS} into DIR/fma, or OpenMIC itself into DIR/openmic."
    remotes = {"metadata": _archive("fma_metadata"), "audio": _archive(archive)}

    @cached_property
    def labels(self) -> dict[str, tuple[str, ...]]:  # type: ignore[override]
        tags = {tag for entry in self.entries.values() for tag in entry.facts["tags"]}
        return {"tags": tuple(sorted(tags)), "instruments": openmic.INSTRUMENTS}

    def required_files(self) -> list[Path]:
        folders = (openmic.OpenMic.name, *openmic.OpenMic.folders)
        instruments = self.find_nearby(openmic.LABELS, folders)
        return [self.find_nearby("tracks.csv"), self.find_nearby("genres.csv"), instruments]

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        tables = self.required_files()
        if not all(path.is_file() for path in tables):
            return
        tracks, titles, audio = read_tracks(tables[0]), read_genres(tables[1]), self.clips(files)
        for excerpt, instruments in openmic.read_instruments(tables[2]).items():
            number = openmic.fma_track(excerpt)
            if (track := tracks.get(number)) and track.genre_ids:
                if unlisted := [genre for genre in track.genre_ids if genre not in titles]:
                    raise BadFile(tables[1], f"is damaged: it has no genre {unlisted[0]}.")
                tags = tuple(sorted({titles[genre] for genre in track.genre_ids}))
                yield self.entry(number, track, audio, tags=tags, instruments=instruments)
