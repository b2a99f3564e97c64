"""The X-ARES side of probes.py, which copies it into a working folder as encoder and as task.

Run as a script in X-ARES's environment, it packs the clips of `clips.json`.
"""

import json
import os
from pathlib import Path

import torch
from transformers import AutoFeatureExtractor, AutoModel
from xares.audiowebdataset import write_audio_tar
from xares.task import TaskConfig

GENRES = "blues classical country disco hiphop jazz metal pop reggae rock".split()


class StockEncoder(torch.nn.Module):
    sampling_rate, hop_size_in_ms = 16_000, 20

    def __init__(self):
        super().__init__()
        model = AutoModel.from_pretrained(name := os.environ["ENCODER"]).eval()
        self.model = model.get_encoder() if model.config.model_type == "whisper" else model
        self.extractor, self.output_dim = (
            AutoFeatureExtractor.from_pretrained(name),
            model.config.hidden_size,
        )

    def forward(self, audio):
        inputs = self.extractor(list(audio.numpy()), sampling_rate=16_000, return_tensors="pt")
        return self.model(**inputs).last_hidden_state[:, : audio.shape[1] // 320]


def genre_config(encoder):
    return TaskConfig(
        name="genre",
        encoder=encoder,
        label_processor=lambda label: GENRES.index(label["genre"]),
        output_dim=len(GENRES),
        eval_weight=1,
        do_knn=False,
    )


if __name__ == "__main__":
    Path("env/genre").mkdir(parents=True)
    for split, paths in json.loads(Path("clips.json").read_text()).items():
        labels = [{"genre": Path(path).parent.name} for path in paths]
        write_audio_tar(paths, labels, f"env/genre/{split}_0000000.tar", num_shards=1)
    Path("env/genre/.audio_tar_ready").touch()
