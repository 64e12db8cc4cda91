"""What a model's layers compute for one pair, token by token. `explain` draws this."""

from dataclasses import dataclass
from typing import Any

import keras
import numpy as np

from keras_mpcnn.layers import CosineAsProbabilities
from keras_mpcnn.layers._pairs import token_cosines
from keras_mpcnn.layers.match_rules import MatchRules, differ_in_a_code, judged_by_spelling
from keras_mpcnn.modeling.parts import encoder_of, network_inputs
from keras_mpcnn.store.weights import Layer

Window = tuple[slice, float]  # a filter's tokens, and the share of the filters' maxima there


@dataclass(frozen=True)
class PairInternals:
    cosines: np.ndarray  # [tokens of a, tokens of b], between their word vectors
    attention: np.ndarray | None  # the same shape, if the model has attention
    windows: dict[int, list[list[Window]]]  # for each filter width, each text's. May be empty
    spelling: "SpellingInternals | None"  # if the model sees spelling


@dataclass(frozen=True)
class SpellingInternals:
    shares: list[np.ndarray]  # for each text's tokens, how much of their word the other spells out
    rule: str | None  # the one of `MatchRules` that set or lowered the score, if any did


def inspect_pair(model: keras.Model, ids_a: list[int], ids_b: list[int]) -> PairInternals:
    layers = {layer.name: layer for layer in model.layers}
    inputs = [np.array([ids or [0]], np.int32) for ids in (ids_a, ids_b)]
    ids = layers["stack"](*inputs)
    frame = layers.get("frame")
    words = tokens = layers[Layer.EMBEDDING](frame(ids) if frame else ids)
    if "contextual" in layers:
        tokens = layers["contextual"](words, encoder_of(model)(ids)[0])
    # Where each text's tokens are. A transformer's own tokens are not shown.
    a, b = ((frame.frame.places if frame else np.arange)(len(ids)) for ids in (ids_a, ids_b))

    attention, windows = None, {}
    if "attention" in layers:
        attention = np.asarray(layers["attention"].matrix(tokens))[0][np.ix_(a, b)]
    if holistic := layers.get(Layer.HOLISTIC):
        channels = None
        if holistic.channel_kernels:
            channels = keras.Model(network_inputs(model), holistic.input[-1])(inputs)
        windows = _winning_windows(holistic, tokens, channels, [a, b])
    spelling = None
    if Layer.SPELLING in layers:
        spelled = layers[Layer.SPELLING](words)
        shares = 1 - np.asarray(spelled["missed"])[:, :, 0]
        rule = _rule(model, layers.get(Layer.RULES), spelled["totals"], ids_a == ids_b)
        spelling = SpellingInternals(
            [shares[0, a], shares[1, b]], rule if ids_a and ids_b else None
        )
    cosines = np.asarray(token_cosines(words))[0][np.ix_(a, b)]
    return PairInternals(cosines, attention, windows, spelling)


def _rule(model: keras.Model, rules: Any, totals: Any, is_copy: bool) -> str | None:
    falls_back = any(
        isinstance(layer, MatchRules | CosineAsProbabilities) for layer in model.layers
    )
    if rules and is_copy:
        return "copy"
    if rules and np.any(rules.code_penalty) and np.any(differ_in_a_code(totals)):
        return "code"
    return "unknown" if falls_back and np.any(judged_by_spelling(totals)[0]) else None


def _winning_windows(
    layer: Any, tokens: Any, channels: Any, texts: list[np.ndarray]
) -> dict[int, list[list[Window]]]:
    all_responses, lengths = layer.responses(tokens, channels), np.ravel(tokens["lengths"])
    pooling = "max" if "max" in layer.poolings else layer.poolings[0]
    activate = keras.activations.get(layer.activation)
    windows: dict[int, list[list[Window]]] = {width: [] for width in layer.widths}
    for width, sides in windows.items():
        bank, margin = layer.bank(pooling, width), (width - 1) * layer.wide
        values = np.asarray(all_responses[bank] + layer.biases[bank])
        for side, text in enumerate(texts):
            responses = values[side, : max(lengths[side] + 2 * margin - width + 1, 1)]
            peaks = np.asarray(activate(responses.max(axis=0))).clip(0)
            shares = np.bincount(responses.argmax(axis=0), peaks, len(responses))
            firsts = np.arange(len(responses)) - margin
            starts, ends = np.searchsorted(text, [firsts, firsts + width])
            if len(text):  # windows on none of the text's tokens are left out
                shares *= ends > starts
            spans = map(slice, starts.tolist(), ends.tolist())
            shares = shares / max(shares.sum(), 1e-12)
            sides.append(list(zip(spans, shares.tolist(), strict=True)))
    return windows
