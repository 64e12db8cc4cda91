"""The outputs that every exported graph has."""

import tensorflow as tf

from keras_mpcnn.tasks import Task


def named_outputs(probabilities: tf.Tensor, task: Task) -> dict[str, tf.Tensor]:
    if task.score_weights is None:
        score = tf.reduce_max(probabilities, axis=1)
    else:
        score = tf.reduce_sum(probabilities * task.score_weights.astype("float32"), axis=1)
    return {"score": score, "probabilities": probabilities}
