"""Letting the layers that take `tokens` take a plain sequence of vectors too."""

from collections.abc import Mapping
from typing import Any, ClassVar, cast

import keras
from keras import KerasTensor, ops

from keras_mpcnn.layers._normalization import lengths_of
from keras_mpcnn.layers._pairs import placed
from keras_mpcnn.layers._types import TRAITS, Shape, Tensor, Tokens, serializable


class TokenLayer(keras.layers.Layer):
    """A layer whose first argument is `tokens`, or vectors [N, L, d] with any mask of padding."""

    needs_ids: ClassVar[bool] = True  # then only the vectors of our own embeddings will do

    def __call__(self, tokens: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(tokens, Mapping):
            tokens = getattr(tokens, "tokens", None) or self._as_tokens(tokens)
        return super().__call__(tokens, *args, **kwargs)

    def _as_tokens(self, vectors: Tensor) -> Tokens:
        if len(getattr(vectors, "shape", ())) != 3 or self.needs_ids:
            takes = "" if self.needs_ids else ", or vectors of shape (texts, length, dimensions)"
            raise TypeError(
                f"{type(self).__name__} takes the output of TokenEmbedding or of the embedding "
                f"that Matcher(build=...) passes{takes}."
            )
        return SequenceTokens()(vectors)


@serializable
class SequenceTokens(keras.layers.Layer):
    """Vectors [N, L, d] as `tokens` that all differ. Any mask must be of padding at the end."""

    def call(self, vectors: Tensor, mask: Tensor = None) -> Tokens:
        ids = ops.cast(ops.ones_like(vectors[:, :, 0]) if mask is None else mask, "int32")
        present = ops.pad(ops.reshape(ops.cast(ids, vectors.dtype), (-1, 1)), [(1, 0), (0, 0)])
        table = ops.pad(ops.reshape(vectors, (-1, vectors.shape[2])), [(1, 0), (0, 0)]) * present
        numbers = ops.arange(1, ops.shape(table)[0], dtype="int32")
        slots, norms = ops.reshape(numbers, ops.shape(ids)) * ids, lengths_of(table)
        tokens = {"vectors": table, "norms": norms, "directions": table / norms}
        tokens |= {"ids": slots, "slots": slots, "lengths": ops.sum(ids, axis=1)[:, None, None]}
        return cast(Tokens, tokens | dict.fromkeys(TRAITS, present))

    def compute_mask(self, inputs: Any, previous_mask: Any) -> None:
        """The padding is now in the tokens."""

    def compute_output_spec(self, vectors: KerasTensor, mask: Any = None) -> dict[str, KerasTensor]:
        texts, length, dimensions = vectors.shape
        sizes = dict.fromkeys(("norms", *TRAITS), 1)
        sizes |= dict.fromkeys(("vectors", "directions"), dimensions)
        table = {name: KerasTensor((None, size), vectors.dtype) for name, size in sizes.items()}
        places = {"ids": (texts, length), "slots": (texts, length), "lengths": (texts, 1, 1)}
        return table | {name: KerasTensor(shape, "int32") for name, shape in places.items()}


@serializable
class TokenVectors(keras.layers.Layer):
    """The other way: `tokens` as vectors [N, L, d] with a mask, as a stock `Embedding` gives."""

    def call(self, tokens: Tokens) -> Tensor:
        return placed(tokens, tokens["vectors"])

    def compute_mask(self, tokens: Tokens, previous_mask: Any = None) -> Tensor:
        return ops.not_equal(tokens["ids"], 0)

    def compute_output_shape(self, tokens_shape: dict[str, Shape]) -> Shape:
        return (*tokens_shape["ids"], tokens_shape["vectors"][1])
