"""SMC: 217 excerpts of 40 s, chosen because beat trackers fail on them.

The release has beats only, without places in the bar. The tempo is 60 over their median interval.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from musicbench.datamodules.base import COMMERCIAL, Entry, by_id, within
from musicbench.datamodules.rhythm import ByHand
from musicbench.errors import BadFile
from musicbench.formats.beats import BeatForm, tempo_of

BEAT_FOLDERS = r"SMC_MIREX_Annotations\w*|annotations/beats"
BEAT_FILE = r"(?i)smc_(\d{3})(?:_\w+)?"  # the release adds the metre and annotator: `_2_1_1_a`


def tempo_of_beats(path: Path) -> float:
    beats = BeatForm().read_reference(path)
    if not (tempo := tempo_of(beats)):
        raise BadFile(path, "has too few beats to give a tempo.")
    return tempo


class Smc(ByHand):
    name = "smc"
    about = "217 excerpts of 40 s that are hard to beat-track, with beats and their tempi"
    folders = ("SMC_MIREX",)
    size = 217
    group_unit = "track"
    readers = {"tempo": tempo_of_beats, "beats": BeatForm().read_reference}
    licence = COMMERCIAL
    bibtex = """@article{holzapfel2012selective,
  author = {Andre Holzapfel and Matthew E. P. Davies and Jos{\\'e} R. Zapata and
            Jo{\\~a}o Lobato Oliveira and Fabien Gouyon},
  title = {Selective Sampling for Beat Tracking Evaluation},
  journal = {IEEE Transactions on Audio, Speech, and Language Processing},
  year = {2012}
}"""
    by_hand = (
        "Unpack SMC_MIREX (http://smc.inescporto.pt/data-2/) into DIR/smc, with its folders "
        "SMC_MIREX_Audio and SMC_MIREX_Annotations."
    )

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        audio = by_id(files, r"(?i)smc_(\d{3})", "SMC_{}")
        beats = by_id(within(files, BEAT_FOLDERS), BEAT_FILE, "SMC_{}", [".txt", ".beats"])
        for track in {*audio, *beats}:
            annotation = beats.get(track, self.home / f"SMC_MIREX_Annotations/{track}.txt")
            paths = {
                "audio": audio.get(track, self.home / f"SMC_MIREX_Audio/{track}.wav"),
                "tempo": annotation,
                "beats": annotation,
            }
            yield Entry(track, track, paths)
