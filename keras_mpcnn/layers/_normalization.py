"""The two normalizations that the transformer's layers share."""

from keras import ops

from keras_mpcnn.layers._types import Tensor


def layer_norm(values: Tensor, gamma: Tensor, beta: Tensor, epsilon: float) -> Tensor:
    centred = values - ops.mean(values, axis=-1, keepdims=True)
    variance = ops.mean(ops.square(centred), axis=-1, keepdims=True)
    return centred * ops.rsqrt(variance + epsilon) * gamma + beta


def lengths_of(vectors: Tensor) -> Tensor:
    """The Euclidean length along the last axis, which is kept. Its gradient is finite at zero."""
    return ops.sqrt(ops.sum(ops.square(vectors), axis=-1, keepdims=True) + 1e-12)
