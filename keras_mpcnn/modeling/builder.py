"""A `ModelConfig` as one functional Keras model."""

from typing import Any

import keras
import numpy as np
from keras import KerasTensor
from keras.layers import Activation, Concatenate, Dense, Dropout

from keras_mpcnn import layers
from keras_mpcnn.config import ModelConfig
from keras_mpcnn.errors import InputError, setting
from keras_mpcnn.store.trained import (
    CALIBRATION,
    CODE_PENALTY,
    FITTED_VECTORS,
    VECTORS,
    TrainedModel,
)
from keras_mpcnn.text.transformer import Transformer

Tokens = dict[str, KerasTensor]

COVERAGE_UNITS = 64
_RANDOM = "glorot_uniform"


def build_model(
    config: ModelConfig, vectors: np.ndarray, classes: int, *, dtype: str = "float32"
) -> keras.Model:
    """Build an untrained Keras model, to use in your own training code.

    Args:
        config: The architecture. With `spelling`, call `adapt` on the layer of that name.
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
    if config.context_layers:
        raise InputError(
            "build_model has no pretrained transformer to put in context_layers.\n"
            'Fit Matcher("accurate"), and take its `model`.'
        )
    inputs, _, words = _embedded(config, vectors)
    logits = _logits(config, classes, dtype, words, _spelling(config, words, len(vectors)))
    return keras.Model(inputs, Activation("softmax", name="probabilities")(logits), name="mpcnn")


def build_for(trained: TrainedModel, dtype: str = "float32") -> keras.Model:
    """The layers of a stored model. Of its weights, only the word vectors are assigned."""
    config, transformer = trained.config.model, trained.transformer
    inputs, ids, words = _embedded(config, trained.weights[VECTORS], transformer)
    skipped = len(transformer.start_ids) if transformer else 0
    spelling = _spelling(config, words, len(trained.weights[VECTORS]), skipped)
    totals = spelling and spelling["totals"]
    encoded = _encode(transformer, words, config.train_vectors) if transformer else None

    if encoded and trained.is_untrained:
        given = [encoded[1]] if totals is None else [encoded[1], totals]
        probabilities = layers.CosineAsProbabilities(name="probabilities")(*given)
    else:
        logits = _stored_logits(trained, dtype, words, spelling, encoded)
        if CODE_PENALTY in trained.weights:
            probabilities = layers.MatchRules(name="rules")(logits, totals, ids)
        else:
            probabilities = Activation("softmax", name="probabilities")(logits)
    if trained.empty_matches_nothing:
        probabilities = layers.RejectEmptyTexts(name="reject_empty")(probabilities, ids)
    return keras.Model(inputs, probabilities, name="mpcnn")


def _embedded(
    config: ModelConfig, vectors: np.ndarray, transformer: Transformer | None = None
) -> tuple[list[KerasTensor], KerasTensor, Tokens]:
    """The two inputs, their stacked ids, and the tokens with their word vectors."""
    inputs = [keras.Input((None,), dtype="int32", name=f"ids_{side}") for side in "ab"]
    ids = framed = layers.StackTexts(name="stack")(*inputs)
    if transformer:
        framed = layers.FrameTexts(transformer.start_ids, transformer.end_id, name="frame")(ids)
    size, dimensions = vectors.shape
    embedding = layers.TokenEmbedding(size, dimensions, config.train_vectors, name="embedding")
    words = embedding(framed)
    embedding.vectors.assign(vectors)
    return inputs, ids, words


def _spelling(config: ModelConfig, words: Tokens, size: int, skipped: int = 0) -> Tokens | None:
    return layers.Spelling(size, skipped, name="spelling")(words) if config.spelling else None


def _stored_logits(
    trained: TrainedModel,
    dtype: str,
    words: Tokens,
    spelling: Tokens | None,
    encoded: tuple[KerasTensor, KerasTensor] | None,
) -> KerasTensor:
    """MP-CNN on the words or a transformer's states, plus what the shortlist's cosine adds."""
    config, weights, classes = trained.config.model, trained.weights, len(trained.task.labels)
    is_fitted = trained.has_fitted_cosine
    if encoded:
        states, text_embeddings = encoded
        contextual = layers.ContextualTokens(name="contextual")(words, states)
        cosine = layers.AdaptedCosine(name="cosine")(text_embeddings)
        logits = _logits(config, classes, dtype, contextual, spelling, "zeros", words, cosine)
        cosine = layers.EmbeddingCosine(is_fitted, name="shortlist")(text_embeddings)
    else:
        logits = _logits(config, classes, dtype, words, spelling, "zeros" if is_fitted else _RANDOM)
        fitted_rows = len(weights[FITTED_VECTORS]) if is_fitted else 0
        cosine = layers.WordCosine(len(weights[VECTORS]), fitted_rows, name="shortlist")(words)

    if is_fitted:
        logits += _linear_output(classes, "zeros", "shortlist_output")(cosine)
    logits = keras.layers.Identity(name="logits")(logits)
    if CALIBRATION not in weights:
        return logits
    likeness = [cosine, spelling["totals"]] if spelling else []
    return layers.Calibration(name="calibration")(logits, *likeness)


def _encode(shape: Transformer, words: Tokens, trainable: bool) -> tuple[KerasTensor, KerasTensor]:
    """The transformer: each token's state, and each text's embedding."""
    shared: dict[str, Any] = {"epsilon": shape.epsilon, "trainable": trainable}
    states = layers.TransformerInput(shape.positions, name="transformer_input", **shared)(words)
    for index in range(shape.layers):
        block = layers.TransformerBlock(
            shape.heads, shape.intermediate_units, name=f"transformer_{index}", **shared
        )
        states = block(states, words["ids"])
    embeddings = layers.TextEmbedding(shape.pooling, name="text_embeddings")(states, words["ids"])
    return keras.layers.Identity(name="states")(states), embeddings


def _logits(
    config: ModelConfig,
    classes: int,
    dtype: str,
    tokens: Tokens,
    spelling: Tokens | None,
    start: str = _RANDOM,
    words: Tokens | None = None,
    cosine: KerasTensor | None = None,
) -> KerasTensor:
    """MP-CNN on `tokens`. Behind a transformer it also gets the static `words` and the `cosine`.

    The output layers `start` at zeros in a model that is to start as a cosine alone.
    """
    # Static vectors match names and numbers better than states do, so both kinds are matched.
    kinds = {"": tokens} | ({} if words is None else {"_static": words})
    matches = {kind: layers.MatchChannels(name=f"matches{kind}")(kinds[kind]) for kind in kinds}
    channels = []
    if config.attention != "none":
        attention = layers.PairAttention(config.attention, config.max_tokens, name="attention")
        channels.append(attention(tokens))
    if config.match_channels:
        channels += matches.values()
    if spelling:
        channels.append(spelling["channels"])

    features = (
        _compare(config, tokens, _joined(channels, "channels"), dtype) if config.filters else []
    )
    if config.feature_dropout:
        dropout = Dropout(config.feature_dropout, name="feature_dropout")
        features = [dropout(part) for part in features]
    if config.sparse_features:
        features.append(layers.SparseFeatures(name="sparse")(tokens))
    if config.coverage:
        summaries = [
            layers.Coverage(symmetric=config.symmetric, name=f"coverage{kind}")(
                kinds[kind], matches[kind], *([spelling] if spelling and not kind else [])
            )
            for kind in kinds
        ]
        coverage = _joined(summaries if cosine is None else [*summaries, cosine], "summaries")
        features.append(Dense(COVERAGE_UNITS, "relu", name="coverage_hidden")(coverage))
    hidden = _hidden(config, _joined(features, "features"), dtype)

    logits = Dense(classes, kernel_initializer=start, name="output")(hidden)
    if config.coverage:
        logits += _linear_output(classes, start, "coverage_output")(coverage)
    if cosine is not None:
        logits += _linear_output(classes, "zeros", "cosine_output")(cosine)
    return logits


def _linear_output(classes: int, start: str, name: str) -> Dense:
    return Dense(classes, use_bias=False, kernel_initializer=start, name=name)


def _hidden(config: ModelConfig, features: KerasTensor, dtype: str) -> KerasTensor:
    as_pytorch = keras.initializers.VarianceScaling(1 / 3, "fan_in", "uniform")
    dense = Dense(config.hidden_units, kernel_initializer=as_pytorch, dtype=dtype, name="hidden")
    hidden = dense(features)
    if config.batch_renorm:
        hidden = layers.BatchRenormalization(name="renorm")(hidden)
    hidden = Activation(config.hidden_activation, name="activation")(hidden)
    return Dropout(config.dropout, name="dropout")(hidden) if config.dropout else hidden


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
