from typing import Any

from keras import ops

from keras_mpcnn.layers._convolution import Convolution, sequence_of, sequence_shape
from keras_mpcnn.layers._types import Shape, Tensor, Tokens, serializable
from keras_mpcnn.layers._winners import winning_responses


@serializable
class PerDimensionConvolution(Convolution):
    """Depthwise filters, `filters` for each dimension, then the activation and pooling.

    Takes `tokens`, and optional `channels` [N, L, c] that go before the vectors' dimensions, so
    that D = c + d. Gives views [N, poolings, widths * filters, D]. Each bank, such as `max_3`, has
    a `kernel` [width, D, filters] and a `bias` [D, filters].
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
        views = []
        for pooling in self.poolings:
            for width in self.widths:
                bank = self._bank(pooling, width)
                # With the dimensions last, the innermost loop is long and contiguous.
                kernel = ops.transpose(self.kernels[bank], (0, 2, 1))
                bias = ops.transpose(self.biases[bank])
                if training and pooling != "mean":
                    padded = ops.pad(sequence, [(0, 0), ((width - 1) * self.wide, 0), (0, 0)])
                    counts = self._window_counts(tokens["lengths"], [width])
                    pooled = winning_responses(padded, counts, kernel, highest=pooling == "max")
                    views.append(self._activate(pooled + bias))
                else:
                    rows = ops.unstack(kernel)
                    terms = [place * row for place, row in zip(windows[width], rows, strict=True)]
                    mask = ops.expand_dims(past_end[width], 3)
                    views.append(self._pool(sum(terms[1:], terms[0]), bias, mask, pooling))
        shape = (-1, len(self.poolings), len(self.widths) * self.filters, sequence.shape[2])
        return ops.reshape(ops.concatenate(views, axis=1), shape)

    def compute_output_shape(self, tokens_shape: Any, channels_shape: Any = None) -> Shape:
        texts, _, dimensions = sequence_shape(tokens_shape, channels_shape)
        return (texts, len(self.poolings), len(self.widths) * self.filters, dimensions)
