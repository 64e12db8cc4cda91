from typing import Any

import keras
from keras import ops

from keras_mpcnn.layers._pairs import halves
from keras_mpcnn.layers._types import Shape, Tensor, pairs_in, serializable
from keras_mpcnn.layers.match_rules import judged_by_spelling


@serializable
class CosineAsProbabilities(keras.layers.Layer):
    """The output of an untrained model: probabilities of -1 and 1 whose expectation is the cosine.

    Where a text is mostly unknown to the model, the share of spelling stands in for the cosine.

    Takes embeddings [N, d] of length 1, and any `totals` of `Spelling`. Gives [n, 2].
    """

    def call(self, embeddings: Tensor, totals: Tensor = None) -> Tensor:
        u, v = halves(embeddings)
        cosine = ops.sum(u * v, axis=1, keepdims=True)
        if totals is not None:
            is_unknown, overlap = judged_by_spelling(totals)
            cosine += is_unknown * (overlap - cosine)
        share = ops.clip((cosine + 1) * 0.5, 0, 1)
        return ops.concatenate([1 - share, share], axis=1)

    def compute_output_shape(self, embeddings_shape: Shape, totals_shape: Any = None) -> Shape:
        return (pairs_in(embeddings_shape), 2)
