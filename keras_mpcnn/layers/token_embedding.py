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
    """Looks up each token's vector, and what the training data says of it.

    Takes ids [N, L], with 0 after the end of a text. Gives the dict of tensors that the other
    layers take as `tokens`. Its `vectors` are [N, L, dimensions], and `present` [N, L] is the mask.

    The table is the weight `vectors`. It learns only with `train_vectors`.
    """

    def __init__(
        self, vocabulary_size: int, dimensions: int, train_vectors: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size
        self.dimensions = dimensions
        self.train_vectors = train_vectors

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
        # The padding goes first, so that slot 0 pads as id 0 does.
        flat = ops.pad(ops.reshape(ids, (-1,)), [(1, 0)])
        distinct_ids, slots = distinct(flat)
        slots = ops.reshape(slots[1:], ops.shape(ids))
        is_token = ops.cast(ops.expand_dims(distinct_ids, 1) > 0, self.compute_dtype)
        vectors = gather(self.vectors, distinct_ids) * is_token
        norms = ops.sqrt(ops.sum(vectors * vectors, axis=1, keepdims=True) + 1e-12)
        present = ids > 0
        tokens = {
            "ids": ids,
            "present": ops.cast(present, self.compute_dtype),
            "lengths": ops.reshape(ops.sum(ops.cast(present, "int32"), axis=1), (-1, 1, 1)),
            "vectors": gather(vectors, slots),
            "directions": gather(vectors / norms, slots),
            "norms": gather(ops.reshape(norms, (-1,)), slots),
            "distinct": vectors,
            "slots": slots,
        }
        return cast(Tokens, tokens | {name: gather(self.traits[name], ids) for name in _TRAITS})

    def compute_output_spec(self, ids: KerasTensor) -> dict[str, KerasTensor]:
        floats = dict.fromkeys(("present", "norms", *_TRAITS), ids.shape)
        floats |= dict.fromkeys(("vectors", "directions"), (*ids.shape, self.dimensions))
        floats["distinct"] = (None, self.dimensions)
        integers = {"ids": ids.shape, "slots": ids.shape, "lengths": (ids.shape[0], 1, 1)}
        return {name: KerasTensor(shape, self.compute_dtype) for name, shape in floats.items()} | {
            name: KerasTensor(shape, "int32") for name, shape in integers.items()
        }

    def get_config(self) -> dict[str, Any]:
        names = ("vocabulary_size", "dimensions", "train_vectors")
        return super().get_config() | {name: getattr(self, name) for name in names}
