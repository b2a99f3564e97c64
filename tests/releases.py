"""Small copies of each dataset with generated audio, laid out as the releases unpack."""

import csv
import hashlib
import json
from xml.etree import ElementTree

import numpy as np
import pretty_midi

from tests.helpers import save, sine, write

RATE = 44_100
IRMAS_TONES = {"cel": 110, "cla": 311, "pia": 880, "voi": 2489}
GTZAN_TONES = {"blues": 300, "jazz": 1200, "reggae": 4000}


def stereo(mono):
    return 0.3 * np.column_stack([mono, 0.8 * mono])


def clicks(bpm, seconds, rate, hertz=1000):
    since_beat = np.arange(round(seconds * rate)) / rate % (60 / bpm)
    return sine(hertz, seconds, rate) * np.exp(-40 * since_beat)


def midi_file(path, notes, pedal=()):
    piano = pretty_midi.Instrument(0)
    piano.notes = [pretty_midi.Note(v, pitch, on, off) for on, off, pitch, v in notes]
    piano.control_changes = [pretty_midi.ControlChange(64, value, time) for time, value in pedal]
    midi = pretty_midi.PrettyMIDI(resolution=480)
    midi.instruments.append(piano)
    path.parent.mkdir(parents=True, exist_ok=True)
    midi.write(str(path))
    return path


def performance(audio_path, midi_path, seed, rate=RATE):
    """Six seconds of single notes. From 2 to 3 s the pedal holds them."""
    random = np.random.default_rng(seed)
    onsets = np.arange(0.2, 5.4, 0.4) + random.uniform(0, 0.05, 13)
    pitches = random.permutation(np.arange(55, 80))
    notes = [(on, on + 0.3, int(p), 80) for on, p in zip(onsets, pitches, strict=False)]
    audio = np.zeros(6 * rate)
    for onset, offset, pitch, _ in notes:
        tone = sine(440 * 2 ** ((pitch - 69) / 12), (3 if 2 < offset < 3 else offset) - onset, rate)
        audio[round(onset * rate) :][: len(tone)] += tone * np.exp(-2 * np.arange(len(tone)) / rate)
    save(audio_path, stereo(audio), rate)
    midi_file(midi_path, notes, pedal=[(2.0, 127), (3.0, 0)])


def irmas(data):
    home = data / "irmas"
    write(home / "IRMAS-TrainingData/README.txt", "IRMAS\n")
    for index, (code, hertz) in enumerate(IRMAS_TONES.items()):
        for recording in range(4):
            number = 10 * index + recording
            prefix = f"{number:03}__[{code}][nod][cla]" if recording % 2 else f"[{code}][jaz_blu]"
            for clip in (1, 2):
                path = home / "IRMAS-TrainingData" / code / f"{prefix}{number:04}__{clip}.wav"
                save(path, stereo(sine(hertz * (1 + recording / 100), 3, RATE)), RATE)
    songs = {
        "IRMAS-TestingData-Part1/Part1/A. B - song": ["pia", "voi"],
        "IRMAS-TestingData-Part1/Part1/(02) três, [live]": ["cel"],
        "IRMAS-TestingData-Part2/IRTestingData-Part2/=sum-1": ["cla"],
        "IRMAS-TestingData-Part3/Part3/last": ["voi"],
    }
    for song, codes in songs.items():
        for excerpt in (1, 8):
            mix = sum(sine(IRMAS_TONES[code], 5 + excerpt / 8, RATE) for code in codes)
            save(home / f"{song}-{excerpt}.wav", stereo(mix), RATE)
            write(home / f"{song}-{excerpt}.txt", "".join(f"{code}\t\n" for code in codes))
    return home


def irmas_stand_in(data):
    home = irmas(data / "made").rename(data / "irmas-stand-in")
    (home / "IRMAS-TestingData-Part3/Part3").rename(home / "IRMAS-ValidationData")
    return home


def maestro(data, release="maestro-v3.0.0"):
    home, rows = data / release, []
    for number, split in enumerate(["train"] * 4 + ["validation"] * 2 + ["test"] * 3):
        year = 2018 if number % 2 else 2004
        stem = f"{year}/MIDI-Unprocessed_{number:02}_R1_{year}_MID--AUDIO_wav--1"
        rate = 48_000 if year == 2018 else RATE
        performance(home / f"{stem}.wav", home / f"{stem}.midi", number, rate)
        rows.append(
            {
                "canonical_composer": "Antonín Dvořák",
                "canonical_title": f"Study, No. {number}",
                "split": split,
                "year": year,
                "midi_filename": f"{stem}.midi",
                "audio_filename": f"{stem}.wav",
                "duration": 6.0,
            }
        )
    with (home / f"{release}.csv").open("w", encoding="utf-8", newline="") as stream:
        table = csv.DictWriter(stream, rows[0])
        table.writeheader()
        table.writerows(rows)
    by_column = {key: {str(i): row[key] for i, row in enumerate(rows)} for key in rows[0]}
    write(home / f"{release}.json", json.dumps(by_column if "v3" in release else rows))
    return home


def maestro_v2(data):
    return maestro(data, "maestro-v2.0.0")


def maps(data):
    home = data / "maps"
    played = {
        "AkPnBcht": ["alb_se7", "chpn-p11", "mond_2", "bor_ps6"],
        "SptkBGCl": ["chpn-p11-format0", "muss_3", "liz_et4"],
        "ENSTDkAm": ["bor_ps6", "deb_menu"],
        "ENSTDkCl": ["deb_menu"],
    }
    recordings = [(piano, piece) for piano, pieces in played.items() for piece in pieces]
    for seed, (piano, piece) in enumerate(recordings):
        stem = f"{piano}/MUS/MAPS_MUS-{piece}_{piano}"
        performance(home / f"{stem}.wav", home / f"{stem}.mid", seed)
        write(home / f"{stem}.txt", "OnsetTime\tOffsetTime\tMidiPitch\n")
    isolated = home / "AkPnBcht/ISOL/NO/MAPS_ISOL_NO_F_S0_M60_AkPnBcht"
    performance(isolated.with_suffix(".wav"), isolated.with_suffix(".mid"), 0)
    return home


def extended_ballroom(data):
    home, root = data / "extendedballroom_v1.1", ElementTree.Element("ballroom")
    for index, (name, bpm) in enumerate({"Waltz": 87, "Chacha": 124, "Quickstep": 200}.items()):
        style = ElementTree.SubElement(root, name)
        for number in range(10):
            clip, tempo = str(100_600 + 100 * index + number), bpm + number % 3
            audio = stereo(clicks(tempo, 6, RATE, 500 + 100 * number))
            md5 = hashlib.md5(save(home / name / f"{clip}.mp3", audio, RATE).read_bytes())
            song = ElementTree.SubElement(
                style, "song", album="A", artist="B", bpm=str(tempo), id=clip, hash=md5.hexdigest()
            )
            if number < 2:  # a chain of three repeats
                ElementTree.SubElement(song, ("version", "exact")[number], id=str(int(clip) + 1))
    ElementTree.ElementTree(root).write(home / "extendedballroom_v1.1.xml")
    return home


def gtzan(data):
    home, index = data / "gtzan", "## A comment\n\n"
    splits = {"train": range(80, 83), "valid": range(83, 85), "test": range(85, 88)}
    for split, numbers in splits.items():
        clips = [(genre, f"{number:05}") for genre in GTZAN_TONES for number in numbers]
        for genre, number in clips:
            bpm, clip = (70, 110, 160)[int(number) % 3], f"{genre}.{number}"
            audio = 0.5 * clicks(bpm, 8, 22_050, GTZAN_TONES[genre] + int(number))
            save(home / "genres" / genre / f"{clip}.wav", audio, 22_050)
            if clip != "reggae.00086":
                write(home / f"gtzan_tempo_beat/tempo/gtzan_{genre}_{number}.bpm", f"{bpm:e}\n")
                beats = "".join(f"{i * 60 / bpm:.3f}\t{i % 4 + 1}\n" for i in range(8 * bpm // 60))
                write(home / f"gtzan_tempo_beat/beats/gtzan_{genre}_{number}.beats", beats)
            write(
                home / f"gtzan_key/genres/{genre}/{clip}.lerch.txt", str(int(number) % 3 * 11 - 1)
            )
            index += f"{clip}.wav ::: {genre} {split} {int(number) % 2} ::: Title\n"
        listed = "".join(f"{genre}/{genre}.{number}.wav\n" for genre, number in clips)
        write(home / "GTZAN_split" / f"{split}_filtered.txt", listed)
    write(home / "index.txt", index)
    return home


ALL = (irmas, maestro, maestro_v2, maps, extended_ballroom, gtzan)
