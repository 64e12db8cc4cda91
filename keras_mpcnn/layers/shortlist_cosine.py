from typing import Any

import keras
from keras import ops

from keras_mpcnn.layers._backend import gather
from keras_mpcnn.layers._pairs import compare, halves, placed
from keras_mpcnn.layers._types import Shape, Tensor, Tokens, pairs_in, serializable


@serializable
class WordCosine(keras.layers.Layer):
    """The cosine that a shortlist is chosen by: of the texts' rarity-weighted sums of vectors.

    With `fitted_rows`, some tokens have a vector that was fitted for search. The weight `rows` then
    gives each id's row in the weight `vectors`, or 0 for a token that keeps its usual vector.

    Takes `tokens`. Gives [n, 1].
    """

    def __init__(self, vocabulary_size: int, fitted_rows: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size
        self.fitted_rows = fitted_rows

    def build(self, tokens_shape: Any) -> None:
        if not self.fitted_rows:
            return
        shape = (self.fitted_rows, tokens_shape["vectors"][1])
        self.rows = self.add_weight((self.vocabulary_size,), "zeros", trainable=False, name="rows")
        self.vectors = self.add_weight(shape, "zeros", trainable=False, name="vectors")

    def call(self, tokens: Tokens) -> Tensor:
        vectors = placed(tokens, tokens["vectors"])
        if self.fitted_rows:
            rows = gather(ops.convert_to_tensor(self.rows), tokens["ids"])
            fitted = gather(ops.convert_to_tensor(self.vectors), ops.cast(rows, "int32"))
            vectors = fitted + ops.expand_dims(1 - ops.minimum(rows, 1), 2) * vectors
        rarity = ops.transpose(placed(tokens, tokens["rarity"]), (0, 2, 1))
        return _cosine((rarity @ vectors)[:, 0])

    def compute_output_shape(self, tokens_shape: Any) -> Shape:
        return (pairs_in(tokens_shape["ids"]), 1)

    def get_config(self) -> dict[str, Any]:
        names = ("vocabulary_size", "fitted_rows")
        return super().get_config() | {name: getattr(self, name) for name in names}


@serializable
class EmbeddingCosine(keras.layers.Layer):
    """The same for a transformer: the cosine of its embeddings, after any fitted `projection`.

    Takes embeddings [N, d]. Gives [n, 1].
    """

    def __init__(self, is_fitted: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.is_fitted = is_fitted

    def build(self, embeddings_shape: Shape) -> None:
        if self.is_fitted:
            shape = (embeddings_shape[1],) * 2
            self.projection = self.add_weight(shape, "zeros", trainable=False, name="projection")

    def call(self, embeddings: Tensor) -> Tensor:
        return _cosine(embeddings @ self.projection if self.is_fitted else embeddings)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"is_fitted": self.is_fitted}

    def compute_output_shape(self, embeddings_shape: Shape) -> Shape:
        return (pairs_in(embeddings_shape), 1)


def _cosine(stacked: Tensor) -> Tensor:
    u, v = halves(stacked)
    return compare(u, v, ["cosine"], axis=1)[0]
