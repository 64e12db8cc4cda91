"""What every layer promises: shapes, masks, dtypes, and a save and load."""

import keras
import numpy as np
import pytest
from keras import ops

from keras_mpcnn import layers
from keras_mpcnn.layers import (
    BatchRenormalization,
    Coverage,
    HolisticConvolution,
    HorizontalComparison,
    InfiniteWidth,
    JoinTexts,
    MatchChannels,
    PairAttention,
    PerDimensionConvolution,
    SparseFeatures,
    Spelling,
    StackTexts,
    TokenEmbedding,
    VerticalComparison,
)

POOLINGS = ("max", "min", "mean")
UNITS = ("cosine", "euclidean", "abs_diff")
A = np.array([[1, 2, 3, 2, 5], [4, 0, 0, 0, 0], [0, 0, 0, 0, 0], [6, 7, 8, 0, 0]], "int32")
B = np.array([[2, 9, 3], [4, 5, 0], [1, 0, 0], [6, 7, 8]], "int32")

# The layer, its arguments, the tensors that it takes, and its output's shape for the batch above.
CASES = [
    (StackTexts, {}, "ids_a ids_b", (8, 5)),
    (TokenEmbedding, {"vocabulary_size": 10, "dimensions": 6}, "ids", (8, 5, 6)),
    (MatchChannels, {}, "tokens", (8, 5, 4)),
    (Spelling, {"vocabulary_size": 10}, "tokens", (8, 5, 5)),
    (PairAttention, {"kind": "basic"}, "tokens", (8, 5, 6)),
    (PairAttention, {"kind": "idf"}, "tokens", (8, 5, 6)),
    (PairAttention, {"kind": "abcnn", "max_tokens": 7}, "tokens", (8, 5, 6)),
    (HolisticConvolution, {"filters": 4, "poolings": POOLINGS}, "tokens", (8, 3, 3, 4)),
    (
        HolisticConvolution,
        {"filters": 4, "widths": (2, 7), "wide": True},
        "tokens matches",
        (8, 1, 2, 4),
    ),
    (PerDimensionConvolution, {"filters": 2, "poolings": POOLINGS}, "tokens", (8, 3, 6, 6)),
    (PerDimensionConvolution, {"filters": 2, "wide": True}, "tokens matches", (8, 1, 6, 10)),
    (InfiniteWidth, {"poolings": POOLINGS}, "tokens", (8, 3, 1, 1)),
    (InfiniteWidth, {"per_dimension": True}, "tokens matches", (8, 1, 1, 10)),
    (HorizontalComparison, {"units": UNITS}, "views scalars", (4, 24)),
    (VerticalComparison, {}, "views", (4, 18)),
    (VerticalComparison, {"all_widths": True, "symmetric": True}, "views", (4, 36)),
    (JoinTexts, {"symmetric": True}, "views", (4, 24)),
    (SparseFeatures, {}, "tokens", (4, 4)),
    (Coverage, {"units": 3}, "tokens matches", (4, 37)),
    (BatchRenormalization, {"momentum": 0.9}, "features", (4, 24)),
]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case[0].__name__)


def model_around(case, dtype="float32"):
    kind, arguments, takes, _ = case
    keras.utils.set_random_seed(0)
    given = {f"ids_{side}": keras.Input((None,), dtype="int32") for side in "ab"}
    inputs = list(given.values())
    given["ids"] = StackTexts()(*inputs)
    given["tokens"] = tokens = TokenEmbedding(10, 6)(given["ids"])
    given["matches"], given["scalars"] = MatchChannels()(tokens), InfiniteWidth()(tokens)
    given["views"] = HolisticConvolution(4)(tokens)
    given["features"] = JoinTexts()(given["views"])
    output = kind(**arguments, dtype=dtype, name="tested")(*map(given.get, takes.split()))
    if kind is TokenEmbedding:
        output = ops.take(output["vectors"], output["slots"], axis=0)
    model = keras.Model(inputs, output["channels"] if kind is Spelling else output)
    for weight in model.weights:
        weight.assign(
            np.random.uniform(0.1, 1, weight.shape) * np.random.choice([-1, 1], weight.shape)
        )
    if kind is Spelling:
        model.get_layer("tested").adapt(
            ["", "nv", "##3", "##2l400", "-", "nv32", "a", "tv", "4", "l4"]
        )
    return model


def run(model, a=A, b=B):
    return ops.convert_to_numpy(ops.cast(model([a, b]), "float32"))


def test_every_layer_has_a_case():
    assert {case[0].__name__ for case in CASES} == set(layers.__all__)


@each_case
def test_shapes(case):
    model, expected = model_around(case), case[3]
    assert run(model).shape == expected
    assert model([keras.KerasTensor(ids.shape, "int32") for ids in (A, B)]).shape == expected


@each_case
def test_padding_and_other_pairs_change_nothing(case):
    model = model_around(case)
    together = run(model, np.pad(A, [(0, 0), (0, 4)]), B)
    assert np.isfinite(together).all()
    for row in range(len(A)):
        alone = run(
            model, *(ids[row : row + 1, : max(np.count_nonzero(ids[row]), 1)] for ids in (A, B))
        )
        within = together[row :: len(A)]
        if within.shape != alone.shape:  # it has an axis of tokens, with zeros on the padding
            assert not within[:, alone.shape[1] :].any()
            within = within[:, : alone.shape[1]]
        np.testing.assert_allclose(within, alone, atol=1e-5, rtol=1e-4)


@pytest.mark.slow
@each_case
def test_mixed_precision(case):
    model = model_around(case, "mixed_bfloat16")
    expected = "int32" if case[0] is StackTexts else "bfloat16"
    assert (
        keras.backend.standardize_dtype(model([A, B]).dtype) == model.outputs[0].dtype == expected
    )
    assert all(weight.dtype == "float32" for weight in model.weights)
    np.testing.assert_allclose(run(model), run(model_around(case)), atol=0.1, rtol=0.1)


@pytest.mark.slow
@each_case
def test_save_and_load(case, tmp_path):
    model = model_around(case)
    model.save(tmp_path / "model.keras")
    loaded = keras.models.load_model(tmp_path / "model.keras")
    assert loaded.get_layer("tested").get_config() == model.get_layer("tested").get_config()
    np.testing.assert_array_equal(run(loaded), run(model))
