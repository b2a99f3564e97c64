"""The `tempocnn` side of `tempo_cnn.py`. It runs in that package's own environment.

It answers each line of standard input with a line of JSON, so that the two sides can take turns.
"""

import json
import sys
import time

import numpy as np
import tensorflow as tf

threads, windows = map(int, sys.argv[1:])
tf.config.threading.set_intra_op_parallelism_threads(threads)
tf.config.threading.set_inter_op_parallelism_threads(threads)

from tempocnn.classifier import TempoClassifier  # noqa: E402
from tempocnn.feature import read_features  # noqa: E402

classifier, trainee = TempoClassifier("ismir2018"), TempoClassifier("ismir2018").model
trainee.compile("adam", "sparse_categorical_crossentropy")
mel = np.random.default_rng(0).random((windows, 40, 256, 1), dtype=np.float32)
WORK = {
    "inference": lambda: classifier.estimate(mel).shape,
    "inference, bare Keras": lambda: classifier.model.predict_on_batch(mel).shape,
    "training step": lambda: float(trainee.train_on_batch(mel, np.arange(windows))),
    "tempi": lambda *files: [classifier.estimate_tempo(read_features(each)) for each in files],
}

answers, sys.stdout = sys.stdout, sys.stderr  # Keras prints progress bars
for line in sys.stdin:
    name, *arguments = json.loads(line)
    started = time.perf_counter()
    answer = WORK[name](*arguments)
    print(json.dumps([time.perf_counter() - started, answer]), file=answers, flush=True)
