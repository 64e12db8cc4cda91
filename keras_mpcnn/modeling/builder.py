"""A `ModelConfig` and a front end as one functional Keras model."""

from typing import Any

import keras
import numpy as np
from keras import KerasTensor
from keras.layers import Activation, Concatenate, Dense, Dropout

from keras_mpcnn import layers
from keras_mpcnn.config import ModelConfig
from keras_mpcnn.errors import InputError, setting
from keras_mpcnn.frontends import front_end_for
from keras_mpcnn.frontends.front_end import FrontEnd, Reading, Tokens
from keras_mpcnn.frontends.word_vectors import WordVectors
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.store.weights import CALIBRATION, CODE_PENALTY, SENTENCE_MARKS, VECTORS, Layer

COVERAGE_UNITS, SUMMARY_UNITS = 64, 128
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
    if front_end_for(config) is not WordVectors:
        raise InputError(
            "build_model has no pretrained transformer to put in context_layers.\n"
            'Fit Matcher("accurate"), and take its `model`.'
        )
    inputs = _inputs()
    words = _embedding(config, vectors)(layers.StackTexts(name="stack")(*inputs))
    spelling = _spelling(config, words, len(vectors))
    logits = _logits(config, classes, dtype, Reading(words, None), spelling)
    return keras.Model(inputs, Activation("softmax", name="probabilities")(logits), name="mpcnn")


def build_for(front_end: FrontEnd, dtype: str = "float32") -> keras.Model:
    """The layers of a stored model. Of its weights, only the word vectors are assigned."""
    trained, inputs = front_end.trained, _inputs()
    if not trained.excerpter:
        return keras.Model(inputs, _network(front_end, dtype, inputs), name="mpcnn")
    config, size = trained.config.model, trained.weights[SENTENCE_MARKS].shape[1]
    take = layers.TakeExcerpts(size, config.window, config.max_tokens, name=Layer.EXCERPTS.value)
    *excerpts, rows = take(*inputs)
    probabilities = _network(front_end, dtype, excerpts)
    if trained.excerpter.takes_several:
        probabilities = layers.BestWindow(name="best_window")(probabilities, rows)
    return keras.Model(inputs, probabilities, name="mpcnn")


def _network(front_end: FrontEnd, dtype: str, texts: list[KerasTensor]) -> KerasTensor:
    trained, ids = front_end.trained, layers.StackTexts(name="stack")(*texts)
    config, vectors = trained.config.model, trained.weights[VECTORS]
    embedding, (framed, leading_tokens) = _embedding(config, vectors), front_end.framed(ids)
    words = embedding(framed)
    spelling = _spelling(config, words, len(vectors), leading_tokens)
    totals = spelling and spelling["totals"]

    if (probabilities := front_end.own_probabilities(words, embedding, totals)) is None:
        logits = _stored_logits(trained, dtype, front_end.reading(words, embedding), spelling)
        if CODE_PENALTY in trained.weights:
            probabilities = layers.MatchRules(name=Layer.RULES.value)(logits, totals, ids)
        else:
            probabilities = Activation("softmax", name="probabilities")(logits)
    if trained.task.score_weights is None:
        return probabilities
    return layers.RejectEmptyTexts(name="reject_empty")(probabilities, ids)


def _inputs() -> list[KerasTensor]:
    return [keras.Input((None,), dtype="int32", name=f"ids_{side}") for side in "ab"]


def _embedding(config: ModelConfig, vectors: np.ndarray) -> layers.TokenEmbedding:
    size, dimensions = vectors.shape
    embedding = layers.TokenEmbedding(
        size, dimensions, config.train_vectors, name=Layer.EMBEDDING.value
    )
    embedding.build((None, None))
    embedding.vectors.assign(vectors)
    return embedding


def _spelling(config: ModelConfig, words: Tokens, size: int, skipped: int = 0) -> Tokens | None:
    return (
        layers.Spelling(size, skipped, name=Layer.SPELLING.value)(words)
        if config.spelling
        else None
    )


def _stored_logits(
    trained: TrainedModel, dtype: str, reading: Reading, spelling: Tokens | None
) -> KerasTensor:
    """MP-CNN, plus what the shortlist's cosine adds, and any calibration."""
    classes, is_fitted = len(trained.task.labels), trained.has_fitted_cosine
    start = "zeros" if is_fitted or reading.score is not None else _RANDOM
    logits = _logits(trained.config.model, classes, dtype, reading, spelling, start)
    if is_fitted:
        logits += _linear_output(classes, "zeros", Layer.SHORTLIST_OUTPUT)(reading.shortlist_cosine)
    logits = keras.layers.Identity(name="logits")(logits)
    if CALIBRATION not in trained.weights:
        return logits
    likeness = [reading.shortlist_cosine, spelling["totals"]] if spelling else []
    return layers.Calibration(name=Layer.CALIBRATION.value)(logits, *likeness)


def _logits(
    config: ModelConfig,
    classes: int,
    dtype: str,
    reading: Reading,
    spelling: Tokens | None,
    start: str = _RANDOM,
) -> KerasTensor:
    """MP-CNN. The output layers `start` at zeros in a model that is to start as one score."""
    tokens, _, words, score, summary = reading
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
        names = {"": Layer.COVERAGE, "_static": Layer.STATIC_COVERAGE}
        summaries = [
            layers.Coverage(symmetric=config.symmetric, name=names[kind].value)(
                kinds[kind], matches[kind], *([spelling] if spelling and not kind else [])
            )
            for kind in kinds
        ]
        coverage = _joined(summaries if score is None else [*summaries, score], "summaries")
        features.append(Dense(COVERAGE_UNITS, "relu", name=Layer.COVERAGE_HIDDEN.value)(coverage))
    if summary is not None:
        summary = Dropout(config.feature_dropout, name="summary_dropout")(summary)
        features.append(Dense(SUMMARY_UNITS, "relu", name=Layer.SUMMARY.value)(summary))
    hidden = _hidden(config, _joined(features, "features"), dtype)

    logits = Dense(classes, kernel_initializer=start, name=Layer.OUTPUT.value)(hidden)
    if config.coverage:
        logits += _linear_output(classes, start, Layer.COVERAGE_OUTPUT)(coverage)
    if score is not None:
        logits += _linear_output(classes, "zeros", Layer.COSINE_OUTPUT)(score)
    return logits


def _linear_output(classes: int, start: str, layer: Layer) -> Dense:
    return Dense(classes, use_bias=False, kernel_initializer=start, name=layer.value)


def _hidden(config: ModelConfig, features: KerasTensor, dtype: str) -> KerasTensor:
    as_pytorch = keras.initializers.VarianceScaling(1 / 3, "fan_in", "uniform")
    dense = Dense(
        config.hidden_units, kernel_initializer=as_pytorch, dtype=dtype, name=Layer.HIDDEN.value
    )
    hidden = dense(features)
    if config.batch_renorm:
        hidden = layers.BatchRenormalization(name=Layer.RENORM.value)(hidden)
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
        config.filters, poolings=config.poolings, name=Layer.HOLISTIC.value, **filters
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
