"""Trains on two logical devices and on one, and prints the dev scores of each. A test runs this."""

import json
import sys

import tensorflow as tf

from keras_mpcnn import Matcher
from tests.support import SMALL, graded_pairs, ranked_pairs

cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
options = SMALL | {"epochs": 2, "dropout": 0, "feature_dropout": 0, "learning_rate": 0.003}
# Each epoch has a step of one row, or of one group, which leaves a device with nothing.
CASES = [
    (graded_pairs(97), graded_pairs(20, 1), "lite", {"widths": (2,), "hidden_units": 12_000}),
    (ranked_pairs(11), ranked_pairs(5, 1), "default", {}),
]
strategies = tf.distribute.get_strategy(), tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
results = []
for train, dev, preset, own in CASES:
    scores = []
    for strategy in strategies:
        with strategy.scope():
            matcher = Matcher(preset, sys.argv[1], **options | own).fit(train, dev)
        scores.append(matcher.predict([row[:2] for row in dev]).tolist())
    results.append(scores)
print(json.dumps(results))
