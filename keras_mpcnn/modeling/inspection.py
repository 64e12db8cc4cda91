"""What a model's layers compute for one pair, token by token. `explain` draws this."""

from dataclasses import dataclass
from typing import Any

import keras
import numpy as np

from keras_mpcnn.layers._pairs import token_cosines

Window = tuple[slice, float]  # a filter's tokens, and the share of the filters' maxima there


@dataclass(frozen=True)
class PairInternals:
    cosines: np.ndarray  # [tokens of a, tokens of b], between their word vectors
    attention: np.ndarray | None  # the same shape, if the model has attention
    windows: dict[int, list[list[Window]]]  # for each filter width, each text's. May be empty


def inspect_pair(model: keras.Model, ids_a: list[int], ids_b: list[int]) -> PairInternals:
    inputs = [np.array([ids or [0]], np.int32) for ids in (ids_a, ids_b)]
    tokens = model.get_layer("embedding")(model.get_layer("stack")(*inputs))

    def between_tokens(table: Any) -> np.ndarray:
        return np.asarray(table)[0, : len(ids_a), : len(ids_b)]

    has_attention = any(layer.name == "attention" for layer in model.layers)
    return PairInternals(
        between_tokens(token_cosines(tokens)),
        between_tokens(model.get_layer("attention").matrix(tokens)) if has_attention else None,
        _winning_windows(model, inputs, tokens, [len(ids_a), len(ids_b)]),
    )


def _winning_windows(
    model: keras.Model, inputs: list[np.ndarray], tokens: Any, lengths: list[int]
) -> dict[int, list[list[Window]]]:
    layer = model.get_layer("holistic")
    channels = keras.Model(model.inputs, layer.input[-1])(inputs) if layer.channel_kernels else None
    all_responses = layer.responses(tokens, channels)
    pooling = "max" if "max" in layer.poolings else layer.poolings[0]
    windows: dict[int, list[list[Window]]] = {width: [] for width in layer.widths}
    for width, sides in windows.items():
        bank, before = layer.bank(pooling, width), (width - 1) * layer.wide
        values = np.asarray(all_responses[bank] + layer.biases[bank])
        for side, length in enumerate(lengths):
            responses = values[side, : max(length + 2 * before - width + 1, 1)]
            peaks = np.asarray(keras.activations.get(layer.activation)(responses.max(axis=0))).clip(
                0
            )
            shares = np.bincount(responses.argmax(axis=0), peaks, len(responses)) / max(
                peaks.sum(), 1e-12
            )
            spans = (slice(max(t - before, 0), t - before + width) for t in range(len(responses)))
            sides.append(list(zip(spans, shares.tolist(), strict=True)))
    return windows
