"""The form of a model that `fit` runs."""

from functools import partial
from typing import Any

import keras
import tensorflow as tf

from keras_mpcnn.modeling.network import learnt_weights, restore_model
from keras_mpcnn.prepare.prepared import Prepared
from keras_mpcnn.training.loss import pair_loss
from keras_mpcnn.training.optimizer import RecipeAdam


class Learner(keras.Model):
    """A model that gives logits, with a step that is traced once and runs under any strategy."""

    train_function: Any

    def make_train_function(self, force: bool = False) -> None:
        if self.train_function and not force:
            return
        # Keras's own traces again for each new shape, and fails across several machines.
        step = (
            tf.function(self.train_step, jit_compile=True) if self.jit_compile else self.train_step
        )

        @tf.function(autograph=False)
        def train_function(steps: Any) -> dict[str, Any]:
            logs = self.distribute_strategy.run(step, args=(next(steps),))
            return {"loss": self.distribute_strategy.reduce("MEAN", logs["loss"], axis=None)}

        self.train_function = train_function

    def _maybe_symbolic_build(self, *_: Any, **__: Any) -> None:
        """All is built already. Keras would use up a step, and average ids of unequal shapes."""

    def save(self, *args: Any, **kwargs: Any) -> None:
        """For a user's ModelCheckpoint: a plain model, since Keras can't store our training."""
        probabilities = keras.layers.Activation("softmax", name="probabilities")(self.outputs[0])
        keras.Model(self.inputs, probabilities).save(*args, **kwargs)

    def changing_variables(self) -> list[keras.Variable]:
        """All that a resumed run needs: the weights, dropout's random state and the optimiser's."""
        weights = {id(weight) for weight in self.weights}
        seeds = [variable for variable in self.variables if id(variable) not in weights]
        return [*learnt_weights(self).values(), *seeds, *self.optimizer.variables]


def build_learner(prepared: Prepared) -> Learner:
    config, recipe = prepared.config.model, prepared.config.training
    dtype = "mixed_bfloat16" if recipe.mixed_precision else "float32"
    model = restore_model(config, prepared.first_weights, len(prepared.task.labels), dtype=dtype)
    learner = Learner(model.inputs, model.get_layer("probabilities").input)
    boosted = [
        weight
        for name, weight in learnt_weights(learner).items()
        if name.startswith("coverage") or (config.match_channels and "channel_kernel" in name)
    ]
    optimizer = RecipeAdam(recipe, boosted)
    optimizer.build(learner.trainable_weights)
    loss = partial(pair_loss, squared_error=recipe.squared_error)
    learner.compile(optimizer, loss, jit_compile=recipe.xla)
    return learner
