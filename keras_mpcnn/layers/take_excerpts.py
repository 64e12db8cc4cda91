from typing import Any

import keras
from keras import KerasTensor, ops

from keras_mpcnn.layers._backend import argmax, gather, id_arrays
from keras_mpcnn.layers._types import Shape, Tensor, serializable
from keras_mpcnn.text.excerpts import excerpter_for


@serializable
class TakeExcerpts(keras.layers.Layer):
    """Cuts long candidates into windows or, with no `window`, leaves out a pair's boilerplate.

    `text/excerpts.py` has the rules. The weight `marks` tells where sentences start.

    Takes `ids_a` and `ids_b`, each [n, length]. Gives the same for m excerpts, and [n, K] that
    lists each pair's rows among those.
    """

    def __init__(self, vocabulary_size: int, window: int, max_tokens: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size
        self.window = window
        self.max_tokens = max_tokens

    def build(self, ids_a_shape: Shape, ids_b_shape: Shape) -> None:
        shape = (3, self.vocabulary_size)
        self.marks = self.add_weight(shape, "zeros", trainable=False, name="marks")

    def call(self, ids_a: Tensor, ids_b: Tensor) -> tuple[Tensor, ...]:
        integers = (ops.cast(values, "int32") for values in (self.marks, ids_a, ids_b))
        return excerpter_for(self.window, self.max_tokens).of_ids(id_arrays, *integers)

    def compute_output_spec(self, ids_a: KerasTensor, ids_b: KerasTensor) -> tuple[Tensor, ...]:
        return tuple(KerasTensor((None, None), "int32") for _ in range(3))

    def get_config(self) -> dict[str, Any]:
        names = ("vocabulary_size", "window", "max_tokens")
        return super().get_config() | {name: getattr(self, name) for name in names}


@serializable
class BestWindow(keras.layers.Layer):
    """Gives each pair the probabilities of its window that is likeliest to be relevant.

    Takes probabilities [m, classes], and the rows [n, K] of `TakeExcerpts`. Gives [n, classes].
    """

    def call(self, probabilities: Tensor, rows: Tensor) -> Tensor:
        best = argmax(gather(probabilities[:, -1], rows), axis=1)
        firsts = ops.arange(ops.shape(rows)[0], dtype="int32") * ops.shape(rows)[1]
        return gather(probabilities, gather(ops.reshape(rows, (-1,)), firsts + best))

    def compute_output_shape(self, probabilities_shape: Shape, rows_shape: Shape) -> Shape:
        return (rows_shape[0], probabilities_shape[1])
