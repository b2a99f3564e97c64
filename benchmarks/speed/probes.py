"""Probing beside X-ARES 0.1.3: python benchmarks/speed/probes.py XARES_VENV DATA ENCODER CLIPS

Both get the same WAV copies of CLIPS clips, spread over GTZAN's fault-filtered split, and two
threads. Packing them into X-ARES's archives is not timed. Add `--tasks` to time four tasks as well.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import soundfile
import torch
from timing import command, seconds
from transformers import AutoFeatureExtractor, AutoModel

import musicbench
from musicbench.audio.decode import decode
from musicbench.datamodules.gtzan import SPLIT_LISTS
from musicbench.datamodules.locate import open_dataset
from musicbench.results.record import Result

BARE_CLIPS = 8


def copy_clips(data: Path, count: int) -> list[Path]:
    gtzan, home, chosen = open_dataset("gtzan", data), Path("data/gtzan").absolute(), {}
    shutil.copytree(gtzan.home, home, ignore=shutil.ignore_patterns("genres*", "*_filtered.txt"))
    shutil.copytree(gtzan.home / "gtzan_key", home / "gtzan_key", dirs_exist_ok=True)
    for (split, (listing, _)), theirs in zip(
        SPLIT_LISTS.items(), ("train", "valid", "test"), strict=True
    ):
        entries = [each for each in gtzan.entries.values() if each.facts["split"] == split]
        size = round(len(entries) * count / 930)
        taken = [entries[index * len(entries) // size] for index in range(size)]
        chosen[theirs] = [home / each.facts["genre"] / f"{each.id}.wav" for each in taken]
        for entry, path in zip(taken, chosen[theirs], strict=True):
            path.parent.mkdir(exist_ok=True)
            soundfile.write(path, *soundfile.read(entry.files["audio"]))
        (home / listing).write_text("\n".join(path.name for path in chosen[theirs]))
    Path("clips.json").write_text(json.dumps(chosen, default=str))
    return [path for paths in chosen.values() for path in paths]


@torch.inference_mode()
def bare_forward(name: str, clips: list[Path]) -> float:
    """Timed on a few clips, one at a time, and multiplied up."""
    model, extractor = AutoModel.from_pretrained(name), AutoFeatureExtractor.from_pretrained(name)
    model = model.get_encoder() if model.config.model_type == "whisper" else model
    samples = (decode(path, 16_000) for path in clips[:BARE_CLIPS])
    inputs = [extractor(each, sampling_rate=16_000, return_tensors="pt") for each in samples]
    model(**inputs[0])
    return seconds(lambda: [model(**each) for each in inputs], repeats=1) * len(clips) / BARE_CLIPS


def main(python: Path, data: Path, encoder: str, count: int) -> None:
    clips = copy_clips(data, count)
    shutil.copy(Path(__file__).with_name("xares_peer.py"), "peer.py")
    subprocess.run([python, "peer.py"], check=True, capture_output=True)

    def theirs() -> None:
        shutil.rmtree("env/genre/checkpoints", ignore_errors=True)
        line = [python, "-m", "xares.run", "--max-jobs", "0", "peer.py", "peer.py"]
        subprocess.run(line, check=True, capture_output=True)

    options = "--data", "data", "--encoder", encoder, "--name", "probe", "--force"
    ours = command("run", "genre/gtzan", *options)
    print(
        f"{encoder}, {len(clips)} clips. Bare forward: {bare_forward(encoder, clips):.1f} s",
        flush=True,
    )
    for work in ("cold", "from cache"):
        own, peer = seconds(ours, repeats=1), seconds(theirs, repeats=1)
        print(f"{work}: {own:.1f} s, X-ARES {peer:.1f} s, {peer / own:.2f}x", flush=True)
    warm = seconds(
        lambda: musicbench.run("genre/gtzan", data="data", encoder=encoder, force=True), 2
    )
    print(f"from cache, in a running Python: {warm:.1f} s")
    [scores] = Path("env/genre/checkpoints").glob("*/mlp_score.txt")
    accuracy = Result.load(Path("results/probe/genre/gtzan")).score.value
    print(
        f"accuracy: {accuracy:.3f}, X-ARES {float(scores.read_text().split()[0]):.3f}", flush=True
    )
    if "--tasks" in sys.argv:
        shutil.rmtree("cache")
        four = (f"{task}/gtzan" for task in ("genre", "key", "tempo", "beat"))
        print(f"four tasks, cold: {seconds(command('run', *four, *options), repeats=1):.1f} s")


if __name__ == "__main__":
    venv, data = (Path(each).absolute() for each in sys.argv[1:3])
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ |= {"MUSICBENCH_CACHE": f"{scratch}/cache", "ENCODER": sys.argv[3]}
        os.environ |= {"WANDB_MODE": "disabled", "CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "2"}
        torch.set_num_threads(2)
        main(venv / "bin/python", data, sys.argv[3], int(sys.argv[4]))
