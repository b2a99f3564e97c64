"""Small copies of GuitarSet, Slakh2100-redux and MusicNet, with audio that plays their notes."""

import json

import numpy as np
import pretty_midi
import yaml

from tests.helpers import save, sine, write

RATE, SECONDS = 44_100, 4
MUSICNET_HEADER = "start_time,end_time,instrument,note,start_beat,end_beat,note_value\n"


def melody(seed, lowest):
    """Eight (onset, offset, pitch) within an octave."""
    random = np.random.default_rng(seed)
    onsets = 0.2 + 0.44 * np.arange(8) + random.integers(0, 10, 8) / 100
    pitches = lowest + random.permutation(12)[:8]
    return [(on, on + 0.3, p) for on, p in zip(onsets.tolist(), pitches.tolist(), strict=True)]


def play(path, parts):
    """Parts are (program, notes). Each family has its own overtone, and the drums are noise."""
    audio = np.zeros(SECONDS * RATE)
    for program, notes in parts:
        for onset, offset, pitch in notes:
            hertz, seconds = 440 * 2 ** ((pitch - 69) / 12), offset - onset
            tone = sine(hertz, seconds, RATE) + sine(hertz * (2 + program // 8), seconds, RATE) / 3
            if program == 128:
                tone = np.random.default_rng(pitch).uniform(-1, 1, len(tone))
            decay = np.exp(-(40 if program == 128 else 2) * np.arange(len(tone)) / RATE)
            audio[round(onset * RATE) :][: len(tone)] += tone * decay
    return save(path, 0.15 * audio, RATE)


def jams_file(path, strings):
    annotations = []
    for string, notes in enumerate(strings):
        source = {"annotation_metadata": {"data_source": str(string)}}
        rows = [
            {"time": onset, "duration": offset - onset, "value": pitch, "confidence": None}
            for onset, offset, pitch in notes
        ]
        contour = {"time": [], "duration": [], "value": [], "confidence": []}
        annotations.append(source | {"namespace": "pitch_contour", "data": contour})
        annotations.append(source | {"namespace": "note_midi", "data": rows})
    return write(path, json.dumps({"annotations": annotations}))


def guitarset(data):
    home = data / "guitarset"
    takes = [
        f"{player}_{sheet}_{mode}"
        for player in ("00", "03", "04", "05")
        for sheet in ("BN1-129-Eb", "SS2-88-C#")
        for mode in ("comp", "solo")
    ]
    for seed, take in enumerate(takes):
        notes = [(on, off, pitch + 0.04) for on, off, pitch in melody(100 + seed, 52)]
        play(home / f"audio_mono-mic/{take}_mic.wav", [(24, notes)])
        jams_file(home / f"annotation/{take}.jams", [[], *(notes[i::5] for i in range(5))])
    return home


def stem_file(path, program, notes, pedal=()):
    part = pretty_midi.Instrument(program % 128, is_drum=program == 128)
    part.notes = [pretty_midi.Note(90, pitch, onset, offset) for onset, offset, pitch in notes]
    part.control_changes = [pretty_midi.ControlChange(64, value, time) for time, value in pedal]
    midi = pretty_midi.PrettyMIDI(resolution=500)
    midi.instruments.append(part)
    path.parent.mkdir(parents=True, exist_ok=True)
    midi.write(str(path))
    return path


def slakh_track(folder, parts, **changes):
    """Parts are (program, notes as written). `changes` amend a stem's metadata, by its name."""
    stems = {}
    for number, (program, notes) in enumerate(parts):
        name = f"S{number:02}"
        stem_file(folder / f"MIDI/{name}.mid", program, notes)
        stems[name] = {
            "audio_rendered": True,
            "is_drum": program == 128,
            "midi_saved": True,
            "plugin_name": "patch.nkm",
            "program_num": program,
        } | changes.get(name, {})
        if stems[name]["audio_rendered"]:
            stems[name]["integrated_loudness"] = -15.0
    write(folder / "metadata.yaml", yaml.safe_dump({"stems": stems, "target_peak": -1.0}))
    return folder


def slakh(data):
    home = data / "slakh2100_flac_redux"
    splits = ["train"] * 4 + ["validation"] * 2 + ["test"] * 3 + ["omitted"]
    for number, split in enumerate(splits, start=1):
        folder, seed = home / split / f"Track{number:05}", 200 + 10 * number
        piano, guitar, bass = melody(seed, 72), melody(seed + 1, 55), melody(seed + 2, 36)
        drums = [(on, on + 0.1, (36, 38)[p % 2]) for on, _, p in melody(seed + 3, 0)]
        heard = [(1, piano), (26, guitar), (128, drums)]
        play(folder / "mix.flac", [*heard, (33, bass)])
        written_bass = [(on, off, pitch + 12) for on, off, pitch in bass]
        parts = [*heard, (33, written_bass), (48, melody(seed + 4, 60))]
        slakh_track(folder, parts, S04={"audio_rendered": False})
        stem_file(folder / "all_src.mid", 0, piano)
    return home


def musicnet(data):
    home = data / "musicnet"
    index = '"id","composer","composition","movement","ensemble","catalog_name","seconds"\n'
    movements = {
        "train": {1727: 1, 1728: 2, 1729: 3, 1730: 4, 1788: 5, 1792: 5},
        "test": {1759: 6, 1819: 7, 2106: 8},
    }
    for split, recordings in movements.items():
        for recording, movement in recordings.items():
            other = (41, 61, 72, 74)[recording % 4]
            parts = [(0, melody(recording, 48)), (other - 1, melody(recording + 5000, 67))]
            play(home / f"musicnet/{split}_data/{recording}.wav", parts)
            rows = "".join(
                f"{round(on * RATE)},{round(off * RATE)},{program + 1},{pitch},{beat},0.5,Eighth\n"
                for program, notes in parts
                for beat, (on, off, pitch) in enumerate(notes)
            )
            write(home / f"musicnet/{split}_labels/{recording}.csv", MUSICNET_HEADER + rows)
            index += f'{recording},"Mozart","Duo","{movement}. Allegro, molto","Duo","K1",4\n'
    write(home / "musicnet_metadata.csv", index)
    return home


def write_all(data_folder):
    for release in (guitarset, slakh, musicnet):
        release(data_folder)
