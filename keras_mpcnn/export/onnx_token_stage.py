"""All that the hand-written graph computes for each token: matches, filters and coverage's sums.

What depends on a token alone is a table with a row for each. The tables are written as nodes, so
they add nothing to the file.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from onnx import TensorProto

from keras_mpcnn._utils.onnx_builder import GraphBuilder
from keras_mpcnn.export.onnx_spelling import SpellingStage
from keras_mpcnn.export.onnx_token_rows import VocabularyRows, stored
from keras_mpcnn.layers._pairs import LARGE
from keras_mpcnn.layers.coverage import CENTRES, MISSED_CENTRES, MISSED_SPREADS, SPREAD
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.store.weights import FITTED_ROWS, FITTED_VECTORS, RARITY, SPELLING, Layer

FLOAT = TensorProto.FLOAT
# Of `closest` for each kind of vectors, and then of `exact`, `missed`, `in_code` and their product,
# some weighted by rarity. All channels are linear in these.
_KIND_TERMS, _OTHER_TERMS = ("c", "cw"), ("e", "ew", "m", "d", "mw", "dw", "mdw")
_COVERAGES = (Layer.COVERAGE, Layer.STATIC_COVERAGE)
_WEIGHTING = ("vector_kernel", "trait_kernel", "hidden_bias", "weight_kernel", "weight_bias")


class TokenStage:
    """With `word_cosine`, it also gives that of `layers.WordCosine`."""

    def __init__(
        self, op: GraphBuilder, trained: TrainedModel, tokens: VocabularyRows, word_cosine: bool
    ) -> None:
        self._weights, self._widths = trained.weights, trained.config.model.widths
        self._tokens, self._terms = tokens, (*_KIND_TERMS * len(tokens.vectors), *_OTHER_TERMS)
        self._scores_empty_texts = trained.task.score_weights is None  # other tasks reject them
        rarity, is_digit, present = (
            tokens.rows(op, column[:, None])
            for column in (
                self._weights[RARITY],
                self._weights[Layer.EMBEDDING / "is_digit"],
                np.ones(trained.tokenizer.size),
            )
        )
        factors = (rarity if term.endswith("w") else present for term in self._terms)
        self._term_factors = op("Concat", *factors, axis=1)

        is_fitted = word_cosine and trained.has_fitted_cosine
        self._fitted = self._fitted_table(op, rarity) if is_fitted else ""
        traits, learned = op("Concat", rarity, is_digit, axis=1), []
        self._directions, self._scales = [], []
        for vectors, layer in zip(tokens.vectors, _COVERAGES, strict=False):
            squares = op("ReduceSum", op("Mul", vectors, vectors), [1])
            norms = op("Sqrt", op("Add", squares, np.float32(1e-12)))
            learned.append(op("Mul", rarity, self._weighting(op, layer, vectors, traits)))
            # Unless it has fitted vectors, the word cosine is one more of coverage's kind.
            has_word_cosine = word_cosine and not is_fitted and vectors == tokens.vectors[-1]
            scales = op("Concat", learned[-1], present, *[rarity] * has_word_cosine, axis=1)
            self._directions.append(op("Div", vectors, norms))
            self._scales.append(op("Mul", scales, norms))
        spellings = tokens.spelling_rows(op, self._weights[SPELLING])
        self._spelling = SpellingStage(op, spellings, [*learned, present], 2 * len(learned) + 1)

        # One more row, of zeros, is the margin before a text. The last column adds the bias.
        flags = present, rarity, self._spelling.has_letters, op("Sub", np.float32(1), present)
        inputs = op("Concat", tokens.vectors[0], *flags, axis=1)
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

        closest, means = [], []  # by kind, and then by group
        for table, scales in zip(self._directions, self._scales, strict=True):
            directions = [op("Gather", table, slots) for slots in groups]
            a, b = sides(directions)
            best = best_in_other(op("MatMul", a, turned(op, b)))
            closest.append([op("Relu", own) for own in best])
            weights = (turned(op, op("Gather", scales, slots)) for slots in groups)
            means.append([*map(partial(op, "MatMul"), weights, directions)])
        if self._fitted:
            means.append([op("ReduceSum", op("Gather", self._fitted, own), [1]) for own in groups])
        ids_a, ids_b = sides([self._tokens.ids(op, slots) for slots in groups])
        same = op("Equal", op("Unsqueeze", ids_a, [2]), op("Unsqueeze", ids_b, [1]))
        exact = best_in_other(op("Cast", same, to=FLOAT))

        views, sums = [], []
        by_group = zip(groups, exact, self._spelling(op, groups), *closest, strict=True)
        for slots, e, spelled, *by_kind in by_group:
            m_and_d = spelled.missed_and_in_code
            md = op("ReduceProd", m_and_d, [2])
            twice = (term for term in (*by_kind, e, m_and_d) for _ in range(2))
            terms = op("Concat", *twice, md, axis=2)
            views.append(self._pooled_responses(op, slots, terms))
            columns = op("Concat", self._bins(op, terms), *by_kind, m_and_d, md, axis=2)
            sums.append(op("Flatten", op("MatMul", turned(op, spelled.weights), columns)))
        vectors = means[0]
        if means[1:]:
            vectors = [op("Concat", *own, axis=1) for own in zip(*means, strict=True)]
        return op("Concat", *sides(views), *sides(sums), _cosines(op, vectors), axis=1)

    def _pooled_responses(self, op: GraphBuilder, slots: str, terms: str) -> str:
        """As `layers.HolisticConvolution`, before the activation: [N, widths * filters]."""
        channels = op("Mul", terms, op("Gather", self._term_factors, slots))
        margin = max(self._widths) - 1
        # What stands at each place of the widest window, for every start of such a window.
        last, shifts = op("Pad", slots, [0, 0, 0, margin]), range(margin, 0, -1)
        slot_places = [*(op("Pad", last, [0, by, 0, -by], np.int32(-1)) for by in shifts), last]
        channel_places = [op("Pad", channels, [0, by, 0, 0, margin - by, 0]) for by in [*shifts, 0]]
        pooled = []
        for width, (tables, channel_kernel) in self._filters.items():
            seen = [slots] if width == 1 else slot_places[-width:]
            windows = channels if width == 1 else op("Concat", *channel_places[-width:], axis=2)
            looked_up = map(partial(op, "Gather"), tables, seen)
            responses = op("Sum", op("MatMul", windows, channel_kernel), *looked_up)
            pooled.append(op("ReduceMax", responses, [1], keepdims=0))
            if width == 1 and self._scores_empty_texts:  # such a text has one window, of padding
                is_empty = op("Equal", op("Slice", slots, [0], [1], [1]), np.int32(0))
                bias = self._weights[Layer.HOLISTIC / "max_1_bias"]
                pooled[-1] = op("Where", is_empty, bias, pooled[-1])
        return op("Concat", *pooled, axis=1)

    def _bins(self, op: GraphBuilder, terms: str) -> str:
        """The kernels of `layers.Coverage`. A last one of infinite spread is 1 for every token."""
        closest = [place for place, term in enumerate(self._terms) if term == "c"]
        missed = [self._terms.index("m")] * (len(MISSED_CENTRES) + 1)
        picks = np.eye(len(self._terms), dtype="f")[:, [*np.repeat(closest, len(CENTRES)), *missed]]
        centres = np.r_[np.tile(CENTRES, len(closest)), MISSED_CENTRES, 0].astype(np.float32)
        spreads = np.r_[[SPREAD] * len(CENTRES) * len(closest), MISSED_SPREADS, np.inf]
        offsets = op("Sub", op("MatMul", terms, picks), centres)
        return op("Exp", op("Mul", op("Mul", offsets, offsets), (-0.5 / spreads**2).astype("f")))

    def _fitted_table(self, op: GraphBuilder, rarity: str) -> str:
        """What `layers.WordCosine` sums."""
        rows = op("Cast", self._tokens.rows(op, self._weights[FITTED_ROWS]), to=TensorProto.INT32)
        fitted = op("Gather", stored(op, self._weights[FITTED_VECTORS]), rows)
        is_fitted = op("Unsqueeze", op("Cast", rows, to=TensorProto.BOOL), [1])
        return op("Mul", op("Where", is_fitted, fitted, self._tokens.vectors[-1]), rarity)

    def _weighting(self, op: GraphBuilder, layer: Layer, vectors: str, traits: str) -> str:
        """What `layers.Coverage.token_weights` multiplies the rarity by."""
        by_vector, by_trait, hidden_bias, *output = (self._weights[layer / w] for w in _WEIGHTING)
        hidden = op("Gemm", vectors, by_vector, op("Gemm", traits, by_trait, hidden_bias))
        return op("Softplus", op("Gemm", op("Tanh", hidden), *output))

    def _folded_filters(self, op: GraphBuilder, inputs: str, width: int) -> tuple[list[str], str]:
        """A table of responses for each place of a window, and the kernel of the terms.

        What the channels hold besides the terms goes into the tables. So do the bias, and the mask
        of a window that starts on padding.
        """
        kernel, channel_kernel, bias = (
            self._weights[Layer.HOLISTIC / f"max_{width}_{name}"]
            for name in ("kernel", "channel_kernel", "bias")
        )
        matches, spelling = np.split(channel_kernel.transpose(1, 0, 2), [-5])
        close, exact, rare_exact, rare_distant = (matches[channel::4] for channel in range(4))
        spelled, rare_missed, found_code, missed_code, in_code = spelling
        tables = []
        for place in range(width):
            mask_and_bias = np.stack([np.full_like(bias, -LARGE), bias]) * (place == 0)
            constants = [-close.sum(0)[place], rare_distant.sum(0)[place], spelled[place]]
            rows = np.vstack([kernel[place], *constants, mask_and_bias])
            tables.append(op("MatMul", inputs, rows))
        by_term = [term for kind in zip(2 * close, -rare_distant, strict=True) for term in kind]
        by_term += [exact.sum(0), rare_exact.sum(0), -2 * spelled, in_code]
        by_term += [rare_missed, found_code, missed_code - found_code]
        return tables, op.constant(np.stack(by_term, axis=1).reshape(len(by_term) * width, -1))


def turned(op: GraphBuilder, matrices: str) -> str:
    """onnxruntime folds this into the product that follows."""
    return op("Transpose", matrices, perm=[0, 2, 1])


def _cosines(op: GraphBuilder, groups: list[str]) -> str:
    """Of both texts' vectors [n, k, d], which come as the tokens do."""
    if len(groups) == 1:
        units = op.split(op("LpNormalization", groups[0]), 2)
        return op("ReduceSum", op("Mul", *units), [2], keepdims=0)
    # LpNormalization takes fewer nodes, but is slow for many values.
    a, b = groups
    products = (op("Mul", *factors) for factors in ((a, b), (a, a), (b, b)))
    inner, *squares = (op("ReduceSum", own, [2], keepdims=0) for own in products)
    return op("Div", inner, op("Max", op("Sqrt", op("Mul", *squares)), np.float32(1e-30)))
