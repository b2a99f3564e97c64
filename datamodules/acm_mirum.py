"""ACM Mirum: 1,410 previews of popular music, with the tempo that listeners tapped.

The tempi are the corrected ones of Percival and Tzanetakis 2014, not the release's own.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from musicbench.datamodules.base import by_id
from musicbench.datamodules.rhythm import PERCIVAL_2014, Listed, TempoList


class AcmMirum(Listed):
    name = "acm-mirum"
    about = "1,410 previews of popular music, with Percival's corrected tempi"
    size = 1410
    tempi = TempoList(
        "acm_mirum/percival2014/acm_mirum_tempos.mf",
        ("name", "bpm"),
        re.compile(r"(?:.*/)?(\d+\.clip)\.wav"),
        signature=(size, 102.72),
    )
    bibtex = f"""@inproceedings{{peeters2012perceptual,
  author = {{Geoffroy Peeters and Joachim Flocon-Cholet}},
  title = {{Perceptual Tempo Estimation Using {{GMM}}-Regression}},
  booktitle = {{ACM Workshop on Music Information Retrieval with User-Centered and Multimodal
               Strategies}},
  year = {{2012}}
}}
{PERCIVAL_2014}"""
    by_hand = (
        "Put the 7digital previews, named <id>.clip.wav or .mp3, into DIR/acm-mirum "
        f"(see http://www.marsyas.info/tempo/). {tempi.directions(name)}"
    )

    def audio(self, files: Sequence[Path]) -> dict[str, Path]:
        return by_id(files, r"(\d+)(?:\.clip)?", "{}.clip")
