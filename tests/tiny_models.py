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
