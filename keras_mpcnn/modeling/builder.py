"""A `ModelConfig` as one functional Keras model."""

from typing import Any

import keras
import numpy as np
from keras import KerasTensor
from keras.layers import Activation, Concatenate, Dense, Dropout

from keras_mpcnn import layers
from keras_mpcnn.config import ModelConfig
from keras_mpcnn.errors import InputError, setting

Tokens = dict[str, KerasTensor]

COVERAGE_UNITS = 64


def build_model(
    config: ModelConfig, vectors: np.ndarray, classes: int, *, dtype: str = "float32"
) -> keras.Model:
    """Build an untrained Keras model, to use in your own training code.

    Args:
        config: The architecture.
        vectors: The word vectors, with one row for each token id. Id 0 pads the end of a text.
        classes: The number of outputs.
        dtype: The Keras dtype policy of the large layers, such as "mixed_bfloat16". The other
            layers stay in float32.

    Returns:
        A functional model from `[ids_a, ids_b]`, each int32 [n, length], to probabilities
        [n, classes].

    Example:
        >>> lite = ModelConfig(poolings=("max",), per_dim_filters=0)
        >>> model = build_model(lite, np.random.normal(size=(1000, 300)), classes=5)
        >>> tuple(model([np.array([[5, 17, 2]]), np.array([[5, 40]])]).shape)
        (1, 5)
    """
    ids_a, ids_b = (keras.Input((None,), dtype="int32", name=f"ids_{side}") for side in "ab")
    ids = layers.StackTexts(name="stack")(ids_a, ids_b)
    size, dimensions = vectors.shape
    embedding = layers.TokenEmbedding(size, dimensions, config.train_vectors, name="embedding")
    tokens = embedding(ids)
    embedding.vectors.assign(vectors)

    channels = []
    matches = layers.MatchChannels(name="matches")(tokens)
    if config.attention != "none":
        attention = layers.PairAttention(config.attention, config.max_tokens, name="attention")
        channels.append(attention(tokens))
    if config.match_channels:
        channels.append(matches)

    features = _compare(config, tokens, _joined(channels, "channels"), dtype)
    if config.feature_dropout:
        dropout = Dropout(config.feature_dropout, name="feature_dropout")
        features = [dropout(part) for part in features]
    if config.sparse_features:
        features.append(layers.SparseFeatures(name="sparse")(tokens))
    if config.coverage:
        coverage = layers.Coverage(symmetric=config.symmetric, name="coverage")(tokens, matches)
        features.append(Dense(COVERAGE_UNITS, "relu", name="coverage_hidden")(coverage))

    as_pytorch = keras.initializers.VarianceScaling(1 / 3, "fan_in", "uniform")
    head = Dense(config.hidden_units, kernel_initializer=as_pytorch, dtype=dtype, name="hidden")
    hidden = head(_joined(features, "features"))
    if config.batch_renorm:
        hidden = layers.BatchRenormalization(name="renorm")(hidden)
    hidden = Activation(config.hidden_activation, name="activation")(hidden)
    if config.dropout:
        hidden = Dropout(config.dropout, name="dropout")(hidden)
    logits = Dense(classes, name="output")(hidden)
    if config.coverage:
        logits += Dense(classes, use_bias=False, name="coverage_output")(coverage)
    probabilities = Activation("softmax", name="probabilities")(logits)
    return keras.Model([ids_a, ids_b], probabilities, name="mpcnn")


def _compare(
    config: ModelConfig, tokens: Tokens, channels: KerasTensor | None, dtype: str
) -> list[KerasTensor]:
    """Both texts through the filters, and every comparison of what comes out."""
    filters: dict[str, Any] = {
        "widths": config.widths,
        "wide": config.wide,
        "shared_filters": config.shared_filters,
        "activation": config.activation,
        "dtype": dtype,
    }
    views = layers.HolisticConvolution(
        config.filters, poolings=config.poolings, name="holistic", **filters
    )(tokens, channels)
    if not (config.horizontal or config.vertical):
        return [layers.JoinTexts(config.symmetric, name="join")(views)]

    scalars = None
    if config.infinite_width == "scalar":
        scalars = layers.InfiniteWidth(config.poolings, name="infinite")(tokens, channels)
    elif config.infinite_width == "per_dimension":
        pooled = layers.InfiniteWidth(config.poolings, True, name="infinite")(tokens, channels)
        if pooled.shape[3] != config.filters:
            raise InputError(
                f"infinite_width=per_dimension compares {pooled.shape[3]} dimensions with "
                f"{config.filters} filters.\nPass {setting('filters', pooled.shape[3])}."
            )
        views = Concatenate(axis=2, name="views")([views, pooled])

    features = []
    if config.horizontal and config.horizontal_form == "per_filter":
        features.append(layers.HorizontalComparison(config.horizontal)(views, scalars))
    elif config.horizontal:
        per_width = layers.VerticalComparison(config.horizontal)
        features += [per_width(rows) for rows in (views, scalars) if rows is not None]
    if config.vertical:
        all_widths = config.vertical_widths == "all"
        features.append(
            layers.VerticalComparison(config.vertical, all_widths, config.symmetric)(views)
        )
        if scalars is not None:
            features.append(layers.VerticalComparison(config.vertical)(scalars))
    if config.vertical and config.per_dim_filters:
        per_dimension = layers.PerDimensionConvolution(
            config.per_dim_filters,
            poolings=config.per_dim_poolings,
            name="per_dimension",
            **filters,
        )(tokens, channels)
        features.append(layers.VerticalComparison(config.vertical)(per_dimension))
    return features


def _joined(parts: list[KerasTensor], name: str) -> KerasTensor | None:
    return Concatenate(name=name)(parts) if len(parts) > 1 else next(iter(parts), None)
