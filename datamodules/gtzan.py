"""GTZAN: 1,000 clips of 30 s in ten genres, with annotations that others published later.

The split is the fault-filtered one of Kereliuk, Sturm and Larsen 2015, which drops repeated and
distorted clips. Groups are artists, from the index of Sturm 2014; by that index the split still has
six artists in both train and test. Tempi and beats are those of Marchand, Fresnel and Peeters 2015,
and keys those of Kraft, Lerch and Zölzer 2013.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from musicbench.datamodules.base import COMMERCIAL, Dataset, Entry, by_stem
from musicbench.datamodules.download import Remote
from musicbench.errors import BadFile, reading, some
from musicbench.formats.beats import BeatForm
from musicbench.formats.key import TONICS
from musicbench.formats.tempo import TempoForm

GENRES = tuple("blues classical country disco hiphop jazz metal pop reggae rock".split())
CLIP = re.compile(rf"({'|'.join(GENRES)})[._](\d{{5}})", re.IGNORECASE)
# Not `blues.00012.3`, an excerpt.
WHOLE_CLIP = re.compile(f"(gtzan_)?{CLIP.pattern}", re.IGNORECASE)
KEY_FILE = re.compile(rf"{CLIP.pattern}\.lerch")
RHYTHM_FILES = {"tempo": ("tempo", ".bpm"), "beats": ("beats", ".beats")}  # folder and suffix
WITHOUT_RHYTHM = "reggae.00086"
ARTIST_INDEX = "index.txt"
SPLIT_LISTS = {
    "train": ("train_filtered.txt", "d55795dd4bc006e94d1c1b092bfe9da3"),
    "validation": ("valid_filtered.txt", "bf8b8540ab13630c984d6331b3102191"),
    "test": ("test_filtered.txt", "6dbab6aabd0c49a20bc3b6df10986454"),
}


def read_key(path: Path) -> str | None:
    """0 to 11 are A major up to G# major, 12 to 23 the minors, and -1 is unknown."""
    with reading(path, "a key number"):
        number = int(path.read_text("utf-8-sig"))
        if not -1 <= number < 24:
            raise ValueError(f"{number} is not from -1 to 23")
    tonic = TONICS[(TONICS.index("A") + number) % 12]
    return None if number < 0 else f"{tonic} {'major' if number < 12 else 'minor'}"


class Gtzan(Dataset):
    name = "gtzan"
    about = "1,000 clips of 30 s in ten genres, with tempi, beats and keys (1.2 GB)"
    folders = ("gtzan_genre",)
    size = 1000
    group_unit = "artist"
    labels = {"genre": GENRES, "tags": GENRES}
    readers = {
        "tempo": TempoForm().read_reference,
        "beats": BeatForm().read_reference,
        "key": read_key,
    }
    licence = COMMERCIAL
    bibtex = """@article{tzanetakis2002genre,
  author = {George Tzanetakis and Perry Cook},
  title = {Musical Genre Classification of Audio Signals},
  journal = {IEEE Transactions on Speech and Audio Processing},
  year = {2002}
}"""
    remotes = {
        **{
            split: Remote(
                file,
                "https://raw.githubusercontent.com/jongpillee/music_dataset_split/"
                f"07e855758f180ac8bdc0e3abebbde19277094681/GTZAN_split/{file}",
                md5,
                "GTZAN_split",
            )
            for split, (file, md5) in SPLIT_LISTS.items()
        },
        "artists": Remote(
            ARTIST_INDEX,
            "https://raw.githubusercontent.com/boblsturm/GTZAN/"
            "fedc781026cf1a20034830f8071c98d93a422016/index.txt",
            "b0b909fbd3ea8209fd3138a43961ed6c",
        ),
        "tempo_beat": Remote(
            "gtzan_tempo_beat.zip",
            "https://github.com/TempoBeatDownbeat/gtzan_tempo_beat/archive/"
            "fd9cafdebb6426fee41c3718791be61306323dd7.zip",
            "c548f5c59807933f49009464e340f2916330d61258dbb2799f0ec9115c777e00",
            members=(".bpm", ".beats"),
        ),
        "key": Remote(
            "gtzan_key.zip",
            "https://github.com/alexanderlerch/gtzan_key/archive/"
            "9ef1591f81ee2f7821c7ce41e774ea7ac7f94cbe.zip",
            "093187d0f86b675dd7c64fb3bcde8dd7df473f42aaf4252af048022322ebd9c0",
            members=(".lerch.txt",),
        ),
        # The original host is gone. Unlike most copies, this mirror's `jazz.00054` decodes.
        "audio": Remote(
            "genres.tar.gz",
            "https://huggingface.co/datasets/qiuqiangkong/gtzan/resolve/"
            "9df3f542ce11be457c4d4eeb81d9755349f72012/genres.tar.gz",
            "74a8901dfdd256ac13cc6cd529f36aaa156a4d304447f970c4dc87d7cb3fd957",
            holds_audio=True,
        ),
    }

    def required_files(self) -> list[Path]:
        return [self.find(file) for file, _ in SPLIT_LISTS.values()] + [self.find(ARTIST_INDEX)]

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        audio = _by_clip(by_stem(files, WHOLE_CLIP))
        annotations = {
            name: _by_clip(
                by_stem((f for f in files if f.parts[-2] == folder), WHOLE_CLIP, [suffix])
            )
            for name, (folder, suffix) in RHYTHM_FILES.items()
        }
        annotations["key"] = _by_clip(by_stem(files, KEY_FILE, [".txt"]))
        splits, artists = self._splits(), self._artists()
        clips = {*audio, *splits, *artists}
        if self.find(ARTIST_INDEX).is_file() and (unlisted := sorted(clips - {*artists})):
            raise BadFile(
                self.find(ARTIST_INDEX), f"is damaged: it has no line for {some(unlisted)}."
            )
        for clip in clips:
            genre = clip.partition(".")[0]
            paths = {"audio": audio.get(clip) or self.home / f"genres/{genre}/{clip}.wav"}
            for name, found in annotations.items():
                if clip in found or name == "key" or clip != WITHOUT_RHYTHM:
                    paths[name] = found.get(clip) or self._usual_place(name, clip)
            facts = {"genre": genre, "tags": (genre,), "split": splits.get(clip)}
            yield Entry(clip, artists.get(clip) or clip, paths, facts)

    def _usual_place(self, annotation: str, clip: str) -> Path:
        genre, number = clip.split(".")
        if annotation == "key":
            return self.home / f"gtzan_key/genres/{genre}/{clip}.lerch.txt"
        folder, suffix = RHYTHM_FILES[annotation]
        return self.home / f"gtzan_tempo_beat/{folder}/gtzan_{genre}_{number}{suffix}"

    def _splits(self) -> dict[str, str]:
        splits: dict[str, str] = {}
        for split, (name, _) in SPLIT_LISTS.items():
            clips = list(filter(None, map(clip_id, self._lines(name))))
            if not clips and self.find(name).is_file():
                raise BadFile(self.find(name), "is damaged: it lists no clips.")
            for clip in clips:
                if splits.setdefault(clip, split) != split:
                    problem = f"lists {clip}, which is also in the {splits[clip]} split."
                    raise BadFile(self.find(name), problem)
        return splits

    def _artists(self) -> dict[str, str]:
        rows = (line.split(":::") for line in self._lines(ARTIST_INDEX) if ":::" in line)
        return {clip: row[1].strip().casefold() for row in rows if (clip := clip_id(row[0]))}

    def _lines(self, name: str) -> list[str]:
        path = self.find(name)
        with reading(path, "UTF-8 text"):
            return path.read_text("utf-8-sig").splitlines() if path.is_file() else []


def clip_id(text: str) -> str | None:
    """`blues.00012` from `blues/blues.00012.wav` or `gtzan_blues_00012`."""
    found = CLIP.search(text)
    return ".".join(found.groups()).lower() if found else None


def _by_clip(files: dict[str, Path]) -> dict[str, Path]:
    return {clip: path for stem, path in files.items() if (clip := clip_id(stem))}
