from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_mpcnn.layers._backend import gather, is_tensorflow_on_cpu
from keras_mpcnn.layers._convolution import Convolution, pool
from keras_mpcnn.layers._types import Shape, Tensor, Tokens, serializable
from keras_mpcnn.layers._winning_tokens import highest_responses

_FEW_CHANNELS = 16
_WORTH_COMPILING = 200  # filters


def trains_compiled(filters: int) -> bool:
    """Whether a layer of this size with no channels is compiled, once for each batch size."""
    return filters >= _WORTH_COMPILING and is_tensorflow_on_cpu()


@serializable
class HolisticConvolution(Convolution):
    """A 1D convolution over whole word vectors, pooled over the text: MP-CNN's holistic filters.

    It computes what `Conv1D` and masked global pooling would, for several widths and poolings at
    once. For speed, it projects each distinct token of the batch only once, and then adds up the
    projections in each window.

    Each pooling and width has a bank of filters with a name such as `max_3`. A bank's weights are
    a `kernel` `(width, dimensions, filters)`, a `bias` and, with channels, a `channel_kernel`
    `(width, channels, filters)`.

    Args:
        filters: The number of filters in each bank.
        widths: The window sizes, in tokens.
        poolings: Any of `"max"`, `"min"` and `"mean"`.
        wide: Whether to pad both ends of a text, so that each token is in `width` windows.
        shared_filters: Whether all poolings use the same filters. By default each has its own.
        activation: `"tanh"` or `"relu"`.

    Call arguments:
        tokens: The output of `TokenEmbedding`, for `2 * pairs` texts. Or masked vectors
            `(2 * pairs, length, dimensions)`, as from `Embedding(mask_zero=True)`.
        channels: Optional extra features of each token, `(2 * pairs, length, channels)`, as from
            `MatchChannels` or `PairAttention`. They must be zero on padding.
        training: Whether to take the path with faster gradients. The result is the same.

    Returns:
        Pooled responses, or "views", of shape `(2 * pairs, poolings, widths, filters)`.

    Example:
        >>> ids = np.array([[1, 2, 3], [1, 4, 0]])  # one pair: the first text, then the second
        >>> tokens = layers.TokenEmbedding(vocabulary_size=10, dimensions=8)(ids)
        >>> tuple(layers.HolisticConvolution(filters=16, widths=(1, 2, 3))(tokens).shape)
        (2, 1, 3, 16)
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

    def call(self, tokens: Tokens, channels: Tensor = None, training: bool = False) -> Tensor:
        is_compiled = training and channels is None and trains_compiled(self.filters)
        poolings = [p for p in self.poolings if p == "mean" or not is_compiled]
        responses, past_end = self.responses(tokens, channels, poolings), self._past_end(tokens)
        extremes = self._extremes(tokens) if is_compiled else {}
        views = []
        for pooling in self.poolings:
            banks = {self.bank(pooling, width): past_end[width] for width in self.widths}
            if pooling == "mean":
                views += [
                    self._pool(responses[b], self.biases[b], banks[b], pooling) for b in banks
                ]
            else:  # as `_pool` does, but for all widths at once
                pooled = extremes.get(pooling) or [
                    pool(responses[b], banks[b], pooling) for b in banks
                ]
                biases = ops.concatenate([*map(self.biases.get, banks)])
                views.append(self._activate(ops.concatenate(pooled, 1) + biases))
        shape = (-1, len(self.poolings), len(self.widths), self.filters)
        return ops.reshape(ops.concatenate(views, axis=1), shape)

    def responses(
        self, tokens: Tokens, channels: Tensor = None, poolings: Sequence[str] | None = None
    ) -> dict[str, Tensor]:
        """Each bank's response to each window, [N, T, filters], before the bias."""
        slots = self._windows(tokens["slots"])
        channel_windows = {} if channels is None else self._windows(channels)
        responses = {}
        for bank, width in self._banks(poolings).items():
            terms = list(map(gather, self._projections(tokens, bank), slots[width]))
            if channels is not None:
                windows = ops.concatenate(channel_windows[width], axis=2)
                kernel = ops.reshape(self.channel_kernels[bank], (-1, self.filters))
                # matmul flattens the batch: a faster gradient, but seven more nodes in an export.
                is_few = channels.shape[2] <= _FEW_CHANNELS
                terms.append(windows @ kernel if is_few else ops.matmul(windows, kernel))
            responses[bank] = sum(terms[1:], terms[0])
        return responses

    def _projections(self, tokens: Tokens, bank: str) -> list[Tensor]:
        """Each distinct token's share of a response, [U, filters], at each place of the window."""
        return [tokens["vectors"] @ rows for rows in ops.unstack(self.kernels[bank])]

    def _extremes(self, tokens: Tokens) -> dict[str, list[Tensor]]:
        """For max and min pooling, each width's pooled responses, with faster gradients."""
        slots, extremes = self._windows(tokens["slots"]), {}
        counts = [self._window_counts(tokens["lengths"], [w])[:, 0] for w in self.widths]
        for pooling in (pooling for pooling in self.poolings if pooling != "mean"):
            sign = ops.negative if pooling == "min" else ops.copy
            banks = (self._projections(tokens, self.bank(pooling, w)) for w in self.widths)
            signed = [[*map(sign, bank)] for bank in banks]
            highest = highest_responses(signed, [slots[w] for w in self.widths], counts)
            extremes[pooling] = [*map(sign, highest)]
        return extremes

    def compute_output_shape(self, tokens_shape: Any, channels_shape: Any = None) -> Shape:
        return (tokens_shape["ids"][0], len(self.poolings), len(self.widths), self.filters)
