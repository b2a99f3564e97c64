import json

import numpy as np
import pytest

from musicbench.errors import BadFile
from musicbench.formats import text
from musicbench.formats.beats import BeatForm
from musicbench.formats.ids import match_ids, short_ids
from musicbench.formats.key import KeyForm
from musicbench.formats.midi import as_notes
from musicbench.formats.notes import NoteForm
from musicbench.formats.tempo import TempoForm
from tests.helpers import write

TEMPO, KEY, BEATS, NOTES = TempoForm(), KeyForm(), BeatForm(), NoteForm()
PLAIN, PLACED = [[0.5, 0], [1.25, 0], [2, 0]], [[0.5, 4], [1.25, 1], [2, 2]]


@pytest.mark.parametrize(
    ("form", "content", "expected"),
    [
        (TEMPO, "1.2587e+02\n", 125.87),
        (TEMPO, "\ufeff90 BPM\r\n\r\n", 90),
        (TEMPO, "# A comment\n120\t180\t0.25\n", 180),
        (TEMPO, "125,26;62,61;0,85", 125.26),
        (TEMPO, "", 0),
        *[
            (KEY, each, "C# minor")
            for each in ("C# minor", "Db:min", "c#\tMinor", "D♭m", "C sharp minor")
        ],
        *[
            (KEY, each, "Bb major")
            for each in ("Bb", "bb major", "A#:maj", "# A comment\nB-flat Major")
        ],
        (KEY, "b minor", "B minor"),
        (KEY, "Cb major", "B major"),
        (KEY, "X", ""),
        *[(BEATS, each, PLAIN) for each in ("0.5\n1.25\n2\n", "time\n2\n0.5\n1.25", "0.5 1.25 2")],
        *[(BEATS, each, PLACED) for each in ("0.5\t4\n1.25\t1\n2\t2", "0,5;4\n1,25;1\n2;2\n;\n")],
        (BEATS, 'Song, 2024\ntime,beat\n0.5,"4"\n1.25,"1"\n2,"2"', PLACED),
        (NOTES, "0.5 1 440 80\n1 2 220 90", [(0.5, 1, 69, 80), (1, 2, 57, 90)]),
        (KEY, "B- major", "Bb major"),
        (KEY, "B-major", "B major"),
        (TEMPO, "[120.18]", 120.18),
        (BEATS, '0.5,New Point\n1.25,"80.0 bpm"\n2,New Point\n', PLAIN),
        (BEATS, "0.5\t0.5\t4\n1.25\t1.25\t1\n2\t2\t2", PLACED),
        (BEATS, ",time\n0,0.5\n1,1.25\n2,2", PLAIN),
        (BEATS, ",0\n0,0.5\n1,1.25\n2,2", PLAIN),
        (BEATS, '"","x"\n"1",0.5\n"2",1.25\n"3",2', PLAIN),
        (BEATS, "Position;Time (s)\n4;0,5\n1;1,25\n2;2", PLACED),
        (BEATS, "bar,beat,time,remark\n1,4,0.5,checked\n2,1,1.25,\n2,2,2,late", PLACED),
        (NOTES, "# run at 100 Hz\n0.5 1 69 80", [(0.5, 1, 69, 80)]),
        (NOTES, ",velocity,note,start,duration\n0,80,69,0.5,1", [(0.5, 1.5, 69, 80)]),
        (
            NOTES,
            "start_time_s,end_time_s,pitch_midi,velocity,pitch_bend\n1,2,69,80,1,1",
            [(1, 2, 69, 80)],
        ),
        (NOTES, "0.5 1 69 80", [(0.5, 1, 69, 80)]),
        (NOTES, "0.5 1 110.0 80", [(0.5, 1, 45, 80)]),
        (NOTES, "OnsetTime\tOffsetTime\tMidiPitch\tVelocity\n0.5\t1\t110\t80", [(0.5, 1, 110, 80)]),
    ],
)
def test_files_as_tools_and_people_write_them(tmp_path, form, content, expected):
    value = form.read(write(tmp_path / "a.txt", content))
    if isinstance(form, NoteForm):
        expected = as_notes(expected).tolist()
    assert (value.tolist() if isinstance(value, np.ndarray) else value) == expected


@pytest.mark.parametrize(
    ("form", "content", "message"),
    [
        (TEMPO, "nan", "not a finite number"),
        (TEMPO, "-inf", "not a finite number"),
        (TEMPO, "-120", "is not one tempo"),
        (TEMPO, "60 120", "two tempi and a weight"),
        (TEMPO, "120,5", "decimal"),
        (TEMPO, "fast", "not a number"),
        (TEMPO, "Error: no tempo found", "not a number"),
        (KEY, "H dur", "not a key"),
        (KEY, "a", "major or minor"),
        (KEY, "22", "not a key"),
        (BEATS, "0,25\n0,72\n1,2", "decimal"),
        (BEATS, "0.5\nnan\n1.5", "not a finite number"),
        (BEATS, "250\n720\n1200\n1700", "do not look like seconds"),
        (BEATS, "0.5 0.93\n1 0.88", "place in the bar"),
        (BEATS, "0.5 0\n1 1\n1.5 2\n2 3\n2.5 0\n3 1", "start at 0"),
        (BEATS, "0.5 1\n1", "has 1 numbers"),
        (NOTES, "onset,duration,f0\n0.5,1,60", "onset, offset, pitch"),
        (NOTES, "onset_ms,offset_ms,pitch\n500,1000,60", "must be in seconds"),
        (BEATS, "frame\n17\n34\n51", "must be in seconds"),
        (NOTES, "onset,offset,pitch\n#DIV/0!,1,60\n1,2,62", "spreadsheet's error"),
        (BEATS, "time,position\n,1\n1.02,2\n1.5,3", "neither a header nor"),
        (BEATS, "n/a\n1.02\n1.5", "not a number"),
        (BEATS, "beat,time_ms\n1,500\n2,1000", "must be in seconds"),
        (NOTES, "about 0.5\t1\t440\n1\t2\t220", "neither a header nor"),
        (NOTES, "50000 51000 440", "must be in seconds"),
        (NOTES, "1 0.5 440", "end after"),
        (NOTES, "0 1 60.4", "Hz or MIDI"),
    ],
)
def test_unclear_files_are_refused_with_the_cause(tmp_path, form, content, message):
    with pytest.raises(BadFile, match=rf"a\.txt: .*{message}"):
        form.read(write(tmp_path / "a.txt", content))


def jams(path, *annotations):
    fields = "time", "duration", "value", "confidence"
    content = [
        {"namespace": namespace, "data": [dict(zip(fields, row, strict=True)) for row in rows]}
        for namespace, rows in annotations
    ]
    return write(path, json.dumps({"annotations": content}))


def test_one_jams_file_serves_every_task(tmp_path):
    path = jams(
        tmp_path / "a.jams",
        ("tempo", [(0, 30, 77, 0.3), (0, 30, 154, 0.7)]),
        ("key_mode", [(0, 10, "E", 1), (10, 20, "Db:minor", 1)]),
        ("beat_position", [(time, 0, {"position": place}, None) for time, place in PLACED]),
        ("note_midi", [(0.5, 0.5, 60.2, None)]),
        ("note_hz", [(1, 1, 440, None)]),
    )
    assert (TEMPO.read(path), KEY.read(path), BEATS.read(path).tolist()) == (
        154,
        "C# minor",
        PLACED,
    )
    assert NOTES.read(path)[["onset", "offset", "pitch"]].tolist() == [(0.5, 1, 60.2), (1, 2, 69)]


def test_rival_annotations_and_huge_files_are_refused(tmp_path, monkeypatch):
    path = jams(tmp_path / "a.jams", *[("tempo", [(0, 30, 77, 1)])] * 2)
    with pytest.raises(BadFile, match="2 annotations"):
        TEMPO.read(path)
    monkeypatch.setattr(text, "LARGEST_MEGABYTES", 0)
    with pytest.raises(BadFile, match="larger than the limit"):
        TEMPO.read(path)


def test_real_jams_files(samples):
    assert TEMPO.read(next(samples.glob("giantsteps_tempo/*/annotations_v2/jams/*"))) == 139
    assert len(NOTES.read(next(samples.glob("guitarset/annotation/*")))) > 0


@pytest.mark.parametrize(
    "name",
    [
        "blues.00000",
        "blues/blues.00000.wav",
        r"C:\data\BLUES.00000.AU",
        "gtzan_blues_00000.bpm.txt",
    ],
)
def test_usual_spellings_of_an_id(name):
    assert match_ids([name], ["blues.00000", "blues.00001"], prefix="gtzan") == ["blues.00000"]


def test_ids_are_never_guessed():
    known = ["song 1-11", "song 11-1", "a/x", "b/x", "tune"]
    names = ["song 1-11.wav", "song_111", "in/b/x.mid", "x", "tune_remix"]
    assert match_ids(names, known) == ["song 1-11", None, "b/x", None, None]
    assert match_ids(["1.5", "take-1.2"], ["15", "take-12"]) == [None, None]
    assert match_ids(["tune_basic_pitch.mid", "a/x_basic_pitch.mid"], known) == ["tune", "a/x"]
    assert short_ids(["a/x.wav", "b/x.wav", "b/A. B.wav"]) == ["a/x", "b/x", "A. B"]


def test_note_columns_go_by_their_whole_names():
    header = "onset,offset,midi_velocity,midi_program,midi_note,is_drum\n"
    notes = NoteForm().from_text(header + "0,1,90,24,60,False\n1,2,80,0,36,True\n")
    assert notes.tolist() == [(0, 1, 60, 90, 24), (1, 2, 36, 80, 128)]
    for row, message in {
        "0,1,90,0,130,0": "0 to 127",
        "0,1,,0,60,0": "column midi_velocity",
    }.items():
        with pytest.raises(ValueError, match=message):
            NoteForm().from_text(header + row)
