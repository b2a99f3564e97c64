"""Extended Ballroom: 4,180 clips of 30 s in 13 dance styles, with tempi. It has no official split.

A group is a song with all its repeats: the index's exact, time, karaoke and version links, and the
clips that it leaves unlinked although they have the same audio, or the same artist and title.

`in_ballroom` marks the clips that Schreiber and Müller left out of their training set, EBall,
because Ballroom has the same recording. It is None without their two lists of the other clips.
"""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

from scipy.cluster.hierarchy import DisjointSet

from musicbench.datamodules.base import Dataset, Entry, by_stem
from musicbench.datamodules.download import Remote
from musicbench.datamodules.rhythm import read_rows
from musicbench.errors import BadFile, reading

INDEX = "extendedballroom_v1.1.xml"
EBALL_LISTS = ("eball_train.tsv", "eball_valid.tsv")
EBALL_SIZE = 3826
STYLES = tuple(
    "chacha foxtrot jive pasodoble quickstep rumba salsa samba slowwaltz tango viennesewaltz waltz "
    "wcswing".split()
)


class ExtendedBallroom(Dataset):
    name = "extended-ballroom"
    about = "4,180 clips of 30 s in 13 dance styles, with tempi"
    folders = ("extendedballroom_v1.1",)
    size = 4180
    group_unit = "song"
    labels = {"genre": STYLES}
    licence = "None stated; the clips are previews of commercial recordings"
    bibtex = """@inproceedings{marchand2016extended,
  author = {Ugo Marchand and Geoffroy Peeters},
  title = {The Extended Ballroom Dataset},
  booktitle = {ISMIR Late-Breaking Session},
  year = {2016}
}"""
    by_hand = (
        "Fetch the audio into DIR/extended-ballroom with the release's own script "
        "(http://anasynth.ircam.fr/home/media/ExtendedBallroom). To train without Ballroom's "
        f"recordings, add annotations/{' and '.join(EBALL_LISTS)} from "
        "https://github.com/hendriks73/directional_cnns."
    )
    remotes = {
        "index": Remote(
            INDEX,
            "https://raw.githubusercontent.com/GPAD-UFBA/CNNPeDF/"
            f"13bcc1c9c5ec6d7f1a9448e3ad3c143e85e41516/{INDEX}",
            "54130c25034804a4d17363226f68cadd",
        )
    }

    def required_files(self) -> list[Path]:
        return [self.find(INDEX)]

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        index, audio = self.find(INDEX), by_stem(files, re.compile(r"\d+"))
        if not index.is_file():
            return
        with reading(index, "Extended Ballroom's index"):
            styles = ElementTree.parse(index).getroot()
            songs = list(styles.iter("song"))
            groups, eball = song_groups(songs), self._eball(whole=len(songs) == self.size)
            for style in styles:
                for song in style:
                    clip, bpm = song.attrib["id"], float(song.attrib["bpm"])
                    if not 0 < bpm < math.inf:
                        raise BadFile(index, f"gives song {clip} the tempo {bpm}.")
                    path = audio.get(clip, index.parent / style.tag / f"{clip}.mp3")
                    md5 = song.get("hash") if path.suffix == ".mp3" else None
                    facts = {
                        "tempo": bpm,
                        "genre": style.tag.lower(),
                        "in_ballroom": None if eball is None else clip not in eball,
                    }
                    recording = f"ballroomdancers/{clip}"
                    yield Entry(clip, groups[clip], {"audio": path}, facts, md5, recording)

    def _eball(self, whole: bool) -> set[str] | None:
        lists = [self.find(name) for name in EBALL_LISTS]
        if not all(path.is_file() for path in lists):
            return None
        columns, track = ("name", "bpm", "key", "genre"), re.compile(r"(\d+)")
        clips = {row.id for path in lists for row in read_rows(path, columns, track)}
        if whole and len(clips) != EBALL_SIZE:  # or a list cut short would shrink the training set
            problem = f"and {lists[1].name} list {len(clips)} clips, not EBall's {EBALL_SIZE}."
            raise BadFile(lists[0], problem)
        return clips


def song_groups(songs: Sequence[ElementTree.Element]) -> dict[str, str]:
    """For each id, the lowest id among the clips that it is linked with, directly or not."""
    linked = DisjointSet(song.attrib["id"] for song in songs)
    first_with: dict[str, str] = {}
    for song in songs:
        clip, name = song.attrib["id"], (song.get("artist"), song.get("title"))
        marks = song.get("hash"), all(name) and str(name).casefold()
        twins = [first_with.setdefault(mark, clip) for mark in marks if mark]
        for repeat in twins + [link.attrib["id"] for link in song]:
            linked.add(repeat)
            linked.merge(clip, repeat)
    return {clip: min(group) for group in linked.subsets() for clip in group}
