"""The presets are the published models: their sizes, and features from the reference code."""

import json
from pathlib import Path

import keras
import numpy as np
import pytest

from keras_mpcnn import build_model
from keras_mpcnn.config import ModelConfig
from keras_mpcnn.modeling.weights import count_parameters, named_weights
from keras_mpcnn.presets import configure

GOLDEN = json.loads(Path(__file__).with_name("golden.json").read_text())
ALL_POOLINGS = ("max", "min", "mean")


def poolings(*names):
    return {"poolings": names, "per_dim_poolings": names}


def units(name):
    return {"horizontal": (name,), "vertical": (name,)}


SINGLE_WIDTH = {"widths": (3,), "infinite_width": "none", "horizontal_form": "per_width"}
PYTORCH_2017 = {"infinite_width": "per_dimension", "horizontal_form": "per_width"}
SIZES = [
    ("mpcnn", {}, 8_662_055, 46_203),
    ("mpcnn", poolings("max"), 3_811_955, 21_441),
    ("mpcnn", poolings("max", "min"), 7_623_005, 42_882),
    ("mpcnn", poolings(*ALL_POOLINGS), 11_434_055, 64_323),
    ("mpcnn", SINGLE_WIDTH, 2_808_605, 12_992),
    ("mpcnn", {"widths": (3,)}, 3_079_055, 14_795),
    ("mpcnn", {"per_dim_filters": 0}, 3_118_055, 9_963),
    ("mpcnn", {"vertical": ()}, 1_893_605, 1_800),
    ("mpcnn", {"horizontal": ()}, 8_392_055, 44_403),
    ("mpcnn", {"horizontal": (), "per_dim_filters": 0}, 2_848_055, 8_163),
    ("mpcnn", units("cosine"), 1_889_105, 1_050),
    ("mpcnn", units("euclidean"), 1_889_105, 1_050),
    ("mpcnn", units("abs_diff"), 8_887_055, 47_703),
    ("mpcnn-shared", {}, 7_526_255, 46_203),
    ("mpcnn-shared", PYTORCH_2017, 8_209_805, 50_760),
    ("lite", {}, 1_039_955, 3_321),
    ("lite", {"attention": "basic"}, 1_579_955, 3_321),
    ("lite", {"attention": "idf"}, 1_579_955, 3_321),
    ("smcnn", {}, 361_205, 600),
    ("smcnn-comp", {}, 406_505, 902),
]


@pytest.mark.parametrize(("preset", "options", "parameters", "features"), SIZES)
def test_sizes(preset, options, parameters, features):
    model = build_model(configure(preset, options).model, np.zeros((2, 300)), classes=5)
    assert count_parameters(model) == parameters
    assert model.get_layer("hidden").input.shape[1] == features


def golden_model(case):
    vectors = np.array([[0] * 4, *GOLDEN["a"], *GOLDEN["b"]], "float32")
    holistic = [bank for bank in case["filters"] if bank["kind"] == "holistic"]
    per_dim = [bank for bank in case["filters"] if bank["kind"] == "per_dim"]
    config = ModelConfig(
        filters=len(holistic[0]["bias"]),
        poolings=tuple(bank["pooling"] for bank in holistic),
        per_dim_filters=len(per_dim[0]["bias"][0]) if per_dim else 0,
        **case["options"],
    )
    model = build_model(config, vectors, classes=2)
    weights = named_weights(model)
    weights["embedding/inverse_count"].assign(1 / np.array([1, *GOLDEN["df_a"], *GOLDEN["df_b"]]))
    for bank in case["filters"]:
        layer = "holistic" if bank in holistic else "per_dimension"
        name, kernel = f"{layer}/{bank['pooling']}_{bank['width']}", np.array(bank["kernel"])
        if bank in holistic and config.attention != "none":
            weights[f"{name}_channel_kernel"].assign(kernel[:, :4])
            kernel = kernel[:, 4:]
        weights[f"{name}_kernel"].assign(kernel)
        weights[f"{name}_bias"].assign(np.array(bank["bias"]))
    return keras.Model(model.inputs, model.get_layer("hidden").input)


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("case", GOLDEN["cases"], ids=lambda case: case["name"])
def test_features_equal_the_reference(case, training):
    ids = [np.array([[1, 2, 3, 4, 5, 0, 0]]), np.array([[6, 7, 8, 9]])]
    features = keras.ops.convert_to_numpy(golden_model(case)(ids, training=training))
    np.testing.assert_allclose(np.sort(features[0]), case["sorted_features"], atol=1e-4)
