import keras
from keras import KerasTensor, ops

from keras_mpcnn.layers._types import Tensor, serializable


@serializable
class StackTexts(keras.layers.Layer):
    """Stack the first and second texts of a batch of pairs into one batch.

    The two texts of a pair share all weights, as in any Siamese network, so one pass can encode
    both. The comparison layers split the batch into its halves again.

    Call arguments:
        ids_a: The first texts' token ids, `(pairs, length_a)`, padded at the end with 0.
        ids_b: The second texts' token ids, `(pairs, length_b)`.

    Returns:
        Ids of shape `(2 * pairs, max(length_a, length_b))`: all first texts, then all second texts.

    Example:
        >>> ids = layers.StackTexts()(np.array([[1, 2, 3]]), np.array([[4, 5]]))
        >>> keras.ops.convert_to_numpy(ids).tolist()
        [[1, 2, 3], [4, 5, 0]]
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
