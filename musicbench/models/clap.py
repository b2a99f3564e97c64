"""Any CLAP model of transformers, as it comes. It embeds both audio and text."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from transformers import AutoTokenizer, ClapFeatureExtractor, ClapModel

from musicbench.models.borrowed import Borrowed
from musicbench.models.hub import from_hub, loading

TEXTS_AT_ONCE = 64


class Clap(nn.Module):
    name = "clap"
    about = "Any CLAP model of transformers, without training"
    tasks = ("zero-shot",)
    taught_by = "musicbench.tasks.zero_shot:ZeroShot"
    trains = False
    whole_clips = True
    cpu_windows = 4
    recipe = {"prompt": "This audio is a {} song."}  # that of LAION's own test on GTZAN

    def __init__(self, outputs: int, pretrained: str = "laion/larger_clap_music") -> None:
        super().__init__()
        self.pretrained, self.clap = pretrained, Borrowed(from_hub(ClapModel, pretrained))
        with loading(pretrained) as place:
            self.extractor = ClapFeatureExtractor.from_pretrained(place)
            self.tokenizer = AutoTokenizer.from_pretrained(place, trust_remote_code=False)
        # It would crop anything longer at random, so a recording is heard in windows of this size.
        self.sample_rate, self.window = self.extractor.sampling_rate, self.extractor.nb_max_samples

    def forward(self, audio: Tensor) -> Tensor:
        # One by one: in a batch, the extractor marks one clip at random as a long one.
        clips = [
            self.extractor(clip, sampling_rate=self.sample_rate, return_tensors="pt")
            for clip in audio.cpu().numpy()
        ]
        inputs = {name: torch.cat([each[name] for each in clips]) for name in clips[0]}
        inputs = {name: value.to(audio.device) for name, value in inputs.items()}
        inputs["input_features"] = inputs["input_features"].float()
        return self.clap.on(audio.device).get_audio_features(**inputs).pooler_output

    @torch.no_grad()
    def embed_text(self, texts: Sequence[str]) -> Tensor:
        clap, parts = self.clap.on(torch.device("cpu")), []
        for first in range(0, len(texts), TEXTS_AT_ONCE):
            batch = list(texts[first : first + TEXTS_AT_ONCE])
            tokens = self.tokenizer(batch, padding=True, truncation=True, return_tensors="pt")
            parts.append(clap.get_text_features(**tokens).pooler_output)
        return torch.cat(parts)
