"""Models: plain `nn.Module`s that know no dataset and no Lightning.

A model is built as `Model(outputs, **settings)` and has

- `sample_rate`, and `window`, the number of samples that it hears at once;
- `forward(audio)`, from `[batch, window]` to logits `[batch, outputs]`; or, for a task that labels
  frames, to `[batch, window // hop + 1, outputs]`, where frame `i` is centred on sample `i * hop`.
  A model for both beat and tempo gives a dict of the two.

To be found by name, here or in a file of `MUSICBENCH_PLUGINS`, its class states `name`, `about` and
`tasks`, and if need be `taught_by` and `trains` (see `entries.ModelEntry`).

It may also have

- `recipe`, the settings of the training and of its tasks that suit it, where a task's name may
  hold those for that task alone;
- `inapplicable`, the settings that would do nothing for it, and are refused;
- `cpu_windows`, how many windows it should hear at once on a CPU;
- `stretches`, factors to slow its training music by. Training then calls `forward(audio, stretch)`
  with longer audio, of which the model hears a window's worth (see `frontends.Stft`);
- `whole_clips = True`, to hear a recording shorter than `window` without padding. Training then
  calls `forward(audio, lengths)`;
- `training_window`, if it trains on shorter windows than it is tested on;
- `fit(examples)`, which a clip task gives its recordings' windows and targets before training;
- a constructor argument `framewise`, which is told whether the task labels frames;
- `windows(audio, starts, key)`, which yields what `forward` is given in place of windows of audio;
- `features`, the name of values that a dataset ships, to be given those in place of audio;
- `pretrained`, the name of the weights that it starts from, and `blueprint`, JSON values with which
  its constructor rebuilds it without them;
- `window_starts(samples)`, to place its windows on a recording, if it gives one answer a window;
- `survey(batches)`, which sees all of a recording's windows and returns keywords for `forward`.
"""
