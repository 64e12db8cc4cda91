"""Saving and loading weights is exact, or fails."""

from dataclasses import replace

import keras
import numpy as np
import pytest

from keras_mpcnn import InputError
from keras_mpcnn.modeling.keras_model import KerasModel
from keras_mpcnn.modeling.weights import named_weights
from keras_mpcnn.store.folder import read_folder


class TwoDense(keras.layers.Layer):
    def __init__(self, names, **kwargs):
        super().__init__(**kwargs)
        self.first, self.second = (keras.layers.Dense(2, name=name) for name in names)

    def build(self, shape):
        self.first.build(shape)
        self.second.build(shape)

    def call(self, inputs):
        return self.first(inputs) + self.second(inputs)


def model_with(layer):
    inputs = keras.Input((3,))
    return keras.Model(inputs, layer(inputs))


def test_a_composite_layer_keeps_every_weight_or_is_refused():
    names = named_weights(model_with(TwoDense(["query", "key"], name="block")))
    assert sorted(names) == [f"block/{s}/{w}" for s in ("key", "query") for w in ("bias", "kernel")]
    with pytest.raises(ValueError, match="both named block/same/kernel"):
        named_weights(model_with(TwoDense(["same", "same"], name="block")))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hidden/bias": None}, "it lacks hidden/bias"),
        ({"extra/kernel": np.ones(2)}, "no use for extra/kernel"),
        ({"hidden/bias": np.ones(3)}, r"hidden/bias has the shape \(3,\)"),
    ],
)
def test_weights_that_do_not_fit_are_refused(similarity, change, message):
    trained, _ = read_folder(similarity.folder)
    weights = {name: w for name, w in (trained.weights | change).items() if w is not None}
    with pytest.raises(InputError, match=message):
        KerasModel.restore(replace(trained, weights=weights))
