import mido
import numpy as np
import pytest

from musicbench.errors import BadFile, InputError
from musicbench.formats import midi
from musicbench.formats.midi import as_notes, read_midi, write_midi
from musicbench.formats.notes import NoteForm
from musicbench.scoring.transcription import TranscriptionScorer
from tests.helpers import write

SLOW = mido.MetaMessage("set_tempo", tempo=1_000_000)
NOTE = [mido.Message("note_on", note=60, velocity=v, time=480) for v in (80, 0)]


def saved(path, *tracks, ticks_per_beat=480):
    mido.MidiFile(tracks=list(map(mido.MidiTrack, tracks)), ticks_per_beat=ticks_per_beat).save(
        path
    )
    return path


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "tracks", [[[SLOW, *NOTE]], [[SLOW], NOTE], [[], [SLOW, *NOTE]], [NOTE, [SLOW]]]
)
def test_a_tempo_counts_in_any_track(tmp_path, tracks):
    notes = read_midi(saved(tmp_path / "três [1].MID", *tracks))
    assert notes.tolist() == [(1, 2, 60, 80, 0)]


def test_smpte_time_is_refused_and_not_misread(tmp_path):
    with pytest.raises(BadFile, match="SMPTE"):
        read_midi(saved(tmp_path / "a.mid", NOTE, ticks_per_beat=-25 * 256 + 40))


def test_the_notes_of_the_longest_audio_can_be_read_back(tmp_path):
    notes = as_notes([(14_399.001, 14_399.5, 60, 80)])
    write_midi(notes, tmp_path / "a.mid")
    np.testing.assert_allclose(read_midi(tmp_path / "a.mid").tolist(), notes.tolist(), atol=1e-6)


def test_files_past_the_limits_are_refused(tmp_path, monkeypatch):
    with pytest.raises(BadFile, match="limit of 16 MB"):
        read_midi(write(tmp_path / "large.mid", bytes(17 << 20)))
    with pytest.raises(BadFile, match="2,000,001 lines, and the limit is 2,000,000"):
        NoteForm().read(write(tmp_path / "a.txt", "0 1 60\n" * 2_000_001))
    monkeypatch.setattr(midi, "MOST_NOTES", 2)
    assert len(read_midi(saved(tmp_path / "a.mid", NOTE * 2))) == 2
    with pytest.raises(BadFile, match="3 notes, and the limit is 2"):
        read_midi(saved(tmp_path / "a.mid", NOTE * 3))


def test_notes_that_all_start_together_are_refused_before_they_fill_the_memory():
    notes = as_notes([(0, 1, 60, 80)]).repeat(20_000)
    with pytest.raises(InputError, match="Too many notes start together"):
        TranscriptionScorer().outcome(notes, notes)
