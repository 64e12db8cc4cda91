"""The network of our three main presets as a hand-written ONNX graph, from `ids` to probabilities.

A converted graph has more nodes, which are what a single pair costs, and it computes on all of a
batch's padding. This one is only a fast path: every export is verified against the Keras layers,
and any other architecture is converted from them.
"""

import numpy as np
import onnx

from keras_mpcnn._utils.onnx_builder import GraphBuilder
from keras_mpcnn.export.onnx_buckets import in_buckets
from keras_mpcnn.export.onnx_text_sums import TextSums, calibrated, probabilities
from keras_mpcnn.export.onnx_token_rows import BatchRows, VocabularyRows, stored
from keras_mpcnn.export.onnx_token_stage import TokenStage, turned
from keras_mpcnn.frontends import front_end_of
from keras_mpcnn.runtime.onnx_engine import NETWORK_OUTPUT
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.store.weights import AFTER_LOGITS, CALIBRATION, VECTORS, Layer, without_layers

_LAYERS = {Layer.EMBEDDING, Layer.SPELLING, Layer.HOLISTIC, Layer.HIDDEN, Layer.OUTPUT}
_LAYERS |= {Layer.COVERAGE, Layer.COVERAGE_HIDDEN, Layer.COVERAGE_OUTPUT}
_OPTIONAL_LAYERS = (Layer.EXCERPTS, Layer.SHORTLIST, Layer.SHORTLIST_OUTPUT, *AFTER_LOGITS)
_FRONT_END_LAYERS = (Layer.STATIC_COVERAGE, Layer.COSINE, Layer.COSINE_OUTPUT, Layer.SUMMARY)
# What the graph computes of the options that leave no trace in the names of the weights.
_OPTIONS = {"match_channels": True, "attention": "none", "wide": True, "poolings": ("max",)}
_OPTIONS |= {"shared_filters": False, "infinite_width": "none", "sparse_features": False}
_OPTIONS |= {"horizontal": ("cosine", "euclidean"), "horizontal_form": "per_filter"}
_OPTIONS |= {"vertical": ("cosine", "euclidean", "abs_diff")}


def fits_the_graph(trained: TrainedModel) -> bool:
    """Whether `network_graph` computes this model, by the layers that it holds."""
    names = without_layers(trained.weights, *_OPTIONAL_LAYERS, *_FRONT_END_LAYERS)
    layers = {name.partition("/")[0] for name in names if not name.startswith(Layer.TRANSFORMER)}
    return layers == _LAYERS and _OPTIONS.items() <= trained.config.options().items()


def network_graph(trained: TrainedModel) -> onnx.GraphProto:
    op, config, weights = GraphBuilder("mpcnn"), trained.config.model, trained.weights
    vectors = stored(op, weights[VECTORS], "vectors")
    reading = front_end_of(trained).reading_nodes(op)
    tokens = VocabularyRows(vectors)
    if reading.ids:
        tokens = BatchRows(op, reading.ids, vectors, reading.leading_tokens)

    layout, widths = TextSums(len(tokens.vectors), reading.added_tokens), len(config.widths)
    word_cosine = not reading.shortlist_cosine
    sizes = [2 * widths * config.filters, 2 * layout.size, *[3] * layout.kinds, *[1] * word_cosine]
    features = in_buckets(
        op, tokens.slots, TokenStage(op, trained, tokens, word_cosine), sum(sizes)
    )
    views, sums, *cosines = op.split(features, sizes, axis=1)
    shortlist_cosine = reading.shortlist_cosine or cosines.pop()

    found = layout.summaries(op, sums, config.symmetric)
    by_kind = (part for own in zip(found.histograms, cosines, strict=True) for part in own)
    coverage = op("Concat", *by_kind, *filter(None, [reading.score]), axis=1)
    views = op("Reshape", op(config.activation.title(), views), [-1, 2 * widths, config.filters])
    comparisons = [*_horizontal(op, views), _vertical(op, views, trained)]

    def dense(layer: Layer, inputs: str, added: str = "") -> str:
        return op("Gemm", inputs, weights[layer / "kernel"], added or weights[layer / "bias"])

    small = {Layer.COVERAGE_HIDDEN: coverage, Layer.SUMMARY: reading.summary}
    summaries = [op("Relu", dense(layer, inputs)) for layer, inputs in small.items() if inputs]
    hidden = dense(Layer.HIDDEN, op("Concat", *comparisons, *summaries, axis=1))
    logits = dense(Layer.OUTPUT, op(config.hidden_activation.title(), hidden))
    logits = dense(Layer.COVERAGE_OUTPUT, coverage, logits)
    if reading.score:
        logits = dense(Layer.COSINE_OUTPUT, reading.score, logits)
    if trained.has_fitted_cosine:
        logits = dense(Layer.SHORTLIST_OUTPUT, shortlist_cosine, logits)
    if CALIBRATION in weights:
        logits = calibrated(op, weights[CALIBRATION], logits, shortlist_cosine, found)
    op("Identity", probabilities(op, trained, logits, found), name=NETWORK_OUTPUT)
    return op.graph([], [])


def _horizontal(op: GraphBuilder, views: str) -> list[str]:
    """As `layers.HorizontalComparison`, on both texts' views [n, 2 * widths, filters]."""
    a, b = op.split(views, 2, axis=1)
    units = (op("LpNormalization", own, axis=1) for own in (a, b))
    cosines = op("ReduceSum", op("Mul", *units), [1], keepdims=0)
    return [cosines, op("ReduceL2", op("Sub", a, b), [1], keepdims=0)]


def _vertical(op: GraphBuilder, views: str, trained: TrainedModel) -> str:
    """As `layers.VerticalComparison`, on the same."""
    config = trained.config.model
    widths, all_widths = len(config.widths), config.vertical_widths == "all"
    a, b = op.split(op("LpNormalization", views), 2, axis=1)
    of_a, of_b = np.split(np.eye(2 * widths, dtype=np.float32), 2)
    if all_widths:
        cosines = op("Reshape", op("MatMul", a, turned(op, b)), [0, -1, 1])
        difference = op("MatMul", (of_a[:, None] - of_b).reshape(widths**2, -1), views)
    else:
        cosines = op("ReduceSum", op("Mul", a, b), [2])
        difference = op("MatMul", of_a - of_b, views)
    features = op("Concat", cosines, op("ReduceL2", difference, [2]), op("Abs", difference), axis=2)
    if all_widths and config.symmetric:
        (i, j), rows = np.triu_indices(widths), np.eye(widths**2, dtype=np.float32)
        features = op("MatMul", (rows[i * widths + j] + rows[j * widths + i]) / 2, features)
    return op("Flatten", features)
