from typing import Any

import keras
from keras import ops

from keras_mpcnn.layers._backend import gather
from keras_mpcnn.layers._convolution import Convolution, pool
from keras_mpcnn.layers._types import Shape, Tensor, Tokens, serializable

_FEW_CHANNELS = 16


@serializable
class HolisticConvolution(Convolution):
    """Filters over whole word vectors, then the activation and pooling over the windows.

    A convolution is a sum of shifted projections of single tokens, so each distinct token of the
    batch is projected once for each place of a window, and the windows gather and add.

    Takes `tokens`, and optional `channels` [N, L, c] that join the vectors and are zero on
    padding. Gives views [N, poolings, widths, filters]. Each bank, such as `max_3`, has a
    `kernel` [width, d, filters], a `channel_kernel` [width, c, filters] and a `bias`.
    """

    def build(self, tokens_shape: Any, channels_shape: Any = None) -> None:
        dimensions = tokens_shape["vectors"][1]
        channels = channels_shape[2] if channels_shape else 0
        self.kernels, self.channel_kernels, self.biases = {}, {}, {}
        for bank, width in self._banks().items():
            fan_in = width * (dimensions + channels)
            shape = (width, dimensions, self.filters)
            self.kernels[bank] = self._add_filters(f"{bank}_kernel", shape, fan_in)
            self.biases[bank] = self._add_filters(f"{bank}_bias", (self.filters,), fan_in)
            name, shape = f"{bank}_channel_kernel", (width, channels, self.filters)
            if channels > _FEW_CHANNELS:
                self.channel_kernels[bank] = self._add_filters(name, shape, fan_in)
            elif channels:
                # A few channels would go unheard among hundreds of dimensions.
                louder = keras.initializers.RandomNormal(stddev=0.1)
                self.channel_kernels[bank] = self.add_weight(shape, louder, name=name)

    def call(self, tokens: Tokens, channels: Tensor = None) -> Tensor:
        responses = self.responses(tokens, channels)
        past_end = self._past_end(tokens)
        views = []
        for pooling in self.poolings:
            banks = {self.bank(pooling, width): past_end[width] for width in self.widths}
            if pooling == "mean":
                views += [
                    self._pool(responses[b], self.biases[b], banks[b], pooling) for b in banks
                ]
            else:  # as `_pool` does, but for all widths at once
                pooled = ops.concatenate([pool(responses[b], banks[b], pooling) for b in banks], 1)
                views.append(
                    self._activate(pooled + ops.concatenate([*map(self.biases.get, banks)]))
                )
        shape = (-1, len(self.poolings), len(self.widths), self.filters)
        return ops.reshape(ops.concatenate(views, axis=1), shape)

    def responses(self, tokens: Tokens, channels: Tensor = None) -> dict[str, Tensor]:
        """Each bank's response to each window, [N, T, filters], before the bias."""
        slots = self._windows(tokens["slots"])
        channel_windows = {} if channels is None else self._windows(channels)
        responses = {}
        for bank, width in self._banks().items():
            projections = [tokens["vectors"] @ rows for rows in ops.unstack(self.kernels[bank])]
            terms = list(map(gather, projections, slots[width]))
            if channels is not None:
                windows = ops.concatenate(channel_windows[width], axis=2)
                kernel = ops.reshape(self.channel_kernels[bank], (-1, self.filters))
                # matmul flattens the batch: a faster gradient, but seven more nodes in an export.
                is_few = channels.shape[2] <= _FEW_CHANNELS
                terms.append(windows @ kernel if is_few else ops.matmul(windows, kernel))
            responses[bank] = sum(terms[1:], terms[0])
        return responses

    def compute_output_shape(self, tokens_shape: Any, channels_shape: Any = None) -> Shape:
        return (tokens_shape["ids"][0], len(self.poolings), len(self.widths), self.filters)
