"""MagnaTagATune: clips of 29 s with tags from a game, of which the 50 commonest are the labels.

The split is that of JukeMIR and MARBLE: by folder, without the three empty MP3s, and with the clips
that have none of the 50 tags. Lee and Nam drop those; `tagged` is false for them.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from musicbench.datamodules.base import Dataset, Entry, by_stem
from musicbench.datamodules.download import Remote
from musicbench.errors import reading
from musicbench.formats.tables import read_table

ANNOTATIONS = "annotations_final.csv"
SITE = "https://mirg.city.ac.uk/datasets/magnatagatune"
TAGS = tuple(
    "ambient, beat, beats, cello, choir, choral, classic, classical, country, dance, drums, "
    "electronic, fast, female, female vocal, female voice, flute, guitar, harp, harpsichord, "
    "indian, loud, male, male vocal, male voice, man, metal, new age, no vocal, no vocals, "
    "no voice, opera, piano, pop, quiet, rock, singing, sitar, slow, soft, solo, strings, synth, "
    "techno, violin, vocal, vocals, voice, weird, woman".split(", ")
)
SPLIT_OF = dict.fromkeys("0123456789ab", "train") | {"c": "validation"}
SPLIT_OF |= dict.fromkeys("def", "test")
CLIP = re.compile(r".+-\d+-\d+")  # <artist>-<album>-<number>-<title>-<start>-<end>
PLACE = re.compile(rf"([0-9a-f])/({CLIP.pattern})\.mp3")
EMPTY = (
    "norine_braun-now_and_zen-08-gently-117-146",
    "jacob_heringman-josquin_des_prez_lute_settings-19-gintzler__pater_noster-204-233",
    "american_baroque-dances_and_suites_of_rameau_and_couperin-25-"
    "le_petit_rien_xiveme_ordre_couperin-88-117",
)


class MagnaTagATune(Dataset):
    name = "magnatagatune"
    about = "25,860 clips of 29 s, with the 50 commonest tags"
    folders = ("mtt", "mtat")
    size = 18_706 + 1825 + 5329
    group_unit = "artist"
    labels = {"tags": TAGS}
    licence = "See the release; the clips are excerpts of recordings of the label Magnatune"
    bibtex = """@inproceedings{law2009evaluation,
  author = {Edith Law and Kris West and Michael Mandel and Mert Bay and J. Stephen Downie},
  title = {Evaluation of Algorithms Using Games: The Case of Music Tagging},
  booktitle = {International Society for Music Information Retrieval Conference},
  year = {2009}
}"""
    by_hand = (
        f"Fetch mp3.zip.001, .002 and .003 from {SITE}, join them (cat mp3.zip.00? > mp3.zip) and "
        "unzip that into DIR/magnatagatune."
    )
    remotes = {
        "annotations": Remote(
            ANNOTATIONS,
            f"{SITE}/{ANNOTATIONS}",
            "99b94e95825d4fa576386a5367b9c96e0ec636e9f9c240aceb492f4728f68c3c",
        )
    }

    def required_files(self) -> list[Path]:
        return [self.find(ANNOTATIONS)]

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        table, audio = self.find(ANNOTATIONS), by_stem(files, CLIP)
        if not table.is_file():
            return
        with reading(table, "MagnaTagATune's annotations"):
            for row in read_table(table, ["mp3_path", *TAGS]):
                if not (place := PLACE.fullmatch(row["mp3_path"])):
                    raise ValueError(f"{row['mp3_path']!r} is not the path of one of its clips")
                folder, clip = place.groups()
                if clip not in EMPTY:
                    tags, artist = _ticked(row), clip.partition("-")[0]
                    facts = {"split": SPLIT_OF[folder], "tags": tags, "tagged": bool(tags)}
                    path = audio.get(clip) or self.home / place[0]
                    yield Entry(clip, artist, {"audio": path}, facts)


def _ticked(row: Mapping[str, str]) -> tuple[str, ...]:
    if unclear := [tag for tag in TAGS if row[tag] not in ("0", "1")]:
        raise ValueError(f"{row['mp3_path']} has {row[unclear[0]]!r} for {unclear[0]}, not 0 or 1")
    return tuple(tag for tag in TAGS if row[tag] == "1")
