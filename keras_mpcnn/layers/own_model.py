from typing import Any, Self

import keras
from keras import ops

from keras_mpcnn.layers._pairs import halves
from keras_mpcnn.layers._token_layer import TokenVectors
from keras_mpcnn.layers._types import Shape, Tensor, Tokens, pairs_in, serializable
from keras_mpcnn.layers.token_embedding import TokenEmbedding


class WordEmbedding(keras.layers.Layer):
    """The `embedding` of `Matcher(build=...)`, which serves both stock layers and ours.

    It gives masked vectors [N, L, d], as `Embedding(mask_zero=True)` does. They carry their
    `tokens` along, for our layers to find.
    """

    def __init__(self, table: TokenEmbedding) -> None:
        super().__init__(name="word_embedding")
        self.input_dim, self.output_dim = table.vocabulary_size, table.dimensions
        self.table = SharedTable(table)
        self.built = True

    def __call__(self, ids: Tensor) -> Tensor:
        """Only the two layers within join a graph, so that a saved model has no more than those."""
        vectors = TokenVectors()(tokens := self.table(ids))
        vectors.tokens = tokens
        return vectors


@serializable
class SharedTable(keras.layers.Layer):
    """Calls a `TokenEmbedding` that belongs to another graph.

    Keras can't load a layer that is a node both of a model and of a model within it.
    """

    def __init__(self, table: TokenEmbedding, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.table = table
        self.built = True

    def call(self, ids: Tensor) -> Tokens:
        return self.table(ids)

    def compute_output_spec(self, ids: keras.KerasTensor) -> dict[str, keras.KerasTensor]:
        return self.table.compute_output_spec(ids)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"table": keras.saving.serialize_keras_object(self.table)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config | {"table": keras.saving.deserialize_keras_object(config["table"])})


@serializable
class OwnModel(keras.layers.Layer):
    """A user's model from `[ids_a, ids_b]` to probabilities.

    Takes the `tokens` of the stacked texts. Gives logits [n, classes]. An empty text is passed as
    the token `unknown_id`, since a stock layer's mean over no tokens is NaN.
    """

    def __init__(self, model: keras.Model, classes: int, unknown_id: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.model = model
        self.classes = classes
        self.unknown_id = unknown_id
        self.built = True

    def call(self, tokens: Tokens, training: bool = False) -> Tensor:
        first, others = tokens["ids"][:, :1], tokens["ids"][:, 1:]
        first = first + (1 - ops.minimum(first, 1)) * self.unknown_id
        probabilities = self.model(halves(ops.concatenate([first, others], 1)), training=training)
        return ops.log(ops.maximum(ops.cast(probabilities, "float32"), 1e-30))

    def compute_output_shape(self, tokens_shape: dict[str, Shape]) -> Shape:
        return (pairs_in(tokens_shape["ids"]), self.classes)

    def get_config(self) -> dict[str, Any]:
        model = keras.saving.serialize_keras_object(self.model)
        own = {"model": model, "classes": self.classes, "unknown_id": self.unknown_id}
        return super().get_config() | own

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config | {"model": keras.saving.deserialize_keras_object(config["model"])})
