"""The outputs that every exported graph has."""

import keras
import tensorflow as tf

from keras_mpcnn.tasks import Task


def from_stacked_ids(model: keras.Model) -> keras.Model:
    """The model from ids [2n, length], as a tokenizer gives them for both texts in one call."""
    return keras.Model(model.get_layer("stack").output, model.outputs[0])


def named_outputs(probabilities: tf.Tensor, task: Task) -> dict[str, tf.Tensor]:
    if task.score_weights is None:
        score = tf.reduce_max(probabilities, axis=1)
    else:
        score = tf.reduce_sum(probabilities * task.score_weights.astype("float32"), axis=1)
    return {"score": score, "probabilities": probabilities}
