from typing import Any

import keras
from keras import ops

from keras_mpcnn.layers._backend import fused
from keras_mpcnn.layers._convolution import Convolution, sequence_of, sequence_shape
from keras_mpcnn.layers._types import Shape, Tensor, Tokens, serializable
from keras_mpcnn.layers._winners import winning_windows

# A pooled view, or the winning windows with the kernel and the bias that are yet to be applied.
_Bank = Tensor | tuple[list[Tensor], Tensor, Tensor]


@serializable
class PerDimensionConvolution(Convolution):
    """A depthwise 1D convolution, pooled over the text: MP-CNN's per-dimension filters.

    Each dimension of the word vectors has its own filters, which see only that dimension. Below,
    `depth` is the number of `channels` plus the vectors' dimensions.

    Each pooling and width has a bank of filters with a name such as `max_3`. A bank's weights are
    a `kernel` `(width, depth, filters)` and a `bias` `(depth, filters)`.

    Args:
        filters: The number of filters for each dimension, in each bank.
        widths: The window sizes, in tokens.
        poolings: Any of `"max"`, `"min"` and `"mean"`.
        wide: Whether to pad both ends of a text, so that each token is in `width` windows.
        shared_filters: Whether all poolings use the same filters. By default each has its own.
        activation: `"tanh"` or `"relu"`.

    Call arguments:
        tokens: The output of `TokenEmbedding`, for `2 * pairs` texts. Or masked vectors
            `(2 * pairs, length, dimensions)`, as from `Embedding(mask_zero=True)`.
        channels: Optional extra features of each token, `(2 * pairs, length, channels)`, which go
            before the vectors' dimensions.
        training: Whether to take the path with faster gradients. The result is the same.

    Returns:
        Pooled responses, or "views", of shape `(2 * pairs, poolings, widths * filters, depth)`.

    Example:
        >>> ids = np.array([[1, 2, 3], [1, 4, 0]])  # one pair: the first text, then the second
        >>> tokens = layers.TokenEmbedding(vocabulary_size=10, dimensions=8)(ids)
        >>> tuple(layers.PerDimensionConvolution(filters=2, widths=(1, 2, 3))(tokens).shape)
        (2, 1, 6, 8)
    """

    def build(self, tokens_shape: Any, channels_shape: Any = None) -> None:
        dimensions = sequence_shape(tokens_shape, channels_shape)[2]
        self.kernels, self.biases = {}, {}
        for bank, width in self._banks().items():
            shape = (width, dimensions, self.filters)
            self.kernels[bank] = self._add_filters(f"{bank}_kernel", shape, width)
            self.biases[bank] = self._add_filters(f"{bank}_bias", shape[1:], width)

    def call(self, tokens: Tokens, channels: Tensor = None, training: bool = False) -> Tensor:
        sequence = sequence_of(tokens, channels)
        windows = self._windows(ops.expand_dims(sequence, 2))
        past_end = self._past_end(tokens)
        banks: list[_Bank] = []
        for pooling in self.poolings:
            for width in self.widths:
                name = self.bank(pooling, width)
                # With the dimensions last, the innermost loop is long and contiguous.
                kernel = ops.transpose(self.kernels[name], (0, 2, 1))
                bias = ops.transpose(self.biases[name])
                if training and pooling != "mean":
                    counts = self._window_counts(tokens["lengths"], [width])
                    margin = (width - 1) * self.wide
                    seen = winning_windows(sequence, margin, counts, kernel, pooling == "max")
                    banks.append((seen, kernel, bias))
                else:
                    mask = ops.expand_dims(past_end[width], 3)
                    banks.append(self._pool(_respond(windows[width], kernel), bias, mask, pooling))
        views = (_fused_views if training else _views)(banks, self.activation)
        shape = (-1, len(self.poolings), len(self.widths) * self.filters, sequence.shape[2])
        return ops.reshape(views, shape)

    def compute_output_shape(self, tokens_shape: Any, channels_shape: Any = None) -> Shape:
        texts, _, dimensions = sequence_shape(tokens_shape, channels_shape)
        return (texts, len(self.poolings), len(self.widths) * self.filters, dimensions)


def _respond(places: list[Tensor], kernel: Tensor) -> Tensor:
    terms = [values * row for values, row in zip(places, ops.unstack(kernel), strict=True)]
    return sum(terms[1:], terms[0])


def _views(banks: list[_Bank], activation: str) -> Tensor:
    activate = keras.activations.get(activation)
    views = [activate(_respond(*b[:2]) + b[2]) if isinstance(b, tuple) else b for b in banks]
    return ops.concatenate(views, axis=1)


_fused_views = fused(_views)
