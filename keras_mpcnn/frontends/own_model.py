"""Our word vectors, followed by a user's own Keras model in place of MP-CNN."""

from typing import Any

import numpy as np

from keras_mpcnn.errors import InputError
from keras_mpcnn.frontends.front_end import Embedding, Tensor, Tokens
from keras_mpcnn.frontends.word_vectors import WordVectors
from keras_mpcnn.store.weights import Layer

# These are layers of our own model, or promises about it.
OPTIONS = dict.fromkeys(("spelling", "fitted_cosine", "symmetric", "calibrate"), False)
_TOLERANCE = 1e-5


class OwnModel(WordVectors):
    weakness = (
        "Its layers are its author's own. Its folder holds their weights, and not their code."
    )
    stronger_preset = None

    def better_preset(self) -> None:
        return None

    def own_probabilities(self, words: Tokens, embedding: Embedding, totals: Tensor) -> Tensor:
        import keras

        from keras_mpcnn.layers import own_model

        name, classes = self.trained.own_model, len(self.trained.task.labels)
        if not self.trained.build:
            raise InputError(
                f"This model's layers come from the function {name}, which a model folder does not "
                "hold. It scores, links and serves without that.\nTo export it or train it "
                f"further, open it with Matcher.load(path, build={name})."
            )
        table: Any = embedding
        model = self.trained.build(own_model.WordEmbedding(table), classes)
        if fault := _fault_of(model, classes, len(self.trained.tokenizer.pieces)):
            raise InputError(f"The model that {name} builds {fault}")
        unknown = self.trained.tokenizer.first_unknown
        logits = own_model.OwnModel(model, classes, unknown, name=Layer.OWN.value)(words)
        logits = keras.layers.Identity(name="logits")(logits)
        return keras.layers.Activation("softmax", name="probabilities")(logits)


def _fault_of(model: Any, classes: int, tokens: int) -> str | None:
    """Try the model on a pair of texts, and then on the same with more padding."""
    import keras

    if not isinstance(model, keras.Model):
        return f"is a {type(model).__name__}.\nReturn a keras.Model."
    pair = np.array([[1, 1, 1], [2, 3, 0]], np.int32).clip(0, tokens)
    try:
        tight, padded = (
            np.asarray(model(np.split(np.pad(pair, [(0, 0), (0, more)]), 2))) for more in (0, 9)
        )
    except Exception as error:  # it may be any of Keras's or TensorFlow's
        cause = next(filter(None, str(error).strip().splitlines()), type(error).__name__)
        return (
            f"fails on two texts of 3 tokens ({cause}).\n"
            'Give it two inputs, each keras.Input((None,), dtype="int32").'
        )
    if tight.shape != (1, classes) or tight.min() < 0 or not np.isclose(tight.sum(), 1, atol=1e-2):
        return (
            f"does not give {classes} probabilities for a pair.\n"
            'End it with Dense(classes, activation="softmax").'
        )
    if not np.allclose(tight, padded, atol=_TOLERANCE):
        return (
            "reads the padding after a text, so a pair's score would depend on its batch.\n"
            "Use layers that honour a mask, such as ours, LSTM or GlobalAveragePooling1D. "
            "Conv1D and GlobalMaxPooling1D don't."
        )
    return None
