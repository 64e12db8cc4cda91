"""What the two convolutions share: their options, their windows and masked pooling."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_mpcnn.layers._pairs import LARGE, placed
from keras_mpcnn.layers._token_layer import TokenLayer
from keras_mpcnn.layers._types import Tensor, Tokens


class Convolution(TokenLayer):
    """A bank of filters for each width and each pooling, or for each width if they are shared."""

    needs_ids = False

    def __init__(
        self,
        filters: int,
        widths: Sequence[int] = (1, 2, 3),
        poolings: Sequence[str] = ("max",),
        wide: bool = False,
        shared_filters: bool = False,
        activation: str = "tanh",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if activation not in ("tanh", "relu"):
            raise ValueError(f"activation must be tanh or relu, not {activation!r}")
        self.filters = filters
        self.widths = tuple(widths)
        self.poolings = tuple(poolings)
        self.wide = wide
        self.shared_filters = shared_filters
        self.activation = activation

    def get_config(self) -> dict[str, Any]:
        names = ("filters", "widths", "poolings", "wide", "shared_filters", "activation")
        return super().get_config() | {name: getattr(self, name) for name in names}

    def bank(self, pooling: str, width: int) -> str:
        return f"{'shared' if self.shared_filters else pooling}_{width}"

    def _banks(self, poolings: Sequence[str] | None = None) -> dict[str, int]:
        """The name and width of each bank that these poolings use. By default, all."""
        poolings = self.poolings if poolings is None else poolings
        return {self.bank(p, width): width for p in poolings for width in self.widths}

    def _add_filters(self, name: str, shape: tuple[int, ...], fan_in: int) -> Any:
        limit = fan_in**-0.5  # as PyTorch draws them, and so the reference
        uniform = keras.initializers.RandomUniform(-limit, limit)
        return self.add_weight(name=name, shape=shape, initializer=uniform)

    def _windows(self, sequence: Tensor) -> dict[int, list[Tensor]]:
        """For each width, what each place of a window sees: [N, L, ...] to views [N, T, ...].

        T is the same for all widths. `_past_end` says which windows are not the text's.
        """
        margin = max(self.widths) - 1
        paddings = [(0, 0)] * len(sequence.shape)
        paddings[1] = (margin if self.wide else 0, margin)
        padded = ops.pad(sequence, paddings)
        views = [padded[:, start : start - margin or None] for start in range(margin + 1)]
        return {w: views[-w:] if self.wide else views[:w] for w in self.widths}

    def _window_counts(self, lengths: Tensor, widths: Sequence[int]) -> Tensor:
        """[N, 1, widths]. A text that is shorter than a filter, or empty, still has one."""
        extra = (np.array(widths, "int32") - 1) * (1 if self.wide else -1)
        return ops.maximum(lengths + extra, 1)

    def _past_end(self, tokens: Tokens) -> dict[int, Tensor]:
        """For each width, [N, T, 1] that is 1 past a text's last window."""
        counts = self._window_counts(tokens["lengths"], self.widths)
        windows = ops.shape(tokens["ids"])[1] + (max(self.widths) - 1) * self.wide
        starts = ops.reshape(ops.arange(windows, dtype="int32"), (-1, 1))
        past_end = ops.cast(starts >= counts, self.compute_dtype)
        return dict(zip(self.widths, ops.split(past_end, len(self.widths), axis=2), strict=True))

    def _activate(self, values: Tensor) -> Tensor:
        return keras.activations.get(self.activation)(values)

    def _pool(self, responses: Tensor, bias: Tensor, past_end: Tensor, pooling: str) -> Tensor:
        if pooling == "mean":
            return pool(self._activate(responses + bias), past_end, pooling)
        # The activations are monotone, so pooling first is exact.
        return self._activate(pool(responses, past_end, pooling) + bias)


def pool(values: Tensor, past_end: Tensor, pooling: str) -> Tensor:
    """[N, T, ...] to [N, ...], leaving out the places where `past_end` is 1."""
    if pooling == "max":
        return ops.max(values + past_end * -LARGE, axis=1)
    if pooling == "min":
        return ops.min(values + past_end * LARGE, axis=1)
    inside = 1 - past_end
    return ops.sum(values * inside, axis=1) / ops.sum(inside, axis=1)


def sequence_of(tokens: Tokens, channels: Tensor | None) -> Tensor:
    """[N, L, c + d]: the channels, and then the vectors."""
    vectors = placed(tokens, tokens["vectors"])
    return vectors if channels is None else ops.concatenate([channels, vectors], axis=2)


def sequence_shape(tokens_shape: Any, channels_shape: Any) -> tuple[Any, Any, int]:
    texts, length = tokens_shape["ids"]
    return texts, length, tokens_shape["vectors"][1] + (channels_shape[2] if channels_shape else 0)
