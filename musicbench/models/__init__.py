"""Models: plain `nn.Module`s that know no dataset and no Lightning.

A model is built as `Model(outputs, **settings)` and has

- `sample_rate`, and `window`, the number of samples that it hears at once;
- `forward(audio)`, from `[batch, window]` to logits `[batch, outputs]`; or, for a task that labels
  frames, to `[batch, window // hop + 1, outputs]`, where frame `i` is centred on sample `i * hop`;
- optionally `recipe`, the training settings that suit it.
"""
