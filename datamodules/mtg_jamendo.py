"""MTG-Jamendo: whole tracks with their uploaders' tags. These are the top 50, in split 0."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from musicbench.datamodules.base import Dataset, Entry, by_id, the_one, within
from musicbench.datamodules.download import Remote
from musicbench.datamodules.split_lists import read_split_lists
from musicbench.errors import BadFile
from musicbench.formats.text import plain

CATEGORIES = {
    "genre": "alternative, ambient, atmospheric, chillout, classical, dance, downtempo, "
    "easy listening, electronic, experimental, folk, funk, hip hop, house, indie, "
    "instrumental pop, jazz, lounge, metal, new age, orchestral, pop, pop folk, pop rock, reggae, "
    "rock, soundtrack, techno, trance, trip hop, world",
    "instrument": "acoustic guitar, bass, computer, drum machine, drums, electric guitar, "
    "electric piano, guitar, keyboard, piano, strings, synthesizer, violin, voice",
    "mood/theme": "emotional, energetic, film, happy, relaxing",
}
LABEL_OF = {  # `genre---hiphop` is `hip hop`
    f"{category}---{plain(label)}": label
    for category, labels in CATEGORIES.items()
    for label in labels.split(", ")
}
# Track, artist, album, path, seconds, and then any number of tags: not a table of equal rows.
LINE = re.compile(r"track_0*(\d+)\W+artist_0*(\d+)\W.*?\.mp3\W+[\d.,]*\d\W+([a-z].*)")


class MtgJamendo(Dataset):
    name = "mtg-jamendo"
    about = "54,380 whole tracks, with the 50 commonest genre, instrument and mood tags"
    folders = ("mtg-jamendo-dataset", "mtg-jamendo-dataset-master", "jamendo")
    size = 54_380
    group_unit = "artist"
    labels = {"tags": tuple(sorted(LABEL_OF.values()))}
    licence = "CC BY-NC-SA 4.0 for the tags; each track has its own Creative Commons licence"
    bibtex = """@inproceedings{bogdanov2019mtg,
  author = {Dmitry Bogdanov and Minz Won and Philip Tovstogan and Alastair Porter and Xavier Serra},
  title = {The MTG-Jamendo Dataset for Automatic Music Tagging},
  booktitle = {Machine Learning for Music Discovery Workshop, ICML},
  year = {2019}
}"""
    by_hand = (
        "Fetch the audio into DIR/mtg-jamendo with scripts/download/download.py --dataset raw_30s "
        "--unpack of https://github.com/MTG/mtg-jamendo-dataset (508 GB; less with --type "
        "audio-low). The lists count only in a folder named split-0."
    )
    remotes = {
        "annotations": Remote(
            "data.zip",
            "https://zenodo.org/record/3826813/files/data.zip?download=1",
            "039ce10f267f6e4e9f72837c76d72b2f",
        )
    }

    def required_files(self) -> list[Path]:
        return list(self._lists().values())

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        lists = self._lists()
        audio = by_id(files, r"(\d+)\.low") | by_id(files, r"(\d+)")
        for track, (split, cells) in read_split_lists(lists, LINE).items():
            tags = re.split(r"[\s,;|]+", cells[3])
            if others := [tag for tag in tags if tag not in LABEL_OF]:
                raise BadFile(lists[split], f"gives track {track} {others[0]!r}, no top-50 tag.")
            path = audio.get(track) or self.home / f"{int(track) % 100:02}/{track}.mp3"
            facts = {"split": split, "tags": tuple(sorted({LABEL_OF[tag] for tag in tags}))}
            yield Entry(track, f"artist {cells[2]}", {"audio": path}, facts)

    def _lists(self) -> dict[str, Path]:
        """The four other splits have files of the same names."""
        lists, files = {}, within((f for f in self.files if f.suffix == ".tsv"), "split-0")
        for split in ("train", "validation", "test"):
            usual = self.home / f"data/splits/split-0/autotagging_top50tags-{split}.tsv"
            lists[split] = the_one([file for file in files if file.name == usual.name] or [usual])
        return lists
