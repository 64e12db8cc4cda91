from typing import Any

import keras
from keras import ops

from keras_mpcnn.layers._types import Shape, Tensor, serializable

_MAX_RATIO, _MAX_SHIFT = 3.0, 5.0  # the paper's final limits


@serializable
class BatchRenormalization(keras.layers.Layer):
    """Batch renormalization (Ioffe 2017).

    This is batch normalization whose batch statistics are corrected toward their moving averages,
    so that training and inference agree even on small batches. Keras has it built in only in
    versions newer than Colab's.

    Args:
        momentum: The momentum of the moving mean and standard deviation.

    Call arguments:
        inputs: A tensor of shape `(batch, features)`.
        training: Whether to use the batch's statistics, and update the moving ones.

    Returns:
        A tensor of the same shape as `inputs`.

    Example:
        >>> layer = layers.BatchRenormalization(momentum=0.5)
        >>> outputs = layer(np.array([[1.0], [3.0]]), training=True)
        >>> layer.moving_mean.numpy().tolist()  # halfway from 0 to the batch's mean
        [1.0]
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
