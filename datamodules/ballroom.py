"""Ballroom: 698 clips of 30 s in eight dance styles, with the beats of Krebs, Böck and Widmer 2013.

`ballroom` has the tempi of the ISMIR 2004 contest, and `ballroom-percival` the corrected ones of
Percival and Tzanetakis 2014. The 13 repeats that Sturm found stay in, grouped with their twins.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from musicbench.datamodules.base import Dataset, Entry, by_id, within
from musicbench.datamodules.download import Remote
from musicbench.datamodules.rhythm import AS_MIRDATA_STATES, GOUYON_2006, PERCIVAL_2014, TempoList
from musicbench.formats.beats import BeatForm
from musicbench.formats.tempo import TempoForm

CLIP = r"(Albums-[^/]+-\d+|Media-\d+)"
CONTEST = "https://mtg.upf.edu/ismir2004/contest/tempoContest"
STYLES = {  # by folder, under the names that Extended Ballroom has
    "chachacha": "chacha",
    **{style: style for style in "jive quickstep rumba samba tango viennesewaltz waltz".split()},
}
REPEAT_OF = {
    "Albums-Chrisanne2-12": "Albums-AnaBelen_Veneo-11",
    "Albums-Fire-09": "Albums-Fire-08",
    "Albums-Latin_Jam2-13": "Albums-Latin_Jam2-05",
    "Media-104705": "Albums-Secret_Garden-01",
    "Albums-AnaBelen_Veneo-15": "Albums-AnaBelen_Veneo-03",
    "Albums-Ballroom_Magic-18": "Albums-Ballroom_Magic-03",
    "Albums-Latin_Jam-13": "Albums-Latin_Jam-04",
    "Albums-Latin_Jam-14": "Albums-Latin_Jam-08",
    "Albums-Latin_Jam-15": "Albums-Latin_Jam-06",
    "Albums-Latin_Jam2-14": "Albums-Latin_Jam2-02",
    "Albums-Latin_Jam2-15": "Albums-Latin_Jam2-07",
    "Media-103414": "Albums-Latin_Jam3-02",
    "Media-103415": "Media-103402",
}


class Ballroom(Dataset):
    name = "ballroom"
    about = "698 clips of 30 s in eight dance styles, with tempi and beats (1.5 GB)"
    folders = ("ballroom-percival",)
    size = 698
    group_unit = "recording"
    readers = {"tempo": TempoForm().read_reference, "beats": BeatForm().read_reference}
    licence = AS_MIRDATA_STATES
    bibtex = f"""{GOUYON_2006}
@inproceedings{{krebs2013rhythmic,
  author = {{Florian Krebs and Sebastian B{{\\"o}}ck and Gerhard Widmer}},
  title = {{Rhythmic Pattern Modeling for Beat and Downbeat Tracking in Musical Audio}},
  booktitle = {{International Society for Music Information Retrieval Conference}},
  year = {{2013}}
}}"""
    remotes = {
        "audio": Remote(
            "data1.tar.gz",
            f"{CONTEST}/data1.tar.gz",
            "2872a3e52070bc342a4510a95e2fa0b8",
            holds_audio=True,
        ),
        "tempo": Remote(
            "data2.tar.gz", f"{CONTEST}/data2.tar.gz", "4a0ec5518bbb4dbf3ab02de0383b0994"
        ),
        "beats": Remote(
            "master.zip",
            "https://github.com/CPJKU/BallroomAnnotations/archive/master.zip",
            "d0c31e1a30c0caf8fd22dec25f2174cf",
        ),
    }

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        # Not `ballroom_*.bpm`: tempi under that name are not known to be the contest's.
        tempi = by_id(within(files, "ballroomGroundTruth|annotations/tempo"), CLIP, "{}", [".bpm"])
        usual = self.home / "BallroomAnnotations/ballroomGroundTruth"
        for entry in self._clips(files, also=list(tempi)):
            tempo = tempi.get(entry.id, usual / f"{entry.id}.bpm")
            yield replace(entry, files=entry.files | {"tempo": tempo})

    def _clips(self, files: Sequence[Path], also: Sequence[str]) -> Iterator[Entry]:
        """The clips without their tempi."""
        named = f"(?:ballroom_)?{CLIP}"
        beat_files = within(files, "BallroomAnnotations[^/]*|annotations/beats")
        audio, beats = by_id(files, named), by_id(beat_files, named, suffixes=[".beats"])
        for clip in {*audio, *beats, *also}:
            paths = {
                "audio": audio.get(clip, self.home / f"BallroomData/{clip}.wav"),
                "beats": beats.get(clip, self.home / f"BallroomAnnotations-master/{clip}.beats"),
            }
            facts = {"genre": _style(paths["audio"])}
            # `Media-` clips are numbered by the site that Extended Ballroom also comes from.
            recording = f"ballroomdancers/{clip.removeprefix('Media-')}"
            yield Entry(clip, REPEAT_OF.get(clip, clip), paths, facts, recording=recording)


class BallroomPercival(Ballroom):
    name = "ballroom-percival"
    about = "Ballroom with Percival's corrected tempi"
    folders = ("ballroom",)
    readers = {"beats": Ballroom.readers["beats"]}
    tempi = TempoList(
        "ballroom/percival2014/ballroom_tempos.mf",
        ("name", "bpm"),
        re.compile(rf"(?:.*/)?{CLIP}\.wav"),
        signature=(Ballroom.size, 129.77),
    )
    bibtex = f"{Ballroom.bibtex}\n{PERCIVAL_2014}"
    by_hand = tempi.directions("ballroom")

    def required_files(self) -> list[Path]:
        return [self.find(self.tempi.name)]

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        rows = {row.id: row for row in self.tempi.read(self.find(self.tempi.name))}
        for entry in self._clips(files, also=list(rows)):
            if row := rows.get(entry.id):
                facts = {"tempo": row.tempo, "genre": _style(Path(row.cells["name"]))}
                yield replace(entry, facts=facts)


def _style(audio: Path) -> str | None:
    """The release has three folders of rumbas, such as `Rumba-Misc`."""
    return STYLES.get(audio.parent.name.lower().partition("-")[0])
