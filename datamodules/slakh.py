"""Slakh2100-redux: MIDI songs rendered with sampled instruments, on its official split.

Notes come from the MIDI files of the stems that are in the mix, at the pitch that sounds.
`all_src.mid` will not do: it has parts that were never rendered, and basses in other octaves.
The repeats in `omitted` are not loaded, so each MIDI file occurs once and is its own group.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from musicbench.arrays import cached_copy
from musicbench.audio.decode import AUDIO_SUFFIXES
from musicbench.datamodules.base import Dataset, Entry, by_lower_suffix
from musicbench.datamodules.download import Remote
from musicbench.errors import BadFile, reading
from musicbench.files import content_hash, digest
from musicbench.formats.midi import DRUMS, FAMILIES, FAMILY_SIZE, PEDAL, Notes, read_midi
from musicbench.formats.text import read_text

TRACK = re.compile(r"Track\d{5}")
SPLIT_SIZES = {"train": 1289, "validation": 270, "test": 151}
# Bass stems are written an octave above their sound, to suit the sampler. This patch alone plays
# them as written, according to the preprocessing of YourMT3 (Chang et al. 2024).
BASS_AS_WRITTEN = "scarbee_jay_bass_slap_both.nkm"
# A scan reads every track's metadata, and the parser in C is much faster.
LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader


class Stem(NamedTuple):
    midi: Path
    program: int
    semitones: int
    """From the written pitch to the one that sounds."""


def stems_in_mix(metadata: Path) -> list[Stem]:
    stems = []
    with reading(metadata, "Slakh's metadata"):
        content = yaml.load(read_text(metadata), LOADER)
        # Keys are sorted, and this one follows the stems: a file cut short would list fewer.
        if not isinstance(content, dict) or not {"stems", "target_peak"} <= content.keys():
            raise ValueError("it lacks 'stems' or 'target_peak', and may be cut short")
        for name, stem in sorted(content["stems"].items()):
            # The mixer notes the loudness of all that it mixes, even where the flag is wrong.
            if not (stem["audio_rendered"] or "integrated_loudness" in stem):
                continue
            program = DRUMS if stem["is_drum"] else stem["program_num"]
            if not stem["is_drum"] and program not in range(DRUMS):
                raise ValueError(f"{name} has the program {program!r}, not one from 0 to 127")
            is_bass = FAMILIES[program // FAMILY_SIZE] == "bass"
            semitones = -12 if is_bass and stem["plugin_name"] != BASS_AS_WRITTEN else 0
            stems.append(Stem(metadata.parent / "MIDI" / f"{name}.mid", program, semitones))
        if not stems:
            raise ValueError("none of its stems was rendered")
    return stems


def mix_notes(metadata: Path) -> Notes:
    """The notes of all stems, read once: parsing the release takes minutes."""
    stems = stems_in_mix(metadata)
    contents = []
    for stem in stems:
        with reading(stem.midi, "MIDI"):
            contents.append((content_hash(stem.midi), stem.program, stem.semitones))

    def read() -> Notes:
        return np.sort(np.concatenate(list(map(_stem_notes, stems))), order=["onset", "pitch"])

    return cached_copy("notes", digest(contents, "slakh, rule 2"), read)


def _stem_notes(stem: Stem) -> Notes:
    notes = read_midi(stem.midi)
    notes = notes[notes["program"] != PEDAL]
    if not len(notes):
        raise BadFile(stem.midi, "has no notes, though its stem is in the mix.")
    notes["program"] = stem.program
    notes["pitch"] += stem.semitones
    # A key struck twice at once sounds once, as where two bass drums were mapped to one.
    longest_first = np.sort(notes, order=["offset", "velocity"])[::-1]
    strikes = np.column_stack([longest_first["onset"], longest_first["pitch"]])
    return longest_first[np.unique(strikes, axis=0, return_index=True)[1]]


class Slakh(Dataset):
    name = "slakh"
    about = "Slakh2100-redux: 1,710 synthesised band mixes with MIDI of each stem"
    folders = ("slakh2100_flac_redux", "slakh2100-redux", "slakh2100")
    size = sum(SPLIT_SIZES.values())
    group_unit = "track"
    # The last four pitched families had no patches to render them.
    labels = {"notes": (*FAMILIES[: FAMILIES.index("synth effects")], "drums")}
    readers = {"notes": mix_notes}
    licence = "CC BY 4.0"
    bibtex = """@inproceedings{manilow2019cutting,
  author = {Ethan Manilow and Gordon Wichern and Prem Seetharaman and Jonathan Le Roux},
  title = {Cutting Music Source Separation Some {Slakh}: A Dataset to Study the Impact of Training
           Data Quality and Quantity},
  booktitle = {IEEE Workshop on Applications of Signal Processing to Audio and Acoustics},
  year = {2019}
}"""
    remotes = {
        "all": Remote(
            "slakh2100_flac_redux.tar.gz",
            "https://zenodo.org/record/4599666/files/slakh2100_flac_redux.tar.gz?download=1",
            "f4b71b6c45ac9b506f59788456b3f0c4",
            holds_audio=True,
        )
    }

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        present = by_lower_suffix(files)
        for name, folder in _track_folders(files).items():
            mixes = (folder / f"mix{suffix}" for suffix in AUDIO_SUFFIXES)
            audio = next(filter(None, map(present.get, mixes)), folder / "mix.flac")
            notes = folder / "metadata.yaml"
            with suppress(BadFile):  # it is reported when the notes are read
                # A missing stem stands for the notes, so that the track is left out by name.
                notes = next((s.midi for s in stems_in_mix(notes) if s.midi not in present), notes)
            yield Entry(name, name, {"audio": audio, "notes": notes}, {"split": folder.parent.name})


def _track_folders(files: Sequence[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for parent in dict.fromkeys(file.parent for file in files):
        folder = parent.parent if parent.name == "MIDI" else parent
        is_track = TRACK.fullmatch(folder.name) and folder.parent.name in SPLIT_SIZES
        if is_track and (first := found.setdefault(folder.name, folder)) != folder:
            raise BadFile(first, f"is also at {folder}. Keep one copy in the dataset's folder.")
    for split, count in Counter(folder.parent for folder in found.values()).items():
        if count > (most := SPLIT_SIZES[split.name]):
            raise BadFile(
                split,
                f"has {count} tracks, and Slakh2100-redux has {most}. The first release repeats "
                "songs across its splits; convert it with redux.json of ethman/slakh-utils.",
            )
    return found
