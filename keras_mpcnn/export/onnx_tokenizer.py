"""The tokenizer as an ONNX graph that stock onnxruntime runs.

Nearly every word is a whole piece in lower, Title or UPPER case, and one look-up finds its id. Only
a batch that has other words takes the slower branch, which folds those by character and covers
them with pieces. ONNX can't join characters into strings, so that branch looks pieces up by their
integer keys.
"""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import TensorProto

from keras_mpcnn._utils.onnx_builder import GraphBuilder
from keras_mpcnn.text.alphabet import MAX_FOLD, MAX_RAW_WORD, UNKNOWN
from keras_mpcnn.text.tokenizer import (
    CODE_BITS,
    CONTINUES,
    JUDGED_CHARACTERS,
    KEY_WEIGHTS,
    PADDING,
    Tokenizer,
    packed_characters,
    word_key,
)

INT64 = TensorProto.INT64
_PAD = " "  # no word holds a space
_MISS = -1
_CONTINUING = -(2**62)  # added to the key of a piece that does not start its word


def tokenizer_graph(tokenizer: Tokenizer, names: Sequence[str], output: str) -> onnx.GraphProto:
    """From the k inputs `names`, strings [n], to ids [kn, length]."""
    op = GraphBuilder("tokenizer")
    rows = [op("Unsqueeze", name, [0]) for name in names]
    texts = op("Concat", *rows, axis=0, name=f"{'_and_'.join(names)}_must_have_one_length")
    # Without one more text, a batch of empty ones would have no axis of words.
    texts = op("Concat", op("Reshape", texts, [-1]), np.array(["x"], object), axis=0)
    words = _split(op, texts, tokenexp=tokenizer.alphabet.pattern)
    words = op("Slice", words, [0, 0], [-1, tokenizer.max_tokens], [0, 1])
    ids = _look_up(op, words, _spellings(tokenizer), _MISS)

    found = GraphBuilder("all_found")
    op(
        "If",
        op("Less", op("ReduceMin", ids, keepdims=0), 0),
        then_branch=_with_misses_covered(tokenizer, texts, words, ids),
        else_branch=found.graph([], [(found("Identity", ids), INT64, [None, None])]),
        name="tokenizer/ids",
    )
    op("Cast", "tokenizer/ids", to=TensorProto.INT32, name=output)
    inputs = [(name, TensorProto.STRING, ["n"]) for name in names]
    return op.graph(inputs, [(output, TensorProto.INT32, [None, None])])


def _spellings(tokenizer: Tokenizer) -> dict[str, int]:
    spellings = {_PAD: PADDING}
    for piece, piece_id in tokenizer.piece_ids.items():
        if not piece.startswith(CONTINUES):
            for spelling in (piece, piece.capitalize(), piece.upper()):
                if tokenizer.alphabet.fold(spelling) == piece:
                    spellings[spelling] = piece_id
    return spellings


def _with_misses_covered(tokenizer: Tokenizer, texts: str, words: str, ids: str) -> onnx.GraphProto:
    op = GraphBuilder("misses")
    flat_ids = op("Reshape", ids, [-1, 1])
    places = op("Reshape", op("NonZero", op("Less", op("Reshape", ids, [-1]), 0)), [-1, 1])
    codes = _folded_codes(op, tokenizer, op("Gather", op("Reshape", words, [-1]), places))
    pieces = _pieces(op, tokenizer, codes)
    if tokenizer.foreign_letters is not None:
        text_of_word = op("Div", places, op("Shape", ids, start=1))
        is_foreign = op("Gather", _is_foreign(op, tokenizer, texts), text_of_word)
        pieces = op("Where", is_foreign, pieces, _as_bert(op, tokenizer, codes, pieces))

    # Give every word room for as many pieces as the longest has, then close the gaps.
    roomy = op("ScatterND", _as_wide_as(op, flat_ids, pieces), places, pieces)
    rows = op("Reshape", roomy, op("Concat", op("Shape", ids, end=1), [-1], axis=0))
    packed = _without_zeros(op, rows, tokenizer.max_tokens, is_exact=False)
    return op.graph([], [(packed, INT64, [None, None])])


def _folded_codes(op: GraphBuilder, tokenizer: Tokenizer, words: str) -> str:
    """Words [m, 1] to the code points of their folded forms, [m, max_word]."""
    beginnings = _split(op, op("Reshape", words, [-1]), tokenexp=f"^.{{1,{MAX_RAW_WORD}}}")
    if ignored := tokenizer.alphabet.ignored:
        characters = _split(op, beginnings, tokenexp=f"[^{ignored}]")
    else:
        characters = _split(op, beginnings, separators=[""])
    folds = packed_characters(tokenizer.alphabet) | {_PAD: 0}
    packed = op("Reshape", _look_up(op, characters, folds, ord(UNKNOWN)), [0, -1, 1])
    shifted = op("Div", packed, [1 << CODE_BITS * place for place in range(MAX_FOLD)])
    codes = op("Reshape", op("Mod", shifted, 1 << CODE_BITS), [0, -1])
    return _without_zeros(op, codes, tokenizer.alphabet.max_word, is_exact=True)


def _pieces(op: GraphBuilder, tokenizer: Tokenizer, codes: str) -> str:
    """Code points [m, max_word] to ids [m, pieces]. A word that can't be covered is hashed."""
    if tokenizer.hashes_characters:
        starts = op("Mul", op("Slice", codes, [0], [1], [1]), 0)
        return _greedy_match(op, tokenizer, codes, starts)

    keys = _word_keys(op, tokenizer, codes)
    hashed = _hashed(op, tokenizer, keys)
    if not any(piece.startswith(CONTINUES) for piece in tokenizer.pieces):
        pieces = _look_up(op, keys, _piece_keys(tokenizer), _MISS)
        return op("Where", op("Less", pieces, 0), hashed, pieces)

    pieces = _greedy_match(op, tokenizer, codes, starts=op("Mul", keys, 0))
    failed = op("Less", op("ReduceMin", pieces, [1]), 0)
    return op("Where", failed, _as_wide_as(op, hashed, pieces), pieces)


def _as_bert(op: GraphBuilder, tokenizer: Tokenizer, codes: str, pieces: str) -> str:
    """A word that is too long, or has a hashed character among others, becomes one token."""
    second, last = (op("Greater", op("Gather", codes, [place], axis=1), 0) for place in (1, -1))
    has_unknown = op("GreaterOrEqual", op("ReduceMax", pieces, [1]), tokenizer.first_unknown)
    failed = op("Or", last, op("And", second, has_unknown))
    hashed = _hashed(op, tokenizer, _word_keys(op, tokenizer, codes))
    return op("Where", failed, _as_wide_as(op, hashed, pieces), pieces)


def _is_foreign(op: GraphBuilder, tokenizer: Tokenizer, texts: str) -> str:
    beginnings = _split(op, texts, tokenexp=f"(?s)^.{{1,{JUDGED_CHARACTERS}}}")
    characters = _split(op, op("Reshape", beginnings, [-1]), separators=[""])
    values = _look_up(op, characters, tokenizer.foreignness, -1)
    return op("Greater", op("ReduceSum", values, [1], keepdims=0), 0)


def _word_keys(op: GraphBuilder, tokenizer: Tokenizer, codes: str) -> str:
    # CumSum, because onnxruntime's ReduceSum of large int64 loses precision.
    terms = op("Mul", codes, KEY_WEIGHTS[: tokenizer.alphabet.max_word])
    return op("Gather", op("CumSum", terms, 1), [-1], axis=1)


def _as_wide_as(op: GraphBuilder, column: str, rows: str) -> str:
    spare = op("Sub", op("Shape", rows, start=1), [1])
    return op("Pad", column, op("Concat", [0, 0, 0], spare, axis=0))


def _hashed(op: GraphBuilder, tokenizer: Tokenizer, keys: str) -> str:
    return op("Add", op("Mod", keys, tokenizer.unknown_rows), tokenizer.first_unknown)


def _greedy_match(op: GraphBuilder, tokenizer: Tokenizer, codes: str, starts: str) -> str:
    """Each turn takes every word's longest next piece: 0 at its end, and -1 if none fits."""
    longest = max(len(piece.removeprefix(CONTINUES)) for piece in tokenizer.pieces)
    padded, max_word = op("Pad", codes, [0, 0, 0, longest]), tokenizer.alphabet.max_word

    turn = GraphBuilder("turn")
    ahead = turn("GatherElements", padded, turn("Add", "turn/starts", np.arange(longest)), axis=1)
    prefix_keys = turn("CumSum", turn("Mul", ahead, KEY_WEIGHTS[:longest]), 1)
    prefix_keys = turn("Add", prefix_keys, turn("Mul", turn("Min", "turn/number", 1), _CONTINUING))
    ids = _look_up(turn, prefix_keys, _piece_keys(tokenizer) | {_CONTINUING: PADDING}, _MISS)
    # Where characters are hashed, one that is no piece still counts as the longest match.
    floors = _MISS - np.eye(1, longest, dtype=np.int64) * tokenizer.hashes_characters
    is_piece = turn("Cast", turn("Greater", ids, floors), to=TensorProto.INT32)
    last = turn("ArgMax", is_piece, axis=1, select_last_index=1)
    next_starts = turn("Min", turn("Add", "turn/starts", turn("Add", last, 1)), max_word)
    next_codes = turn("GatherElements", padded, next_starts, axis=1)
    goes_on = turn("Greater", turn("ReduceMax", next_codes, keepdims=0), 0)
    column = [None, 1]
    body = turn.graph(
        [
            ("turn/number", INT64, []),
            ("turn/goes_on", TensorProto.BOOL, []),
            ("turn/starts", INT64, column),
        ],
        [
            (goes_on, TensorProto.BOOL, []),
            (next_starts, INT64, column),
            (turn("GatherElements", ids, last, axis=1), INT64, column),
            (next_codes, INT64, column),
        ],
    )
    turns = op("Loop", max_word, True, starts, body=body)
    op.nodes[-1].output[:] = ["misses/ends", turns, following := "misses/following"]
    if tokenizer.hashes_characters:
        firsts = op("Reshape", op("Slice", codes, [0], [1], [1]), [1, -1, 1])
        characters = op("Concat", firsts, op("Slice", following, [0], [-1]), axis=0)
        turns = op("Where", op("Less", turns, 0), _hashed(op, tokenizer, characters), turns)
    return op("Transpose", op("Squeeze", turns, [2]))


def _piece_keys(tokenizer: Tokenizer) -> dict[int, int]:
    return {
        word_key(piece.removeprefix(CONTINUES))
        + piece.startswith(CONTINUES) * _CONTINUING: piece_id
        for piece, piece_id in tokenizer.piece_ids.items()
    }


def _without_zeros(op: GraphBuilder, rows: str, limit: int, is_exact: bool) -> str:
    """Each row's first `limit` values above zero, padded to that or else to the longest row."""
    is_kept = op("Min", rows, 1)
    counts = op("CumSum", is_kept, 1)
    # Zeros land in the first column and the excess in the last, and both are then cut off.
    width = [limit] if is_exact else op("Min", op("ReduceMax", counts, keepdims=0), [limit])
    columns = op("Min", op("Mul", counts, is_kept), op("Add", width, 1))
    empty = op("Expand", 0, op("Concat", op("Shape", rows, end=1), op("Add", width, 2), axis=0))
    packed = op("ScatterElements", empty, columns, rows, axis=1)
    return op("Slice", packed, [1], [-1], [1])


def _split(op: GraphBuilder, texts: str, **rule: object) -> str:
    return op("Tokenizer", texts, name="", mark=0, mincharnum=1, pad_value=_PAD, **rule)


def _look_up(
    op: GraphBuilder, keys: str, table: dict[str, int] | dict[int, int], default: int
) -> str:
    kind = "keys_strings" if isinstance(next(iter(table), 0), str) else "keys_int64s"
    entries = {kind: list(table), "values_int64s": list(table.values())}
    return op("LabelEncoder", keys, name="", default_int64=default, **entries)
