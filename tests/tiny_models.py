"""Tiny, randomly initialised models of transformers, saved as a user's folder would be."""

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers


def wav2vec2(folder, seed=0):
    torch.manual_seed(seed)
    config = transformers.Wav2Vec2Config(
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        conv_dim=[16] * 7,
        num_conv_pos_embeddings=16,
    )
    transformers.Wav2Vec2Model(config).save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    return str(folder)


def clap(folder, seed=0):
    torch.manual_seed(seed)
    letters = ["<s>", "<pad>", "</s>", *"abcdefghijklmnopqrstuvwxyzT."]
    tokenizer = Tokenizer(models.BPE({letter: i for i, letter in enumerate(letters)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    wrapped = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>")
    wrapped.save_pretrained(folder)
    text = {"vocab_size": len(letters), "hidden_size": 16, "intermediate_size": 16}
    text |= {"num_hidden_layers": 1, "num_attention_heads": 2, "initializer_factor": 20.0}
    audio = {"patch_embeds_hidden_size": 4, "hidden_size": 32, "depths": [1] * 4}
    audio |= {"num_attention_heads": [1] * 4}
    config = transformers.ClapConfig(text_config=text, audio_config=audio, projection_dim=8)
    transformers.ClapModel(config).save_pretrained(folder)
    transformers.ClapFeatureExtractor(truncation="rand_trunc").save_pretrained(folder)
    return str(folder)


def whisper(folder):
    torch.manual_seed(0)
    sizes = {"d_model": 8, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8, "vocab_size": 4}
    sizes |= {
        f"{side}_{part}": 1
        for side in ("encoder", "decoder")
        for part in ("layers", "attention_heads")
    }
    tokens = dict.fromkeys(
        ("pad_token_id", "bos_token_id", "eos_token_id", "decoder_start_token_id"), 0
    )
    transformers.WhisperModel(transformers.WhisperConfig(**sizes, **tokens)).save_pretrained(folder)
    transformers.WhisperFeatureExtractor().save_pretrained(folder)
    return str(folder)


def ast(folder):
    torch.manual_seed(0)
    config = transformers.ASTConfig(
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=8,
        max_length=256,
    )
    transformers.ASTModel(config).save_pretrained(folder)
    transformers.ASTFeatureExtractor(max_length=256).save_pretrained(folder)
    return str(folder)


def hubert(folder):
    torch.manual_seed(0)
    sizes = {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "intermediate_size": 8,
    }
    config = transformers.HubertConfig(**sizes, conv_dim=[8] * 7, num_conv_pos_embeddings=4)
    transformers.HubertModel(config).save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor(sampling_rate=24_000).save_pretrained(folder)
    return str(folder)


MEL_ENCODER = """
import torch, torchaudio

calls = []

class MelEncoder(torch.nn.Module):
    sample_rate = 16_000

    def __init__(self):
        super().__init__()
        self.mel = torchaudio.transforms.MelSpectrogram(n_fft=1024, hop_length=320, n_mels=48)
        self.gain = torch.nn.Parameter(torch.ones(()))

    def forward(self, audio):
        calls.append(audio.shape)
        bands = self.gain * (self.mel(audio) + 1e-4).log().mT
        return [torch.zeros_like(bands), bands, bands.diff(dim=1, prepend=bands[:, :1]).relu()]
"""
