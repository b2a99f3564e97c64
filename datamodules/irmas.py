"""IRMAS: the predominant instruments of recorded music.

Training clips last 3 s and have one instrument, which is their folder's name: in a file's own name
`[cla]` may mean clarinet or classical. Test excerpts list theirs in a text file of the same name.
Groups are the recordings that clips were cut from.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from musicbench.datamodules.base import Dataset, Entry, by_stem
from musicbench.datamodules.download import Remote
from musicbench.errors import BadFile, reading

INSTRUMENTS = tuple("cel cla flu gac gel org pia sax tru vio voi".split())
TRAINING_CLIP = re.compile(r".*\](\d+)__\d+")  # 008__[cel][nod][cla]0058__1
TEST_EXCERPT = re.compile(r"(.+)-\d+")  # <song>-8
ARCHIVES = {
    "IRMAS-TrainingData": "4fd9f5ed5a18d8e2687e6360b5f60afe",
    "IRMAS-TestingData-Part1": "5a2e65520dcedada565dff2050bb2a56",
    "IRMAS-TestingData-Part2": "afb0c8ea92f34ee653693106be95c895",
    "IRMAS-TestingData-Part3": "9b3fb2d0c89cdc98037121c25bd5b556",
}


def read_instruments(path: Path) -> tuple[str, ...]:
    with reading(path, "UTF-8 text"):
        codes = set(re.findall(r"[^\s,;]+", path.read_text("utf-8-sig").lower()))
    if not codes or not codes <= set(INSTRUMENTS):
        found = " ".join(sorted(codes))[:60]
        raise BadFile(path, f"holds {found!r}, but should list some of {' '.join(INSTRUMENTS)}.")
    return tuple(sorted(codes))


class Irmas(Dataset):
    name = "irmas"
    about = "6,705 training clips and 2,874 test excerpts of eleven instruments"
    size = 6705 + 2874
    group_unit = "song"
    labels = {"instruments": INSTRUMENTS}
    readers = {"instruments": read_instruments}
    licence = "CC BY-NC-SA 3.0"
    bibtex = """@inproceedings{bosch2012comparison,
  author = {Juan J. Bosch and Jordi Janer and Ferdinand Fuhrmann and Perfecto Herrera},
  title = {A Comparison of Sound Segregation Techniques for Predominant Instrument Recognition in
           Musical Audio Signals},
  booktitle = {Proceedings of ISMIR},
  year = {2012}
}"""
    remotes = {
        name: Remote(
            f"{name}.zip",
            f"https://zenodo.org/record/1290750/files/{name}.zip?download=1",
            md5,
            holds_audio=True,
        )
        for name, md5 in ARCHIVES.items()
    }

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        audio = by_stem(files, TRAINING_CLIP) | by_stem(files, TEST_EXCERPT)
        texts = by_stem(files, TEST_EXCERPT, [".txt"])
        for stem, path in (texts | audio).items():
            folder = path.parent.name.lower()
            if folder in INSTRUMENTS and (clip := TRAINING_CLIP.fullmatch(stem)):
                facts = {"split": "train", "instruments": (folder,)}
                yield Entry(stem, f"recording {clip[1]}", {"audio": path}, facts)
            elif excerpt := TEST_EXCERPT.fullmatch(stem):
                paths = {
                    "audio": audio.get(stem, path.with_suffix(".wav")),
                    "instruments": texts.get(stem, path.with_suffix(".txt")),
                }
                yield Entry(stem, excerpt[1], paths, {"split": "test"})


class IrmasStandIn(Irmas):
    """What `benchmarks/stand_in.py` plays from sound fonts. It has mixtures to validate on."""

    name = "irmas-stand-in"
    about = "IRMAS's classes and layout, played from three sound fonts"
    size = 1866 + 240 + 600
    licence = "That of the sound fonts"
    bibtex = "@misc{musicbench, title = {musicbench}, note = {The IRMAS stand-in, version 1}}"
    remotes = {}
    synthetic = True
    family = name

    @property
    def how_to_get(self) -> str:
        return "In a checkout of musicbench: python benchmarks/stand_in.py DIR"

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        for entry in super().scan(files):
            validates = entry.files["audio"].parent.name == "IRMAS-ValidationData"
            yield replace(entry, facts={"split": "validation"}) if validates else entry
