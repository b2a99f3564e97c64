"""Small copies of the tag, genre and key datasets: each label sounds as a tone of its own.

Each `write_` function fills the dataset's own folder, and returns each track's answer by id.
"""

import csv
import io
import json
import pickle
import sqlite3
import zlib
from contextlib import closing

import numpy as np

from musicbench.datamodules import magnatagatune, openmic
from musicbench.formats.key import TONICS
from tests.helpers import save, sine, write

RATE, SECONDS = 16_000, 3
GIANTSTEPS_KEY = "giantsteps-key-dataset-c8cb8aad2cb53f165be51ea099d0dc75c64a844f"
GIANTSTEPS_MTG = "giantsteps-mtg-key-dataset-fd7b8c584f7bd6d720d170c325a6d42c9bf75a6b"
KEYS = ("C major", "Eb minor", "F# minor", "G major")
FMA_GENRES = {
    15: "Electronic",
    38: "Experimental",
    17: "Folk",
    21: "Hip-Hop",
    1235: "Instrumental",
    2: "International",
    10: "Pop",
    12: "Rock",
    8: "Old-Time / Historic",
    337: "Drum & Bass",
    524: "Romany (Gypsy)",
    37: "Jazz: Vocal",
}
JAMENDO_TAGS = {
    "genre---hiphop": "hip hop",
    "genre---poprock": "pop rock",
    "instrument---electricguitar": "electric guitar",
    "instrument---piano": "piano",
    "mood/theme---happy": "happy",
}
LASTFM_TAGS = (
    "classic rock, Hip-Hop, jazz, 80s, punk, soul, folk, piano, funk, trip-hop, blues, techno"
).split(", ")


def tones(path, hertz):
    """Its noise comes from its name, so that no two tracks have the same audio."""
    noise = np.random.default_rng(zlib.crc32(path.name.encode())).normal(size=RATE * SECONDS)
    return save(path, 0.01 * noise + sum(0.2 * sine(each, SECONDS) for each in hertz), RATE)


def labelled(path, labels, vocabulary):
    return tones(path, [200 * 1.25 ** list(vocabulary).index(label) for label in labels])


def triad(path, key):
    tonic, mode = key.split()
    steps = TONICS.index(tonic) + np.array([0, 4 if mode == "major" else 3, 7])
    return tones(path, 261.63 * 2 ** (steps / 12))


def a_few(number, vocabulary):
    """One to three labels. Consecutive numbers go through all of them, in changing company."""
    labels, turn = list(vocabulary), number // len(vocabulary)
    steps = (0, 1 + turn, 3 + 2 * turn)[: 1 + (number + turn) % 3]
    return list(dict.fromkeys(labels[(number + step) % len(labels)] for step in steps))


def write_rows(path, rows, separator=",", **options):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, lineterminator="\n", **options).writerows(rows)
    return write(path, stream.getvalue())


def write_database(path, **tables):
    """Each table as its column names and its rows."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        for name, (columns, rows) in tables.items():
            database.execute(f"CREATE TABLE {name} ({columns})")
            marks = ", ".join("?" for _ in columns.split(","))
            database.executemany(f"INSERT INTO {name} VALUES ({marks})", rows)
    return path


def openmic_clip(number):
    return f"{1000 + number:06}_{3840 * number}"


def write_openmic_labels(folder, clips):
    """Six instruments are ever asked about, and each clip leaves one of its absent ones unknown."""
    asked, answers = ("banjo", "cello", "drums", "mallet percussion", "piano", "voice"), {}
    for number in range(clips):
        present = a_few(number, asked)
        absent = [each for each in asked if each not in present]
        del absent[number % len(absent)]
        answers[openmic_clip(number)] = dict.fromkeys(absent, 0.125) | dict.fromkeys(present, 0.75)
    rows = [
        (clip, instrument.replace(" ", "_"), relevance, 3)
        for clip, likelihoods in answers.items()
        for instrument, relevance in likelihoods.items()
    ]
    header = ("sample_key", "instrument", "relevance", "num_responses")
    write_rows(folder / openmic.LABELS, [header, *rows])
    return asked, answers


def write_openmic(folder, clips=42):
    """The last twelve clips test."""
    folder = folder / "openmic-2018"
    asked, answers = write_openmic_labels(folder, clips)
    metadata = [("track_id", "album_title", "artist_id", "sample_key", "start_time")]
    for number, (clip, likelihoods) in enumerate(answers.items()):
        present = [each for each in likelihoods if likelihoods[each] > 0.5]
        labelled(folder / f"audio/{clip[:3]}/{clip}.ogg", present, asked)
        features = np.random.default_rng(number).integers(64, size=(10, 128))
        for instrument in present:
            features[:, asked.index(instrument) :: 8] += 128
        content = {"time_points": [0.96 * n for n in range(10)], "features": features.tolist()}
        write(folder / f"vggish/{clip[:3]}/{clip}.json", json.dumps(content))
        metadata.append((int(clip[:6]), 'One, "two"\nthree', 50 + number // 2, clip, 3.84 * number))
    write_rows(folder / openmic.METADATA, metadata)
    write_rows(folder / "partitions/split01_train.csv", zip(list(answers)[:-12]))
    write_rows(folder / "partitions/split01_test.csv", zip(list(answers)[-12:]))
    return answers


def write_magnatagatune(folder):
    """Two clips a folder, three times as many in `c`. The first has only a rare tag."""
    used, columns = ("guitar", "new age", "no vocals", "techno"), ("clarinet", *magnatagatune.TAGS)
    answers, rows = {}, []
    for number, place in enumerate(sorted(2 * "0123456789abcccdef")):
        clip = f"artist_{number // 2}-album_vol_1-01-title-{29 * number}-{29 * number + 29}"
        tags = a_few(number, used) if number else []
        labelled(folder / f"{place}/{clip}.mp3", tags, used)
        ticks = [int(tag in (tags or ["clarinet"])) for tag in columns]
        rows.append((2 + number, *ticks, f"{place}/{clip}.mp3"))
        answers[clip] = tuple(sorted(tags))
    empty = "6/norine_braun-now_and_zen-08-gently-117-146.mp3"
    write(folder / empty, b"")
    rows = [("clip_id", *columns, "mp3_path"), *rows, (35_644, *rows[1][1:-1], empty)]
    write_rows(folder / "annotations_final.csv", rows, "\t", quoting=csv.QUOTE_ALL)
    return answers


def write_mtg_jamendo(folder):
    """Split 1 has the same tracks, dealt differently. Odd tracks have low-quality audio."""
    answers, rows = {}, []
    for number in range(30):
        track, tags = 948 + number, a_few(number, JAMENDO_TAGS)
        place = f"{track % 100:02}/{track}"
        labelled(folder / f"{place}{'.low' * (number % 2)}.mp3", tags, JAMENDO_TAGS)
        ids = f"track_{track:07}", f"artist_{87 + number // 2:06}", f"album_{number:06}"
        rows.append((*ids, f"{place}.mp3", 212.7, *tags))
        answers[str(track)] = tuple(sorted(JAMENDO_TAGS[tag] for tag in tags))
    header = ("TRACK_ID", "ARTIST_ID", "ALBUM_ID", "PATH", "DURATION", "TAGS")
    for version, dealt in enumerate((rows, rows[::-1])):
        parts = {"train": dealt[:14], "validation": dealt[14:20], "test": dealt[20:]}
        for split, part in parts.items():
            name = f"data/splits/split-{version}/autotagging_top50tags-{split}.tsv"
            write_rows(folder / name, [header, *part], "\t")
    return answers


def write_giantsteps_key(folder):
    answers = {f"{61_415 + number}.LOFI": KEYS[number % 4] for number in range(8)}
    for track, key in answers.items():
        triad(folder / f"audio/{track}.mp3", key)
        write(folder / GIANTSTEPS_KEY / f"annotations/key/{track}.key", key.replace("F#", "Gb"))
        write(folder / GIANTSTEPS_KEY / f"annotations/giantsteps/{track}.key", f"key 0 {key}")
    return answers


def write_giantsteps_key_plus(folder):
    """Revises the first tracks of the original: each has another key, and the last has two."""
    answers = {}
    for number in range(5):
        track, key = f"{61_415 + number} DJ É - Title feat. J. (Mix)", KEYS[(number + 1) % 4]
        triad(folder / f"audio/{track}.mp3", key)
        write(folder / f"keys_gs+/{track}.txt", key if number < 4 else f"{key} | A minor")
        answers[track] = key if number < 4 else None
    return answers


def write_giantsteps_mtg_key(folder):
    """The last four tracks have no one sure key."""
    sure = [(KEYS[number % 4], 2) for number in range(20)]
    unsure = [("-", 0), (" ", 0), ("A minor", 1), ("C minor / F# minor", 2)]
    answers, keys, artists = {}, [("ID", "MANUAL KEY", "C")], [("ID", "ARTIST", "BP GENRE")]
    for number, (key, confidence) in enumerate(sure + unsure):
        track = 5061 + number
        triad(folder / f"audio/{track}.LOFI.mp3", KEYS[number % 4])
        keys.append((track, key.replace("Eb", "D#"), confidence))
        artists.append((track, f"DJ {number % 10}" + ", A Guest" * (number > 9), "Techno"))
        answers[f"{track}.LOFI"] = key if number < len(sure) else None
    write_rows(folder / GIANTSTEPS_MTG / "annotations/annotations.txt", keys, "\t")
    write_rows(folder / GIANTSTEPS_MTG / "annotations/beatport_metadata.txt", artists, "\t")
    return answers


def write_fma_metadata(folder, tracks):
    """`tracks` are tuples of id, artist, split, subset and genre ids."""
    kinds = ("", "album", "artist", "artist", "set", "set", "track", "track", "track")
    names = ("", "id", "bio", "id", "split", "subset", "genre_top", "genres", "genres_all")
    rows = [kinds, names, ("track_id", *[""] * 8)]
    for track, artist, split, subset, genres in tracks:
        top = FMA_GENRES[genres[0]] if len(genres) == 1 else ""
        bio = '<p>One, "two"\n3,4</p>'
        rows.append((track, 1, bio, artist, split, subset, top, genres, [*genres, 3]))
    write_rows(folder / "fma_metadata/tracks.csv", rows)
    titles = [(genre, 9, 0, title, genre) for genre, title in (FMA_GENRES | {3: "Blues"}).items()]
    header = ("genre_id", "#tracks", "parent", "title", "top_level")
    write_rows(folder / "fma_metadata/genres.csv", [header, *titles])


def write_fma_small(folder):
    """The table also has a track of a larger subset, and one of the release's broken clips."""
    genres, splits = list(FMA_GENRES)[:8], ("training", "training", "validation", "test")
    tracks = [(2 + n, 1 + n // 2, splits[n // 8], "small", [genres[n % 8]]) for n in range(32)]
    for track, *_, labels in tracks:
        labelled(folder / f"fma_small/000/{track:06}.mp3", labels, FMA_GENRES)
    write(folder / "fma_small/099/099134.mp3", b"ID3")
    others = [(900, 1, "training", "medium", [337]), (99_134, 1, "training", "small", [15])]
    write_fma_metadata(folder, tracks + others)
    return {f"{track:06}": FMA_GENRES[genre].lower() for track, *_, [genre] in tracks}


def write_fma(folder, count=40):
    """Needs OpenMIC's labels. Of its further tracks, one has no genre and one is not in OpenMIC."""
    splits = ["training"] * (count - 12) + ["validation"] * 6 + ["test"] * 6
    tracks = [
        (1000 + n, 50 + n // 2, splits[n], "large", a_few(n, FMA_GENRES)) for n in range(count)
    ]
    for track, *_, labels in tracks:
        labelled(folder / f"fma_large/001/{track:06}.mp3", labels, FMA_GENRES)
    others = [(1000 + count, 1, "training", "large", []), (5000, 1, "training", "large", [12, 3])]
    write_fma_metadata(folder, tracks + others)
    return {
        f"{track:06}": tuple(sorted(FMA_GENRES[genre].lower() for genre in genres))
        for track, *_, genres in tracks
    }


def msd_track(number):
    return f"TRAAAAW128F42{number:05}"


def lastfm_tags(count):
    """Every track is a favourite, the last is nothing else, and the second spells a tag twice."""
    tags = {msd_track(n): [*a_few(n, LASTFM_TAGS), "favorites"] for n in range(count)}
    tags[msd_track(1)].append("hip hop")
    return tags | {msd_track(count): ["favorites"]}


def write_lastfm_database(folder, tags):
    words = sorted({tag for each in tags.values() for tag in each})
    pairs = [
        (row, words.index(tag) + 1, 100.0 * (place == 0))
        for row, each in enumerate(tags.values(), start=1)
        for place, tag in enumerate(each)
    ]
    tables = {"tids": ("tid", zip(tags)), "tags": ("tag", zip(words))}
    return write_database(folder / "lastfm_tags.db", **tables, tid_tag=("tid, tag, val", pairs))


def write_msd(folder, count=40):
    """The audio of odd tracks is named by its 7digital id."""
    tags = lastfm_tags(count)
    write_lastfm_database(folder, tags)
    songs = [(track, f"Band {n // 2}", 3_400_000 + n) for n, track in enumerate(tags)]
    columns = "track_id, artist_name, track_7digitalid"
    write_database(folder / "track_metadata.db", songs=(columns, songs))
    joined = [tag.lower().replace(" ", "").replace("-", "") for tag in LASTFM_TAGS]
    write(folder / "data_common/msd/tag_ids_in_key_order.p", pickle.dumps(joined))
    answers = {}
    for number, (track, _, preview) in enumerate(songs[:count]):
        name = f"3/4/{preview}.clip.mp3" if number % 2 else f"A/A/A/{track}.mp3"
        labelled(folder / "songs" / name, a_few(number, LASTFM_TAGS), LASTFM_TAGS)
        answers[track] = tuple(sorted(tag.lower() for tag in a_few(number, LASTFM_TAGS)))
    return answers


WRITERS = {
    "fma": write_fma,
    "fma-small": write_fma_small,
    "giantsteps-key": write_giantsteps_key,
    "giantsteps-key-plus": write_giantsteps_key_plus,
    "giantsteps-mtg-key": write_giantsteps_mtg_key,
    "magnatagatune": write_magnatagatune,
    "msd": write_msd,
    "mtg-jamendo": write_mtg_jamendo,
    "openmic": write_openmic,
}


def write_all(data):
    """Returns the answers by dataset."""
    return {name: write_release(data / name) for name, write_release in WRITERS.items()}
