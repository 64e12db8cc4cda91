"""Adam with weight decay, warm-up, a learning rate for each weight, and weight averaging."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import keras
import tensorflow as tf

from keras_mpcnn.config import TrainingConfig

_BETA_1, _BETA_2 = 0.9, 0.999
_WORTH_COMPILING = 250_000  # weights


class FusedAdam(keras.optimizers.Optimizer):
    """Adam through TensorFlow's fused kernel.

    Keras's Adam makes a dozen passes over each weight, which for full MP-CNN costs more than the
    gradients do. `rate_factors` lists the weights that learn at a multiple of the rate.

    It calls two private methods of its base class, as Keras's own optimizers do.
    tests/training/test_private_keras.py fails if they go.
    """

    def __init__(
        self, options: TrainingConfig, rate_factors: Sequence[tuple[keras.Variable, float]] = ()
    ) -> None:
        super().__init__(learning_rate=options.learning_rate, name="adam")
        self._options = options
        self._rate_factors = {self._var_key(variable): factor for variable, factor in rate_factors}

    def build(self, variables: Sequence[keras.Variable]) -> None:
        super().build(variables)

        def slots(name: str) -> list[keras.Variable]:
            return [self.add_variable_from_reference(variable, name) for variable in variables]

        self._momentums, self._velocities = slots("momentum"), slots("velocity")
        self._averages = slots("average") if self._options.averaging else []

    def average_of(self, variable: keras.Variable) -> keras.Variable:
        """The value to evaluate and save: the moving average, if one is kept."""
        is_averaged = self._averages and variable.trainable
        return self._averages[self._get_variable_index(variable)] if is_averaged else variable

    def restart(self, variables: Sequence[keras.Variable]) -> None:
        """Go on from the averages of these weights, as a new optimizer would."""
        for variable in variables:
            variable.assign(self.average_of(variable))
        for state in (self.iterations, *self._momentums, *self._velocities):
            state.assign(tf.zeros(state.shape, state.dtype))

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        step = tf.cast(self.iterations + 1, tf.float32)
        rate = tf.cast(learning_rate, tf.float32)
        if factor := self._rate_factors.get(self._var_key(variable)):
            rate *= factor
        if self._options.warmup_steps:
            rate *= tf.minimum(step / self._options.warmup_steps, 1.0)
        update = partial(self._update, variable)
        if variable.shape.num_elements() > _WORTH_COMPILING:
            update = tf.function(update, jit_compile=True, autograph=False)
        update(tf.convert_to_tensor(gradient), rate, step)

    def _update(self, variable: Any, gradient: Any, rate: Any, step: Any) -> None:
        options, index = self._options, self._get_variable_index(variable)
        # The sources sum the loss over a batch, where we take its mean.
        if options.l2:
            gradient += variable * (options.l2 / options.batch_size)
        if options.weight_decay:
            variable.assign(variable * (1 - rate * options.weight_decay))
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].value.handle,
            v=self._velocities[index].value.handle,
            beta1_power=_BETA_1**step,
            beta2_power=_BETA_2**step,
            lr=rate,
            beta1=_BETA_1,
            beta2=_BETA_2,
            epsilon=options.epsilon / options.batch_size,
            grad=gradient,
        )
        if options.averaging:
            # It starts with a short memory, so that the random first weights are soon forgotten.
            memory = tf.minimum(options.averaging, (step - 1) / (step + 9))
            average = self._averages[index].value
            average.assign_add((variable - average) * (1 - memory))
