"""Each layer against a slow, obvious NumPy twin that looks at one text or pair at a time."""

import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from keras import ops

from keras_mpcnn import layers
from keras_mpcnn.layers.holistic_convolution import trains_compiled

POOLINGS = {"max": np.max, "min": np.min, "mean": np.mean}
draw = np.random.default_rng(0)
VECTORS = draw.normal(size=(12, 5)).astype("float32")
TRAITS = {
    "rarity": draw.uniform(0.1, 1, 12),
    "idf": draw.uniform(0, 5, 12),
    "is_digit": draw.integers(0, 2, 12),
    "is_stop_word": draw.integers(0, 2, 12),
}
texts = st.lists(st.integers(1, 11), max_size=11)
batches = st.lists(st.tuples(texts, texts), min_size=2, max_size=2)
few = settings(max_examples=15)


def tokens_of(pairs):
    stacked = [text for side in zip(*pairs, strict=True) for text in side]
    ids = np.array([text + [0] * (12 - len(text)) for text in stacked], "int32")
    embedding = layers.TokenEmbedding(12, 5)
    embedding.build(ids.shape)
    embedding.vectors.assign(VECTORS)
    for name, table in TRAITS.items():
        embedding.traits[name].assign(table)
    return stacked, embedding(ids)


def pooled_convolution(rows, kernel, bias, layer, pooling, product):
    width = len(kernel)
    margin = width - 1 if layer.wide else 0
    rows = np.pad(rows, [(margin, margin), (0, 0)])
    rows = np.pad(rows, [(0, max(width - len(rows), 0)), (0, 0)])
    windows = [rows[start : start + width] for start in range(len(rows) - width + 1)]
    responses = np.array([np.einsum(product, window, kernel) + bias for window in windows])
    active = np.tanh(responses) if layer.activation == "tanh" else np.maximum(responses, 0)
    return POOLINGS[pooling](active, axis=0)


def match_rows(own, other):
    units = VECTORS / np.linalg.norm(VECTORS, axis=1, keepdims=True)
    rows = []
    for token in own:
        c, e, w = max([0, *(units[other] @ units[token])]), token in other, TRAITS["rarity"][token]
        rows.append([2 * c - 1, e, e * w, (1 - c) * w])
    return np.reshape(rows, (-1, 4))


def partners(stacked):
    return zip(stacked, stacked[2:] + stacked[:2], strict=True)


@few
@given(batches, st.booleans(), st.booleans(), st.sampled_from(["tanh", "relu"]))
def test_holistic_convolution(pairs, wide, shared, activation):
    stacked, tokens = tokens_of(pairs)
    layer = layers.HolisticConvolution(3, (1, 2, 4), list(POOLINGS), wide, shared, activation)
    views = ops.convert_to_numpy(layer(tokens, layers.MatchChannels()(tokens)))
    for text, (own, other) in enumerate(partners(stacked)):
        rows = np.hstack([VECTORS[own], match_rows(own, other)])
        for p, pooling in enumerate(POOLINGS):
            for w, width in enumerate(layer.widths):
                bank = f"{'shared' if shared else pooling}_{width}"
                kernel = np.hstack(
                    [layer.kernels[bank].numpy(), layer.channel_kernels[bank].numpy()]
                )
                bias = layer.biases[bank].numpy()
                expected = pooled_convolution(rows, kernel, bias, layer, pooling, "wd,wdf->f")
                np.testing.assert_allclose(views[text, p, w], expected, atol=1e-5)


@few
@given(batches, st.booleans(), st.booleans())
def test_per_dimension_convolution(pairs, wide, training):
    stacked, tokens = tokens_of(pairs)
    layer = layers.PerDimensionConvolution(2, (1, 3), list(POOLINGS), wide)
    views = ops.convert_to_numpy(layer(tokens, training=training)).reshape(4, 3, 2, 2, 5)
    for text, own in enumerate(stacked):
        for p, pooling in enumerate(POOLINGS):
            for w, width in enumerate(layer.widths):
                kernel, bias = (
                    d[f"{pooling}_{width}"].numpy() for d in (layer.kernels, layer.biases)
                )
                expected = pooled_convolution(
                    VECTORS[own], kernel, bias, layer, pooling, "wd,wdf->df"
                )
                np.testing.assert_allclose(views[text, p, w], expected.T, atol=1e-5)


@pytest.mark.slow
@pytest.mark.skipif(keras.backend.backend() != "tensorflow", reason="uses a GradientTape")
@few
@given(batches, st.booleans())
def test_gradients_through_winners_equal_those_through_all_windows(pairs, wide):
    import tensorflow as tf

    _, tokens = tokens_of(pairs)
    layer = layers.PerDimensionConvolution(2, (1, 3), ("max", "min"), wide)
    channels = tf.random.stateless_normal((4, 12, 2), (0, 0))
    gradients = []
    for training in (False, True):
        with tf.GradientTape() as tape:
            tape.watch(channels)
            masked = channels * tf.gather(tokens["present"], tokens["slots"])
            loss = tf.reduce_sum(tf.sin(layer(tokens, masked, training=training)))
        gradients.append(tape.gradient(loss, [channels, *layer.trainable_weights]))
    for slow, fast in zip(*gradients, strict=True):
        np.testing.assert_allclose(fast, slow, atol=1e-4)


@pytest.mark.slow
@pytest.mark.skipif(not trains_compiled(200), reason="is for TensorFlow on a CPU")
@few
@given(batches, st.booleans(), st.booleans())
def test_compiled_holistic_filters_give_the_same_views_and_gradients(pairs, wide, shared):
    import tensorflow as tf

    _, tokens = tokens_of(pairs)
    layer = layers.HolisticConvolution(200, (1, 3), list(POOLINGS), wide, shared)
    results = []
    for training in (False, True):
        with tf.GradientTape() as tape:
            views = layer(tokens, training=training)
            loss = tf.reduce_sum(tf.sin(3 * views))
        results.append([views, *tape.gradient(loss, layer.trainable_weights)])
    for slow, fast in zip(*results, strict=True):
        np.testing.assert_allclose(fast, slow, atol=1e-4)


@few
@given(batches)
def test_sparse_features(pairs):
    features = ops.convert_to_numpy(layers.SparseFeatures()(tokens_of(pairs)[1]))
    for row, pair in zip(features, pairs, strict=True):
        expected = []
        for left_out in (set(), set(np.flatnonzero(TRAITS["is_stop_word"]))):
            a, b = (set(text) - left_out for text in pair)
            size = max(len(a) + len(b), 1)
            expected += [len(a & b) / size, TRAITS["idf"][list(a & b)].sum() / size]
        np.testing.assert_allclose(row, expected, atol=1e-5)


@few
@given(batches)
def test_abcnn_attention(pairs):
    stacked, tokens = tokens_of(pairs)
    layer = layers.PairAttention("abcnn", max_tokens=12)
    channels = ops.convert_to_numpy(layer(tokens))
    for text, (own, other) in enumerate(partners(stacked)):
        matrix = 1 / (1 + np.linalg.norm(VECTORS[own][:, None] - VECTORS[other], axis=2))
        expected = matrix @ layer.kernel.numpy()[: len(other)]
        np.testing.assert_allclose(channels[text, : len(own)], expected, atol=1e-5)


@few
@given(batches.filter(lambda pairs: all(a and b for a, b in pairs)))
def test_coverage(pairs):
    _, tokens = tokens_of(pairs)
    layer, matches = layers.Coverage(units=3), layers.MatchChannels()(tokens)
    layer(tokens, matches)
    layer.weight_kernel.assign(np.linspace(-1, 1, 6).reshape(3, 2))
    first, traits, first_bias, second, second_bias = layer.get_weights()

    def summary(own, other):
        rarity, c = TRAITS["rarity"][own, None], (match_rows(own, other)[:, :1] + 1) / 2
        inputs = np.hstack([VECTORS[own], rarity, TRAITS["is_digit"][own, None]])
        hidden = np.tanh(inputs @ np.vstack([first, traits]) + first_bias)
        u, v = (rarity * np.log1p(np.exp(hidden @ second + second_bias))).T
        bins = np.hstack([np.exp(-((c - np.arange(1, 0, -0.15)) ** 2) / 0.02), c])
        sums = [weights @ VECTORS[own] for weights in (u, v, np.ones_like(u))]
        units = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        return [*(u @ bins / u.sum()), *np.log1p(v @ bins), np.log1p(len(own))], units

    for row, (a, b) in zip(ops.convert_to_numpy(layer(tokens, matches)), pairs, strict=True):
        (of_a, units_a), (of_b, units_b) = summary(a, b), summary(b, a)
        np.testing.assert_allclose(row, [*of_a, *of_b, *(units_a * units_b).sum(axis=1)], atol=1e-4)


def test_renormalization_trains_as_it_scores_while_its_limits_hold():
    inputs = draw.normal(0.5, 1.5, (64, 3)).astype("float32")
    layer = layers.BatchRenormalization(momentum=0.5)
    scored = ops.convert_to_numpy(layer(inputs))
    np.testing.assert_allclose(
        ops.convert_to_numpy(layer(inputs, training=True)), scored, atol=1e-4
    )
    np.testing.assert_allclose(layer.moving_mean.numpy(), inputs.mean(axis=0) / 2, atol=1e-5)
