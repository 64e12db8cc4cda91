"""The default model's architecture as a hand-written ONNX graph, from `ids` to probabilities.

A converted graph has more nodes, which are what a single pair costs, and it computes on all of a
batch's padding. This one is only a fast path: every export is verified against the Keras layers,
and any other architecture is converted from them.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import onnx
from onnx import TensorProto

from keras_mpcnn._utils.arrays import smallest_exact
from keras_mpcnn._utils.onnx_builder import GraphBuilder
from keras_mpcnn.export.onnx_buckets import in_buckets
from keras_mpcnn.export.onnx_spelling import SpellingStage
from keras_mpcnn.export.onnx_text_sums import SUMS, calibrated, probabilities, summaries
from keras_mpcnn.layers._pairs import LARGE
from keras_mpcnn.layers.coverage import CENTRES, MISSED_CENTRES, MISSED_SPREADS, SPREAD
from keras_mpcnn.runtime.onnx_engine import NETWORK_OUTPUT
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.store.weights import (
    AFTER_LOGITS,
    CALIBRATION,
    FITTED_ROWS,
    FITTED_VECTORS,
    SPELLING,
    VECTORS,
    Layer,
    without_layers,
)
from keras_mpcnn.text.spelling import Traits

FLOAT = TensorProto.FLOAT
# Of `closest`, `exact`, `missed`, `in_code` and `missed * in_code`, some weighted by rarity. All
# channels are linear in these.
_TERMS = ("c", "cw", "e", "ew", "m", "d", "mw", "dw", "mdw")
_LAYERS = {Layer.EMBEDDING, Layer.SPELLING, Layer.HOLISTIC, Layer.HIDDEN, Layer.OUTPUT}
_LAYERS |= {Layer.COVERAGE, Layer.COVERAGE_HIDDEN, Layer.COVERAGE_OUTPUT}
_OPTIONAL_LAYERS = (Layer.EXCERPTS, Layer.SHORTLIST, Layer.SHORTLIST_OUTPUT, *AFTER_LOGITS)
# What the graph computes of the options that leave no trace in the names of the weights.
_OPTIONS = {"match_channels": True, "attention": "none", "wide": True, "poolings": ("max",)}
_OPTIONS |= {"shared_filters": False, "infinite_width": "none", "sparse_features": False}
_OPTIONS |= {"horizontal": ("cosine", "euclidean"), "horizontal_form": "per_filter"}
_OPTIONS |= {"vertical": ("cosine", "euclidean", "abs_diff"), "vertical_widths": "all"}


def fits_the_graph(trained: TrainedModel) -> bool:
    """Whether `default_model_graph` computes this model, by the layers that it holds."""
    layers = {name.partition("/")[0] for name in without_layers(trained.weights, *_OPTIONAL_LAYERS)}
    return layers == _LAYERS and _OPTIONS.items() <= trained.config.options().items()


def default_model_graph(trained: TrainedModel) -> onnx.GraphProto:
    op, config = GraphBuilder("mpcnn"), trained.config.model
    pooled = len(config.widths) * config.filters
    sizes = [2 * pooled, 2 * SUMS, 3, 1]
    features = in_buckets(op, "ids", _TokenStage(op, trained), sum(sizes))
    views, sums, cosines, shortlist_cosine = op.split(features, sizes, axis=1)

    widths = len(config.widths)
    views = op("Reshape", op(config.activation.title(), views), [-1, 2 * widths, config.filters])
    a, b = op.split(views, 2, axis=1)
    found = summaries(op, sums, cosines, config.symmetric)
    comparisons = [*_horizontal(op, a, b), _vertical(op, views, widths, config.symmetric)]
    logits = _logits(op, trained, comparisons, found.coverage)
    if trained.has_fitted_cosine:
        logits = op(
            "Gemm", shortlist_cosine, trained.weights[Layer.SHORTLIST_OUTPUT / "kernel"], logits
        )
    if CALIBRATION in trained.weights:
        logits = calibrated(op, trained.weights[CALIBRATION], logits, shortlist_cosine, found)
    op("Identity", probabilities(op, trained, logits, found), name=NETWORK_OUTPUT)
    return op.graph([], [])


class _TokenStage:
    """All that is computed for each token: matching, spelling, the filters and coverage's sums.

    What depends on a token alone is a table over the vocabulary. The tables are written as nodes,
    which onnxruntime evaluates as it loads, so they add nothing to the file.
    """

    def __init__(self, op: GraphBuilder, trained: TrainedModel) -> None:
        self._weights, self._widths = trained.weights, trained.config.model.widths
        self._scores_empty_texts = trained.task.score_weights is None  # other tasks reject them
        vectors = self._stored(op, VECTORS)
        rarity, is_digit = (
            op("Unsqueeze", self._stored(op, Layer.EMBEDDING / name), [1])
            for name in ("rarity", "is_digit")
        )
        present = op("Cast", np.arange(trained.tokenizer.size)[:, None] > 0, to=FLOAT)
        norms = op("Sqrt", op("Add", _sum(op, op("Mul", vectors, vectors), 1), np.float32(1e-12)))
        self._directions = op("Div", vectors, norms)
        factors = (rarity if term.endswith("w") else present for term in _TERMS)
        self._term_factors = op("Concat", *factors, axis=1)
        learned = self._learned_weights(op, vectors, rarity, is_digit)
        token_weights = op("Concat", learned, present, axis=1)
        self._fitted = self._fitted_table(op, vectors, rarity) if trained.has_fitted_cosine else ""
        # Unless it has fitted vectors, the shortlist's cosine is one more of coverage's kind.
        scales = token_weights if self._fitted else op("Concat", token_weights, rarity, axis=1)
        self._scales = op("Mul", scales, norms)
        spellings = trained.weights[SPELLING]
        self._spelling = SpellingStage(op, spellings, token_weights, 3)

        # One more row, of zeros, is the margin before a text. The last column adds the bias.
        has_letters = op("Cast", spellings[:, [Traits._fields.index("letters")]] > 0, to=FLOAT)
        is_padding = op("Sub", np.float32(1), present)
        inputs = op("Concat", vectors, present, rarity, has_letters, is_padding, axis=1)
        inputs = op("Pad", op("Pad", inputs, [0, 0, 1, 0]), [0, 0, 0, 1], np.float32(1))
        self._filters = {width: self._folded_filters(op, inputs, width) for width in self._widths}

    def __call__(self, op: GraphBuilder, groups: list[str]) -> str:
        """Both texts' pooled responses, both texts' sums, and the cosines of their mean vectors."""

        def sides(values: Sequence[str]) -> Sequence[str]:
            return values if len(groups) == 2 else op.split(values[0], 2)

        def best_in_other(table: str) -> list[str]:
            of_a, of_b = (op("ReduceMax", table, [axis]) for axis in (2, 1))
            best = [of_a, op("Reshape", of_b, [0, -1, 1])]
            return best if len(groups) == 2 else [op("Concat", *best, axis=0)]

        directions = [op("Gather", self._directions, ids) for ids in groups]
        (a, b), (ids_a, ids_b) = sides(directions), sides(groups)
        closest = [op("Relu", best) for best in best_in_other(op("MatMul", a, _turned(op, b)))]
        same = op("Equal", op("Unsqueeze", ids_a, [2]), op("Unsqueeze", ids_b, [1]))
        exact = best_in_other(op("Cast", same, to=FLOAT))

        views, sums = [], []
        for ids, c, e, spelled in zip(
            groups, closest, exact, self._spelling(op, groups), strict=True
        ):
            m_and_d = spelled.missed_and_in_code
            md = op("ReduceProd", m_and_d, [2])
            terms = op("Concat", c, c, e, e, m_and_d, m_and_d, md, axis=2)
            views.append(self._pooled_responses(op, ids, terms))
            columns = op("Concat", _bins(op, terms), c, m_and_d, md, axis=2)
            sums.append(op("Flatten", op("MatMul", _turned(op, spelled.weights), columns)))
        vectors = [
            op("MatMul", _turned(op, op("Gather", self._scales, ids)), rows)
            for ids, rows in zip(groups, directions, strict=True)
        ]
        if self._fitted:
            fitted = (_sum(op, op("Gather", self._fitted, ids), 1) for ids in groups)
            vectors = [op("Concat", *both, axis=1) for both in zip(vectors, fitted, strict=True)]
        return op("Concat", *sides(views), *sides(sums), _cosines(op, vectors), axis=1)

    def _pooled_responses(self, op: GraphBuilder, ids: str, terms: str) -> str:
        """As `layers.HolisticConvolution`, before the activation: [N, widths * filters]."""
        channels = op("Mul", terms, op("Gather", self._term_factors, ids))
        margin = max(self._widths) - 1
        # What stands at each place of the widest window, for every start of such a window.
        last, shifts = op("Pad", ids, [0, 0, 0, margin]), range(margin, 0, -1)
        id_places = [*(op("Pad", last, [0, by, 0, -by], np.int32(-1)) for by in shifts), last]
        channel_places = [op("Pad", channels, [0, by, 0, 0, margin - by, 0]) for by in [*shifts, 0]]
        pooled = []
        for width, (tables, channel_kernel) in self._filters.items():
            seen = [ids] if width == 1 else id_places[-width:]
            windows = channels if width == 1 else op("Concat", *channel_places[-width:], axis=2)
            looked_up = map(partial(op, "Gather"), tables, seen)
            responses = op("Sum", op("MatMul", windows, channel_kernel), *looked_up)
            pooled.append(op("ReduceMax", responses, [1], keepdims=0))
            if width == 1 and self._scores_empty_texts:  # such a text has one window, of padding
                is_empty = op("Equal", op("Slice", ids, [0], [1], [1]), np.int32(0))
                bias = self._weights[Layer.HOLISTIC / "max_1_bias"]
                pooled[-1] = op("Where", is_empty, bias, pooled[-1])
        return op("Concat", *pooled, axis=1)

    def _fitted_table(self, op: GraphBuilder, vectors: str, rarity: str) -> str:
        """What `layers.WordCosine` sums."""
        rows = self._weights[FITTED_ROWS].astype(np.int32)
        fitted = op("Gather", self._stored(op, FITTED_VECTORS), rows)
        return op("Mul", op("Where", rows[:, None] > 0, fitted, vectors), rarity)

    def _stored(self, op: GraphBuilder, name: str) -> str:
        values = self._weights[name].copy()
        values[0] = 0
        return op("Cast", smallest_exact(values), to=FLOAT)

    def _learned_weights(self, op: GraphBuilder, vectors: str, rarity: str, is_digit: str) -> str:
        """As `layers.Coverage.token_weights`."""
        vector_kernel, trait_kernel, hidden_bias, kernel, bias = (
            self._weights[Layer.COVERAGE / name]
            for name in (
                "vector_kernel",
                "trait_kernel",
                "hidden_bias",
                "weight_kernel",
                "weight_bias",
            )
        )
        traits = op("Gemm", op("Concat", rarity, is_digit, axis=1), trait_kernel, hidden_bias)
        hidden = op("Tanh", op("Gemm", vectors, vector_kernel, traits))
        return op("Mul", rarity, op("Softplus", op("Gemm", hidden, kernel, bias)))

    def _folded_filters(self, op: GraphBuilder, inputs: str, width: int) -> tuple[list[str], str]:
        """A table of responses for each place of a window, and the kernel of the channels.

        What the channels hold besides `_TERMS` goes into the tables. So do the bias, and the mask
        of a window that starts on padding.
        """
        kernel, channel_kernel, bias = (
            self._weights[Layer.HOLISTIC / f"max_{width}_{name}"]
            for name in ("kernel", "channel_kernel", "bias")
        )
        close, exact, rare_exact, rare_distant, *spelling = channel_kernel.transpose(1, 0, 2)
        spelled, rare_missed, found_code, missed_code, in_code = spelling
        tables = []
        for place in range(width):
            mask_and_bias = np.stack([np.full_like(bias, -LARGE), bias]) * (place == 0)
            constants = [-close[place], rare_distant[place], spelled[place]]
            rows = np.vstack([kernel[place], *constants, mask_and_bias])
            tables.append(op("MatMul", inputs, rows))
        by_term = [2 * close, -rare_distant, exact, rare_exact, -2 * spelled, in_code]
        by_term += [rare_missed, found_code, missed_code - found_code]
        return tables, op.constant(np.stack(by_term, axis=1).reshape(len(_TERMS) * width, -1))


def _bins(op: GraphBuilder, terms: str) -> str:
    """The kernels of `layers.Coverage`. A last one of infinite spread is 1 for every token."""
    picked = [_TERMS.index("c")] * len(CENTRES) + [_TERMS.index("m")] * (len(MISSED_CENTRES) + 1)
    centres = np.r_[CENTRES, MISSED_CENTRES, 0].astype(np.float32)
    sharpness = -0.5 / np.r_[[SPREAD] * len(CENTRES), MISSED_SPREADS, np.inf] ** 2
    offsets = op("Sub", op("MatMul", terms, np.eye(len(_TERMS), dtype="f")[:, picked]), centres)
    return op("Exp", op("Mul", op("Mul", offsets, offsets), sharpness.astype(np.float32)))


def _cosines(op: GraphBuilder, groups: list[str]) -> str:
    """Of both texts' vectors [n, k, d], which come as the ids do."""
    if len(groups) == 1:
        units = op.split(op("LpNormalization", groups[0]), 2)
        return op("ReduceSum", op("Mul", *units), [2], keepdims=0)
    # LpNormalization takes fewer nodes, but five times as long for each value.
    a, b = groups
    products = (op("Mul", *factors) for factors in ((a, b), (a, a), (b, b)))
    inner, *squares = (op("ReduceSum", own, [2], keepdims=0) for own in products)
    return op("Div", inner, op("Max", op("Sqrt", op("Mul", *squares)), np.float32(1e-30)))


def _horizontal(op: GraphBuilder, a: str, b: str) -> list[str]:
    """As `layers.HorizontalComparison`, on views [n, widths, filters]."""
    units = (op("LpNormalization", views, axis=1) for views in (a, b))
    cosines = op("ReduceSum", op("Mul", *units), [1], keepdims=0)
    return [cosines, op("ReduceL2", op("Sub", a, b), [1], keepdims=0)]


def _vertical(op: GraphBuilder, views: str, widths: int, symmetric: bool) -> str:
    """As `layers.VerticalComparison` of all widths, on both texts' views [n, 2 * widths, filters]."""
    a, b = op.split(op("LpNormalization", views), 2, axis=1)
    cosines = op("Reshape", op("MatMul", a, _turned(op, b)), [0, -1, 1])
    of_a, of_b = np.split(np.eye(2 * widths, dtype=np.float32), 2)
    difference = op("MatMul", (of_a[:, None] - of_b).reshape(widths**2, -1), views)
    features = op("Concat", cosines, op("ReduceL2", difference, [2]), op("Abs", difference), axis=2)
    if symmetric:
        (i, j), rows = np.triu_indices(widths), np.eye(widths**2, dtype=np.float32)
        both_ways = (rows[i * widths + j] + rows[j * widths + i]) / 2
        features = op("MatMul", both_ways, features)
    return op("Flatten", features)


def _logits(op: GraphBuilder, trained: TrainedModel, comparisons: list[str], coverage: str) -> str:
    def dense(layer: Layer, inputs: str) -> str:
        return op(
            "Gemm", inputs, trained.weights[layer / "kernel"], trained.weights[layer / "bias"]
        )

    features = op(
        "Concat", *comparisons, op("Relu", dense(Layer.COVERAGE_HIDDEN, coverage)), axis=1
    )
    hidden = op(trained.config.model.hidden_activation.title(), dense(Layer.HIDDEN, features))
    return op(
        "Gemm",
        coverage,
        trained.weights[Layer.COVERAGE_OUTPUT / "kernel"],
        dense(Layer.OUTPUT, hidden),
    )


def _sum(op: GraphBuilder, values: str, axis: int) -> str:
    return op("ReduceSum", values, [axis])


def _turned(op: GraphBuilder, matrices: str) -> str:
    """onnxruntime folds this into the product that follows."""
    return op("Transpose", matrices, perm=[0, 2, 1])
