from typing import Any

import keras
from keras import ops

from keras_mpcnn.layers._types import Shape, Tensor, serializable

_MAX_RATIO, _MAX_SHIFT = 3.0, 5.0  # the paper's final limits


@serializable
class BatchRenormalization(keras.layers.Layer):
    """Batch normalization that is corrected toward its moving statistics (Ioffe 2017).

    Takes and gives [n, features]. Keras has this itself only in versions newer than Colab's.
    """

    def __init__(self, momentum: float = 0.99, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum = momentum

    def build(self, inputs_shape: Shape) -> None:
        shape = inputs_shape[1:]
        self.gamma = self.add_weight(shape, "ones", name="gamma")
        self.beta = self.add_weight(shape, "zeros", name="beta")
        moving = {"trainable": False, "aggregation": "mean"}
        self.moving_mean = self.add_weight(shape, "zeros", name="moving_mean", **moving)
        self.moving_std = self.add_weight(shape, "ones", name="moving_std", **moving)

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if not training:
            return (inputs - self.moving_mean) / self.moving_std * self.gamma + self.beta
        mean, std = ops.mean(inputs, axis=0), ops.sqrt(ops.var(inputs, axis=0) + 1e-5)
        ratio = ops.clip(std / self.moving_std, 1 / _MAX_RATIO, _MAX_RATIO)
        shift = ops.clip((mean - self.moving_mean) / self.moving_std, -_MAX_SHIFT, _MAX_SHIFT)
        normalized = (inputs - mean) / std * ops.stop_gradient(ratio) + ops.stop_gradient(shift)
        for moving, seen in ((self.moving_mean, mean), (self.moving_std, std)):
            moving.assign(moving * self.momentum + seen * (1 - self.momentum))
        return normalized * self.gamma + self.beta

    def compute_output_shape(self, inputs_shape: Shape) -> Shape:
        return inputs_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"momentum": self.momentum}
