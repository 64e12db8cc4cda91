"""A Keras model as a `Scorer`."""

from collections.abc import Sequence
from typing import Self

import keras
import numpy as np
import tensorflow as tf

from keras_mpcnn.errors import InputError
from keras_mpcnn.modeling.network import named_weights, restore_model
from keras_mpcnn.runtime.batching import in_batches_of_ids
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks import Task
from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.text.tokenizer import Tokenizer

IDS = tf.TensorSpec((None, None), tf.int32)


class KerasScorer(Scorer):
    def __init__(self, model: keras.Model, task: Task, tokenizer: Tokenizer) -> None:
        if keras.backend.backend() != "tensorflow":
            raise InputError(
                f"Keras is running on {keras.backend.backend()}, and training and export need "
                "TensorFlow.\nSet KERAS_BACKEND=tensorflow before Python starts."
            )
        self.model = model
        self.task = task
        self.tokenizer = tokenizer
        # One graph for all shapes, where Model.predict would trace several.
        self._graph = tf.function(lambda a, b: model([a, b]), [IDS, IDS], autograph=False)

    @classmethod
    def restore(cls, trained: TrainedModel) -> Self:
        model = restore_model(trained.config.model, trained.weights, len(trained.task.labels))
        return cls(model, trained.task, trained.tokenizer)

    def weights(self) -> dict[str, np.ndarray]:
        return {name: variable.numpy() for name, variable in named_weights(self.model).items()}

    def probabilities(self, text_a: Sequence[str], text_b: Sequence[str]) -> np.ndarray:
        a, b = (EncodedTexts.of(texts, self.tokenizer) for texts in (text_a, text_b))
        return self.probabilities_of_ids(a, b)

    def probabilities_of_ids(self, a: EncodedTexts, b: EncodedTexts) -> np.ndarray:
        return in_batches_of_ids(self._graph, a, b, len(self.task.labels))
