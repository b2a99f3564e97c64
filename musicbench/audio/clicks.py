"""A recording with clicks on its beats, to judge them by ear."""

from pathlib import Path

import numpy as np
import soundfile

from musicbench.audio.decode import blocks_of, opened

CLICK_SECONDS, BEAT_HERTZ, ACCENT_HERTZ = 0.06, 1000, 2000
MUSIC_GAIN, CLICK_GAIN = 0.6, 0.4  # together they cannot clip
LARGEST_WAV = 2**32 - 2**20  # bytes


def mix_clicks(source: Path, times: np.ndarray, accented: np.ndarray, target: Path) -> None:
    """Write a 16-bit WAV with the rate and channels of `source`, one block at a time."""
    with opened(source) as music:
        rate, channels = music.samplerate, music.channels
        kind = "WAV" if 2 * music.frames * channels < LARGEST_WAV else "RF64"
        time = np.arange(round(CLICK_SECONDS * rate))[:, None] / rate
        decay = CLICK_GAIN * np.exp(-5 * time / CLICK_SECONDS)
        sounds = [decay * np.sin(2 * np.pi * hertz * time) for hertz in (BEAT_HERTZ, ACCENT_HERTZ)]
        starts, done = (times * rate).round().astype(int), 0
        with soundfile.SoundFile(target, "w", rate, channels, "PCM_16", format=kind) as mix:
            for block in blocks_of(music):
                block *= MUSIC_GAIN
                for index in range(*starts.searchsorted([done - len(time), done + len(block)])):
                    at = starts[index] - done
                    part = block[max(0, at) : at + len(time)]
                    part += sounds[int(accented[index])][max(0, -at) :][: len(part)]
                mix.write(block.clip(-1, 1))
                done += len(block)
