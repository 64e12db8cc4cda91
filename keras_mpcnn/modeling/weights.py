"""A Keras model's weights under the names that a model folder stores them by."""

import keras
import numpy as np

from keras_mpcnn.errors import InputError
from keras_mpcnn.store.weights import PRETRAINED, Layer, Weights


def named_weights(model: keras.Model) -> dict[str, keras.Variable]:
    """Each weight as "layer/weight", or "layer/sublayer/weight". These names must never change."""
    named: dict[str, keras.Variable] = {}
    for layer in model.layers:
        if layer.name == Layer.OWN:  # Keras names a user's layers anew each time they are built
            shared = {id(weight) for weight in named.values()}
            own = (weight for weight in layer.weights if id(weight) not in shared)
            named |= {Layer.OWN / str(number): weight for number, weight in enumerate(own)}
            continue
        for weight in layer.weights:
            _, found, within_layer = f"/{weight.path}".partition(f"/{layer.name}/")
            name = f"{layer.name}/{within_layer if found else weight.path}"
            if named.setdefault(name, weight) is not weight:
                raise ValueError(f"Two weights are both named {name}. Give each its own name.")
    return named


def changing_weights(model: keras.Model) -> dict[str, keras.Variable]:
    """The weights that training changes: all but the frozen pretrained ones, which are large."""
    weights = named_weights(model).items()
    return {name: w for name, w in weights if w.trainable or not name.startswith(PRETRAINED)}


def assign_weights(model: keras.Model, weights: Weights, *, allow_missing: bool = False) -> None:
    """Give the model these weights, or raise if they are not exactly the ones that it has.

    With `allow_missing`, as at the start of training, the others keep their initial values.
    """
    variables = named_weights(model)
    faults = [f"it has no use for {name}" for name in weights.keys() - variables.keys()]
    if not allow_missing:
        faults += [f"it lacks {name}" for name in variables.keys() - weights.keys()]
    faults += [
        f"{name} has the shape {weights[name].shape}, not {tuple(variables[name].shape)}"
        for name in weights.keys() & variables.keys()
        if weights[name].shape != tuple(variables[name].shape)
    ]
    if faults:
        raise InputError(
            f"This model's weights don't fit its layers: {'; '.join(sorted(faults)[:3])}.\n"
            "Upgrade keras-mpcnn, or copy the whole folder again from where it came."
        )
    for name, values in weights.items():
        variables[name].assign(values)


def count_parameters(model: keras.Model) -> int:
    return sum(int(np.prod(weight.shape)) for weight in model.trainable_weights)
