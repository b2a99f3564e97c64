"""Small copies of the tempo and beat datasets: click tracks with true annotations.

Each `write_` function fills the dataset's own folder, and returns the tempo of each track by id.
Where a dataset has several versions of its tempi, all are written, and they differ by under 1%.
"""

import hashlib
import json
import zlib
from xml.etree import ElementTree

from tests.helpers import save, write
from tests.releases import clicks, gtzan

RATE, SECONDS = 22_050, 8
TEMPI = (84, 124, 100, 172, 140, 72, 112, 156)
OTHER_VERSION = 0.5  # added to the tempo in the version that is not the default
GIANTSTEPS = "giantsteps-tempo-dataset-0b7d47ba8cae59d3535a02e3db69e2cf6d0af5bb"


def numbered(tracks):
    return [(number, TEMPI[number % len(TEMPI)]) for number in range(tracks)]


def click_track(path, bpm):
    """Its pitch and level come from its name, so that no two tracks have the same audio."""
    mark = zlib.crc32(f"{path.parent.name}/{path.name}".encode())
    level, hertz = 0.3 + mark % 101 / 300, 400 + mark % 260_003 / 100
    return save(path, level * clicks(bpm, SECONDS, RATE, hertz), RATE)


def beat_lines(bpm, line="{time:.6f}\t{place}\n"):
    beats = range(int(SECONDS * bpm / 60))
    return "".join(line.format(time=beat * 60 / bpm, place=beat % 4 + 1) for beat in beats)


def write_lines(path, lines):
    return write(path, "".join(f"{line}\n" for line in lines))


def jams(version, tempi, genre=None):
    """`tempi` are pairs of a tempo and its weight."""
    observed = {"tempo": tempi} | ({"tag_open": [(genre, 1.0)]} if genre else {})
    annotations = [
        {
            "namespace": namespace,
            "annotation_metadata": {"version": version},
            "data": [{"time": 0.0, "duration": 8.0, "value": v, "confidence": c} for v, c in data],
        }
        for namespace, data in observed.items()
    ]
    return json.dumps({"annotations": annotations})


def write_acm_mirum(folder, tracks=4):
    tempi = {f"{6824 + number}.clip": bpm for number, bpm in numbered(tracks)}
    for track, bpm in tempi.items():
        click_track(folder / f"wav/{track}.wav", bpm)
    lines = (f"MARSYAS_DATADIR/acm_mirum/wav/{track}.wav\t{bpm:f}" for track, bpm in tempi.items())
    write_lines(folder / "acm_mirum_tempos.mf", lines)
    return tempi


def write_ballroom(folder, tracks=4):
    """The first two tracks are known repeats. The third is `105901` of Extended Ballroom."""
    tempi, lines = {}, []
    for number, bpm in numbered(tracks):
        clip = f"Albums-Fire-0{8 + number}" if number < 2 else f"Media-{105_899 + number}"
        style = ("ChaChaCha", "Samba", "Waltz", "Rumba-Misc")[number % 4]
        click_track(folder / f"BallroomData/{style}/{clip}.wav", bpm)
        write(folder / f"BallroomAnnotations/ballroomGroundTruth/{clip}.bpm", f"{bpm}\n")
        beats = beat_lines(bpm, "{time:.6f} {place}\n")
        write(folder / f"BallroomAnnotations-master/{clip}.beats", beats)
        lines.append(f"MARSYAS_DATADIR/ballroom/{style}/{clip}.wav\t{bpm + OTHER_VERSION}")
        tempi[clip] = bpm
    write_lines(folder / "ballroom_tempos.mf", lines)
    return tempi


def write_extended_ballroom(folder, tracks=8, eball=True):
    """The first track, `105901`, is also in Ballroom. With `eball`, the lists leave it out."""
    root, tempi = ElementTree.Element("ballroom"), {}
    styles = [ElementTree.SubElement(root, name) for name in ("Waltz", "Chacha")]
    for number, bpm in numbered(tracks):
        clip, style = str(110_000 + number if number else 105_901), styles[number % 2]
        md5 = hashlib.md5(click_track(folder / style.tag / f"{clip}.mp3", bpm).read_bytes())
        ElementTree.SubElement(style, "song", id=clip, bpm=str(bpm), hash=md5.hexdigest())
        tempi[clip] = bpm
    ElementTree.ElementTree(root).write(folder / "extendedballroom_v1.1.xml")
    if eball:
        write_eball_lists(folder, list(tempi)[1:])
    return tempi


def write_eball_lists(folder, clips):
    """The lists of the Extended Ballroom clips that are not in Ballroom. Needs two or more."""
    lines = [f"{clip}\t100.0\tX\tSamba" for clip in clips]
    write_lines(folder / "eball_valid.tsv", lines[:1])
    write_lines(folder / "eball_train.tsv", lines[1:])


def write_giantsteps_tempo(folder, tracks=4):
    """The last track has no tempo in version 2."""
    tempi = {}
    for number, bpm in numbered(tracks):
        track, tapped = f"{28_952 + number}.LOFI", number < tracks - 1
        click_track(folder / f"audio/{track}.mp3", bpm)
        first = jams("1.0", [(bpm + OTHER_VERSION, 1.0)], ("trance", "dubstep")[number % 2])
        second = jams("2.0", [(bpm / 2, 0.3), (bpm, 0.7)] if tapped else [])
        write(folder / GIANTSTEPS / f"annotations/jams/{track}.jams", first)
        write(folder / GIANTSTEPS / f"annotations_v2/jams/{track}.jams", second)
        tempi[track] = bpm if tapped else None
    return tempi


def write_gtzan_percival(folder):
    """Adds the list to a copy of GTZAN from `releases.gtzan`."""
    files = sorted(folder.rglob("*.bpm"))
    tempi = {".".join(file.stem.split("_")[1:]): float(file.read_text()) for file in files}
    lines = (
        f"MARSYAS_DATADIR/genres44k/{clip[:-6]}/{clip}.wav\t{bpm + OTHER_VERSION}"
        for clip, bpm in tempi.items()
    )
    write_lines(folder / "genres_tempos.mf", lines)
    return tempi


def write_hainsworth(folder, tracks=4):
    tempi, lines = {}, ["# made with dump_hainsworth_to_text.m", "# 1=idx"]
    for number, bpm in numbered(tracks):
        track = f"hains{number + 1:03}"
        click_track(folder / f"H_1.0/audio/{track}.flac", bpm)
        write(folder / f"H_1.0/annotations/tempo/{track}.bpm", f"{bpm:.2f}\tnan\t1.00\n")
        write(folder / f"H_1.0/annotations/beats/{track}.beats", beat_lines(bpm))
        about = [f"Band {number // 2}", "Title", "8.0", "Rock", ("Rock/Pop", "Choral")[number % 2]]
        rhythm = ["none", "2", "div by 4", f"{bpm + OTHER_VERSION:.4f}", "20064,46050", "1"]
        lines.append(" \t<sep>\t ".join([f"{number + 1:03}.wav", *about, *rhythm]) + " ")
        tempi[track] = bpm
    write_lines(folder / "hainsworth.txt", lines)
    return tempi


def write_ismir2004_songs(folder, tracks=4):
    """As in the release, files in different folders have the same names."""
    tempi = {}
    for number, bpm in numbered(tracks):
        album = ("Abba/Gold, Vol. 1/20 sec", "Xatzidakis/20sec")[number % 2]
        track = f"{album}/{number // 2 + 1:02}-AudioTrack"
        click_track(folder / f"{track}.wav", bpm)
        tempi[track] = bpm
    lines = (f"MARSYAS_DATADIR/ismir2004_songs/{track}.wav\t{bpm}" for track, bpm in tempi.items())
    write_lines(folder / "ismir2004_songs_tempos.mf", lines)
    return tempi


def write_lmd_tempo(folder, tracks=8):
    tempi, lines = {}, []
    for number, bpm in numbered(tracks):
        track = f"TRABCDE128F42{number:05}"
        click_track(folder / f"lmd_matched_mp3/A/B/C/{track}.mp3", bpm)
        lines.append(f"{track}\t{bpm:.5f}\tX\t{('r&b', 'unknown')[number % 2]}")
        tempi[track] = bpm
    write_lines(folder / "lmd_tempo.tsv", lines)
    return tempi


def write_mtg_tempo(folder, tracks=8):
    """The last track has no tempo."""
    tempi, lines = {}, []
    for number, bpm in numbered(tracks):
        track, tempo = f"{299_800 + number}.LOFI", bpm if number < tracks - 1 else None
        click_track(folder / f"audio/{track}.mp3", bpm)
        lines.append(f"{299_800 + number}\t{tempo or 0}\tF#m\tDrum & Bass")
        tempi[track] = tempo
    write_lines(folder / "giantsteps_mtg_tempo.tsv", lines)
    return tempi


def write_smc(folder, tracks=4):
    tempi = {f"SMC_{number + 1:03}": bpm for number, bpm in numbered(tracks)}
    for track, bpm in tempi.items():
        click_track(folder / f"SMC_MIREX_Audio/{track}.wav", bpm)
        beats = beat_lines(bpm, "{time:.6f}\n")
        write(folder / f"SMC_MIREX_Annotations_05_08_2014/{track}_2_1_1_a.txt", beats)
        write(folder / f"SMC_MIREX_Tags/{track}.tag", "expressive timing\n")
    return tempi


WRITERS = {
    "acm-mirum": write_acm_mirum,
    "ballroom": write_ballroom,
    "giantsteps-tempo": write_giantsteps_tempo,
    "hainsworth": write_hainsworth,
    "ismir2004-songs": write_ismir2004_songs,
    "lmd-tempo": write_lmd_tempo,
    "mtg-tempo": write_mtg_tempo,
    "smc": write_smc,
}


def write_all(data):
    """Every dataset of the tempo paper. Returns the tempi by dataset, for those that it wrote.

    Copies of GTZAN and Extended Ballroom from `releases` that are already there get their lists.
    """
    tempi = {name: write_release(data / name) for name, write_release in WRITERS.items()}
    if (index := data / "extendedballroom_v1.1/extendedballroom_v1.1.xml").is_file():
        clips = [song.get("id") for song in ElementTree.parse(index).iter("song")]
        write_eball_lists(index.parent, clips[1:])
    else:
        tempi["extended-ballroom"] = write_extended_ballroom(data / "extended-ballroom")
    home = data / "gtzan"
    tempi["gtzan"] = write_gtzan_percival(home if home.is_dir() else gtzan(data))
    return tempi
