"""Adam with all that our recipes add to it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import keras
import tensorflow as tf

from keras_mpcnn.config import TrainingConfig

_BETA_1, _BETA_2 = 0.9, 0.999
_SMALL_LAYER_BOOST = 3.0
_WORTH_COMPILING = 250_000  # weights


class RecipeAdam(keras.optimizers.Optimizer):
    """Adam with L2, decoupled decay, a higher rate for `boosted` weights and a running average.

    It calls TensorFlow's fused kernel. Keras's Adam makes a dozen passes over each weight, which
    for full MP-CNN costs more than the gradients do.
    """

    def __init__(self, recipe: TrainingConfig, boosted: Sequence[keras.Variable] = ()) -> None:
        super().__init__(learning_rate=recipe.learning_rate, name="adam")
        self._recipe = recipe
        self._boosted = {self._var_key(variable) for variable in boosted}

    def build(self, variables: Sequence[keras.Variable]) -> None:
        super().build(variables)

        def slots(name: str) -> list[keras.Variable]:
            return [self.add_variable_from_reference(variable, name) for variable in variables]

        self._momentums, self._velocities = slots("momentum"), slots("velocity")
        self._averages = slots("average") if self._recipe.averaging else []

    def average_of(self, variable: keras.Variable) -> keras.Variable:
        """The value to score with."""
        is_averaged = self._averages and variable.trainable
        return self._averages[self._get_variable_index(variable)] if is_averaged else variable

    def restart(self) -> None:
        """Go on from the averaged weights, as a new optimiser would."""
        for variable in self._trainable_variables:
            variable.assign(self.average_of(variable))
        for state in (self._iterations, *self._momentums, *self._velocities):
            state.assign(tf.zeros(state.shape, state.dtype))

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        step = tf.cast(self.iterations + 1, tf.float32)
        rate = tf.cast(learning_rate, tf.float32)
        if self._var_key(variable) in self._boosted:
            rate *= _SMALL_LAYER_BOOST
        update = partial(self._update, variable)
        if variable.shape.num_elements() > _WORTH_COMPILING:
            update = tf.function(update, jit_compile=True, autograph=False)
        update(tf.convert_to_tensor(gradient), rate, step)

    def _update(self, variable: Any, gradient: Any, rate: Any, step: Any) -> None:
        recipe, index = self._recipe, self._get_variable_index(variable)
        # The sources sum the loss over a batch, where we take its mean.
        if recipe.l2:
            gradient += variable * (recipe.l2 / recipe.batch_size)
        if recipe.weight_decay:
            variable.assign(variable * (1 - rate * recipe.weight_decay))
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].value.handle,
            v=self._velocities[index].value.handle,
            beta1_power=_BETA_1**step,
            beta2_power=_BETA_2**step,
            lr=rate,
            beta1=_BETA_1,
            beta2=_BETA_2,
            epsilon=recipe.epsilon / recipe.batch_size,
            grad=gradient,
        )
        if recipe.averaging:
            # It starts with a short memory, so that the random first weights are soon forgotten.
            memory = tf.minimum(recipe.averaging, (step - 1) / (step + 9))
            average = self._averages[index].value
            average.assign_add((variable - average) * (1 - memory))
