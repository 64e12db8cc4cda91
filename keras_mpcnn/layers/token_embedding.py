from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import keras
from keras import KerasTensor, ops

from keras_mpcnn.layers._backend import distinct, gather
from keras_mpcnn.layers._types import Shape, Tensor, Tokens, serializable

_TRAITS = {
    "rarity": "ones",
    "idf": "ones",
    "inverse_count": "ones",
    "is_digit": "zeros",
    "is_stop_word": "zeros",
}


@serializable
class TokenEmbedding(keras.layers.Layer):
    """Look up each token's vector, and its statistics in the training data, such as its idf.

    The table of vectors is the weight `vectors`.

    Args:
        vocabulary_size: The number of token ids, counting the 0 that pads.
        dimensions: The size of a word vector.
        train_vectors: Whether the vectors learn. By default they are frozen.

    Call arguments:
        ids: Token ids of shape `(2 * pairs, length)`, with 0 after the end of a text.

    Returns:
        The dict of tensors that the other layers take as `tokens`. Its `vectors` has one row for
        each distinct token, and its `slots`, of the shape of `ids`, gives each position's row.

    Example:
        >>> ids = np.array([[1, 2, 3], [1, 4, 0]])  # one pair: the first text, then the second
        >>> tokens = layers.TokenEmbedding(vocabulary_size=10, dimensions=8)(ids)
        >>> tuple(tokens["slots"].shape), tokens["vectors"].shape[1]
        ((2, 3), 8)
    """

    def __init__(
        self, vocabulary_size: int, dimensions: int, train_vectors: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size
        self.dimensions = dimensions
        self.train_vectors = train_vectors
        self._keeps_whole_table = False

    def build(self, ids_shape: Shape) -> None:
        self.vectors = self.add_weight(
            name="vectors",
            shape=(self.vocabulary_size, self.dimensions),
            initializer="uniform",
            trainable=self.train_vectors,
        )
        self.traits = {
            name: self.add_weight(
                name=name, shape=(self.vocabulary_size,), initializer=start, trainable=False
            )
            for name, start in _TRAITS.items()
        }

    def call(self, ids: Tensor) -> Tokens:
        ids = ops.cast(ids, "int32")
        rows = {name: ops.expand_dims(table, 1) for name, table in self.traits.items()}
        rows["vectors"] = ops.convert_to_tensor(self.vectors)
        if self._keeps_whole_table:
            slots = ids
            present = ops.cast(ops.arange(self.vocabulary_size)[:, None] > 0, self.compute_dtype)
        else:
            # The padding goes first, so that slot 0 pads as id 0 does.
            distinct_ids, slots = distinct(ops.pad(ops.reshape(ids, (-1,)), [(1, 0)]))
            slots = ops.reshape(slots[1:], ops.shape(ids))
            present = ops.cast(ops.expand_dims(distinct_ids, 1) > 0, self.compute_dtype)
            rows = {name: gather(table, distinct_ids) * present for name, table in rows.items()}

        norms = ops.sqrt(ops.sum(ops.square(rows["vectors"]), axis=1, keepdims=True) + 1e-12)
        rows |= {"present": present, "norms": norms, "directions": rows["vectors"] / norms}
        lengths = ops.reshape(ops.sum(ops.minimum(ids, 1), axis=1), (-1, 1, 1))
        return cast(Tokens, rows | {"ids": ids, "slots": slots, "lengths": lengths})

    @contextmanager
    def whole_table(self) -> Iterator[None]:
        """In graphs traced within, the table is the whole vocabulary and not the batch's tokens.

        All that is computed on it is then constant, and a runtime does it once, as it loads. The
        caller sees to it that row 0 of each weight is zero.
        """
        self._keeps_whole_table = True
        try:
            yield
        finally:
            self._keeps_whole_table = False

    def compute_output_spec(self, ids: KerasTensor) -> dict[str, KerasTensor]:
        widths = dict.fromkeys(("present", "norms", *_TRAITS), 1)
        widths |= dict.fromkeys(("vectors", "directions"), self.dimensions)
        table = {
            name: KerasTensor((None, size), self.compute_dtype) for name, size in widths.items()
        }
        places = {"ids": ids.shape, "slots": ids.shape, "lengths": (ids.shape[0], 1, 1)}
        return table | {name: KerasTensor(shape, "int32") for name, shape in places.items()}

    def get_config(self) -> dict[str, Any]:
        names = ("vocabulary_size", "dimensions", "train_vectors")
        return super().get_config() | {name: getattr(self, name) for name in names}
