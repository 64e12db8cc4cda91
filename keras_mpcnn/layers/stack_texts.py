import keras
from keras import KerasTensor, ops

from keras_mpcnn.layers._types import Tensor, serializable


@serializable
class StackTexts(keras.layers.Layer):
    """Puts the first texts of a batch above the second ones, padded to one length.

    Takes ids [n, La] and [n, Lb], with 0 after the end of a text. Gives [2n, max(La, Lb)].
    """

    def call(self, ids_a: Tensor, ids_b: Tensor) -> Tensor:
        if ids_a.shape[1] is not None and ids_b.shape[1] is not None:
            length = max(ids_a.shape[1], ids_b.shape[1])  # a compiler needs it as a number
        else:
            length = ops.maximum(ops.shape(ids_a)[1], ops.shape(ids_b)[1])
        padded = [ops.pad(ids, [(0, 0), (0, length - ops.shape(ids)[1])]) for ids in (ids_a, ids_b)]
        return ops.concatenate(padded, axis=0)

    def compute_output_spec(self, ids_a: KerasTensor, ids_b: KerasTensor) -> KerasTensor:
        pairs, lengths = ids_a.shape[0], (ids_a.shape[1], ids_b.shape[1])
        shape = (pairs and 2 * pairs, None if None in lengths else max(lengths))
        return KerasTensor(shape, ids_a.dtype)
