"""GiantSteps Key: 604 Beatport previews of electronic dance music, a test set.

The original keys come from corrections in Beatport's forum. GiantSteps+, which mirdata loads under
the same name, is Faraldo's revision of 600 of them: its keys differ, and so do its scores.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from musicbench.datamodules.base import Dataset, Entry, by_id, within
from musicbench.datamodules.download import Remote
from musicbench.errors import reading
from musicbench.formats.key import KeyForm
from musicbench.formats.text import read_text

COMMIT = "c8cb8aad2cb53f165be51ea099d0dc75c64a844f"
RELEASE = f"giantsteps-key-dataset-{COMMIT}"
PREVIEW = r"0*(\d+)(?:\.LOFI)?"
TITLED = r"(\d+) .+"  # 10089 Jason Sparks - Close My Eyes (Original Mix)
ONE_KEY = re.compile(r"([A-G][#b]? (?:major|minor))(?: [a-z]+)*")
LICENCE = "CC BY-SA 4.0 according to mirdata; the clips are previews of commercial recordings"
KNEES_2015 = """@inproceedings{knees2015two,
  author = {Peter Knees and {\\'A}ngel Faraldo and Perfecto Herrera and Richard Vogl and
            Sebastian B{\\"o}ck and Florian H{\\"o}rschl{\\"a}ger and Mickael Le Goff},
  title = {Two Data Sets for Tempo Estimation and Key Detection in Electronic Dance Music
           Annotated from User Corrections},
  booktitle = {International Society for Music Information Retrieval Conference},
  year = {2015}
}"""
FARALDO_2017 = """@phdthesis{faraldo2017tonality,
  author = {{\\'A}ngel Faraldo},
  title = {Tonality Estimation in Electronic Dance Music: A Computational and Musically Informed
           Examination},
  school = {Universitat Pompeu Fabra},
  year = {2017}
}"""


def read_revised_key(path: Path) -> str | None:
    """None for two keys, no key, or a mode that is neither major nor minor."""
    with reading(path, "a key"):
        if not (text := " ".join(read_text(path).split())):
            raise ValueError("it is empty")
        return KeyForm().from_text(key[1]) if (key := ONE_KEY.fullmatch(text)) else None


class GiantStepsKey(Dataset):
    name = "giantsteps-key"
    about = "604 previews of electronic dance music, with keys from Beatport's forum"
    folders = ("giantsteps-key-dataset", "giantsteps-key-dataset-master", RELEASE)
    size = 604
    group_unit = "track"
    readers = {"key": KeyForm().read_reference}
    licence = LICENCE
    bibtex = KNEES_2015
    by_hand = (
        "Fetch the audio into DIR/giantsteps-key with audio_dl.sh of "
        "https://github.com/GiantSteps/giantsteps-key-dataset."
    )
    remotes = {
        "annotations": Remote(
            f"{RELEASE}.zip",
            f"https://github.com/GiantSteps/giantsteps-key-dataset/archive/{COMMIT}.zip",
            "7749bee0f919b0f53db2c540fa6707f322b82a5d140e453f10f9af7875ad5bb8",
        )
    }

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        audio = by_id(files, PREVIEW)
        keys = by_id(within(files, "annotations/key"), PREVIEW, suffixes=[".key"])
        for number in {*audio, *keys}:
            track = f"{number}.LOFI"
            paths = {
                "audio": audio.get(number, self.home / f"audio/{track}.mp3"),
                "key": keys.get(number, self.home / RELEASE / f"annotations/key/{track}.key"),
            }
            yield Entry(track, track, paths, {"split": "test"}, recording=f"beatport/{number}")


class GiantStepsKeyPlus(Dataset):
    name = "giantsteps-key-plus"
    about = "GiantSteps+: 600 previews of electronic dance music, with revised keys"
    folders = ("giantsteps-key", "giantsteps+")
    size = 600
    group_unit = "track"
    readers = {"key": read_revised_key}
    licence = LICENCE
    bibtex = f"{KNEES_2015}\n{FARALDO_2017}"
    remotes = {
        name: Remote(
            f"{name}.zip",
            f"https://zenodo.org/record/1095691/files/{name}.zip?download=1",
            md5,
            holds_audio=name == "audio",
        )
        for name, md5 in [
            ("keys", "775b7d17e009f5818544cf505b6a96fd"),
            ("audio", "8ec9ade888d5a88ce435d7fda031929b"),
        ]
    }

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        audio = by_id(files, TITLED)
        keys = by_id(within(files, r"keys_gs\+"), TITLED, suffixes=[".txt"])
        for number, file in (audio | keys).items():
            track = unicodedata.normalize("NFC", file.stem)
            paths = {
                "audio": audio.get(number, self.home / f"audio/{track}.mp3"),
                "key": keys.get(number, self.home / f"keys_gs+/{track}.txt"),
            }
            yield Entry(track, track, paths, {"split": "test"}, recording=f"beatport/{number}")
