"""The Keras model that `Model.fit` runs: logits out, with our loss and optimizer."""

from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import tensorflow as tf

from keras_mpcnn.frontends import front_end_of
from keras_mpcnn.modeling.keras_model import starting_model
from keras_mpcnn.modeling.parts import head_of, learning_rate_factors, logits_of, network_inputs
from keras_mpcnn.modeling.weights import changing_weights
from keras_mpcnn.prepare.preparation import Prepared
from keras_mpcnn.training.loss import pair_loss
from keras_mpcnn.training.optimizer import FusedAdam


class Trainer(keras.Model):
    """A model that gives logits, with a step that is traced once and runs under any strategy."""

    train_function: Any
    save_plain_model: Callable[..., None]
    uses_xla = False

    def make_train_function(self, force: bool = False) -> None:
        if self.train_function and not force:
            return
        # Keras's own traces again for each new shape, and fails across several machines.
        step = tf.function(self.train_step, jit_compile=True) if self.uses_xla else self.train_step

        @tf.function(autograph=False)
        def train_function(steps: Any) -> dict[str, Any]:
            logs = self.distribute_strategy.run(step, args=(next(steps),))
            return {"loss": self.distribute_strategy.reduce("MEAN", logs["loss"], axis=None)}

        self.train_function = train_function

    def _maybe_symbolic_build(self, *_: Any, **__: Any) -> None:
        """Overrides a private method of Keras, which would use up a batch to build what is built.

        tests/training/test_private_keras.py fails if Keras stops calling it.
        """

    def save(self, *args: Any, **kwargs: Any) -> None:
        """For a user's ModelCheckpoint: the plain model, since Keras can't store our training."""
        self.save_plain_model(*args, **kwargs)

    def changing_variables(self) -> list[keras.Variable]:
        """All that a resumed run needs: the weights, dropout's random state and the optimiser's."""
        weights = {id(weight) for weight in self.weights}
        seeds = [variable for variable in self.variables if id(variable) not in weights]
        return [*changing_weights(self).values(), *seeds, *self.optimizer.variables]


def build_trainer(prepared: Prepared) -> Trainer:
    options = prepared.config.training
    model = starting_model(
        prepared.start, "mixed_bfloat16" if options.mixed_precision else "float32"
    )
    # A front end's frozen states come from the cache, so only what follows it is run.
    learning = head_of(model, logits_of(model)) if prepared.frozen_states else None
    trainer = (
        Trainer(learning.inputs, learning.outputs[0])
        if learning
        else Trainer(network_inputs(model), logits_of(model))
    )
    trainer.save_plain_model = model.save
    optimizer = FusedAdam(options, learning_rate_factors(trainer, front_end_of(prepared.start)))
    optimizer.build(trainer.trainable_weights)
    trainer.compile(
        optimizer, partial(pair_loss, squared_error=options.squared_error), jit_compile=False
    )
    # Not through `compile`, which drops it once an earlier run has turned on op determinism.
    trainer.uses_xla = options.xla
    return trainer
