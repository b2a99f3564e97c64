"""GiantSteps Tempo: 664 Beatport previews of electronic dance music.

Version 1 has tempi from corrections in Beatport's forum. Version 2, the default, has the stronger
of two tempi that listeners tapped, and none for three tracks. Both are read from the JAMS files,
which alone state their version.
"""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from musicbench.datamodules.base import Dataset, Entry, by_id, within
from musicbench.datamodules.download import Remote
from musicbench.datamodules.giantsteps_key import KNEES_2015
from musicbench.errors import BadFile, reading
from musicbench.formats.tempo import TempoForm
from musicbench.formats.text import read_text

RELEASE = "giantsteps-tempo-dataset-0b7d47ba8cae59d3535a02e3db69e2cf6d0af5bb"
FOLDERS = ("giantsteps-tempo-dataset", "giantsteps-tempo-dataset-master", RELEASE)
PREVIEW = r"(\d+)(?:\.LOFI)?"
CROWDSOURCED_2018 = """@inproceedings{schreiber2018crowdsourced,
  author = {Hendrik Schreiber and Meinard M{\\"u}ller},
  title = {A Crowdsourced Experiment for Tempo Estimation of Electronic Dance Music},
  booktitle = {International Society for Music Information Retrieval Conference},
  year = {2018}
}"""


def read_tempo(path: Path, version: str) -> float | None:
    with reading(path, "a JAMS file with a tempo"):
        stated = [each["annotation_metadata"].get("version") for each in _kind(path, "tempo")]
        if stated != [version]:
            raise BadFile(path, f"has the tempo annotations {stated}, not version {version} alone.")
        return TempoForm().from_file(path) or None


def read_genre(path: Path) -> str | None:
    with reading(path, "a JAMS file"):
        tags = (tag["value"] for each in _kind(path, "tag_open") for tag in each["data"])
        return next(tags, None)


def _kind(path: Path, namespace: str) -> list[dict[str, Any]]:
    annotations = json.loads(read_text(path))["annotations"]
    return [each for each in annotations if each["namespace"] == namespace]


class GiantStepsTempo(Dataset):
    name = "giantsteps-tempo"
    about = "Version 2: 664 previews of electronic dance music, 661 with a tapped tempo"
    folders = (*FOLDERS, "giantsteps-tempo-v1")
    size = 664
    group_unit = "track"
    tempo_folder = "annotations_v2/jams"
    readers = {"tempo": partial(read_tempo, version="2.0")}
    licence = "CC BY-SA 4.0 for the annotations; the clips are previews of commercial recordings"
    bibtex = f"{KNEES_2015}\n{CROWDSOURCED_2018}"
    by_hand = (
        "Fetch the audio into DIR/giantsteps-tempo with audio_dl.sh of "
        "https://github.com/GiantSteps/giantsteps-tempo-dataset."
    )
    remotes = {
        "annotations": Remote(
            f"{RELEASE}.zip",
            "https://github.com/GiantSteps/giantsteps-tempo-dataset/archive/"
            f"{RELEASE.rpartition('-')[2]}.zip",
            "8fdafbaf505fe3f293bd912c92b72ac8",
        )
    }

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        audio = by_id(files, PREVIEW)
        tempi = by_id(within(files, self.tempo_folder), PREVIEW, suffixes=[".jams"])
        genres = by_id(within(files, "annotations/jams"), PREVIEW, suffixes=[".jams"])
        for number in {*audio, *tempi}:
            track = f"{number}.LOFI"
            paths = {
                "audio": audio.get(number, self.home / f"audio/{track}.mp3"),
                "tempo": tempi.get(
                    number, self.home / RELEASE / self.tempo_folder / f"{track}.jams"
                ),
            }
            facts = {"genre": read_genre(genres[number]) if number in genres else None}
            yield Entry(track, track, paths, facts, recording=f"beatport/{number}")


class GiantStepsTempoV1(GiantStepsTempo):
    name = "giantsteps-tempo-v1"
    about = "Version 1: 664 previews of electronic dance music, with tempi from Beatport's forum"
    folders = (*FOLDERS, "giantsteps-tempo")
    tempo_folder = "annotations/jams"
    readers = {"tempo": partial(read_tempo, version="1.0")}
