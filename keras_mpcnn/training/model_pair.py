"""The two Keras models of a training, and the steps that move data and weights between them."""

from collections.abc import Sequence
from dataclasses import replace

import keras
import numpy as np

from keras_mpcnn.config import Config
from keras_mpcnn.data import Pairs
from keras_mpcnn.data.cells import pair_key
from keras_mpcnn.modeling.keras_model import KerasModel
from keras_mpcnn.modeling.weights import assign_weights, changing_weights
from keras_mpcnn.prepare import Prepared
from keras_mpcnn.store.weights import Weights
from keras_mpcnn.tasks import Binary, Ranking
from keras_mpcnn.tasks.metrics import Metrics
from keras_mpcnn.text.examples import Examples
from keras_mpcnn.training.batches import Batches
from keras_mpcnn.training.devices import KeepFreedMemory, choose_strategy, distributed_steps
from keras_mpcnn.training.hard_negatives import hard_negatives
from keras_mpcnn.training.long_texts import focused
from keras_mpcnn.training.made_up_pairs import made_up_pairs
from keras_mpcnn.training.start import completed, rewards_likeness
from keras_mpcnn.training.trainer import build_trainer
from keras_mpcnn.training.warm_start import warm_start

_MADE_UP_PAIRS = 50, 3000  # the fewest and the most


class ModelPair:
    """`trainer` learns, and may be mirrored, in low precision, or only the head of the model.

    `kept` is the plain, whole model. It is given the trainer's weights to be evaluated and saved.
    """

    def __init__(self, prepared: Prepared) -> None:
        strategy = choose_strategy()
        prepared = completed(prepared)
        model = KerasModel.start(prepared.start, prepared.frozen_states)
        self.prepared = warm_start(model, prepared)
        self.kept = model.described_by(self.prepared.start)
        with strategy.scope():
            self.trainer = build_trainer(self.prepared)

    def with_more_pairs(self, train: Examples, *held_out: Pairs) -> Examples:
        """Labelled pairs, then hard negatives and made-up pairs. None is a held-out pair."""
        start, options, more = self.prepared.start, self.prepared.config.training, train
        if not (
            (options.hard_negatives or options.made_up_pairs) and rewards_likeness(start, train)
        ):
            return train
        if options.hard_negatives and isinstance(start.task, Binary):
            splits = filter(None, [*held_out, self.prepared.test])
            excluded = {
                key for pairs in splits for key in map(pair_key, pairs.text_a, pairs.text_b)
            }
            embedder = self.kept.scorer.shortlist_embedder
            more = more.followed_by(
                hard_negatives(train, embedder, options.hard_negatives, excluded)
            )
        if options.made_up_pairs and not isinstance(start.task, Ranking):
            count = np.clip(options.made_up_pairs * len(train.pairs), *_MADE_UP_PAIRS)
            ungrouped = replace(more, pairs=replace(more.pairs, groups=None))
            more = ungrouped.followed_by(made_up_pairs(train, start.tokenizer, int(count)))
        return more

    def run_epochs(
        self,
        examples: Examples,
        epochs: range,
        callbacks: Sequence[keras.callbacks.Callback],
        config: Config | None = None,
    ) -> None:
        examples = focused(examples, self.prepared.start)
        cached = (
            self.kept.scorer.cached_inputs(examples.a, examples.b) if self.kept.states else None
        )
        batches = Batches(examples, self.prepared.task, config or self.prepared.config, cached)
        self.trainer.fit(
            distributed_steps(self.trainer.distribute_strategy, batches, epochs.start),
            steps_per_epoch=batches.steps,
            initial_epoch=epochs.start,
            epochs=epochs.stop,
            callbacks=[KeepFreedMemory(), *callbacks],
            shuffle=False,
            verbose=0,
        )

    def current_weights(self) -> Weights:
        """The weights that training changes, as their moving averages once it has begun."""
        optimizer, variables = self.trainer.optimizer, changing_weights(self.trainer).items()
        if not optimizer.iterations.numpy():
            return {name: variable.numpy() for name, variable in variables}
        return {name: optimizer.average_of(variable).numpy() for name, variable in variables}

    def predict(self, weights: Weights, examples: Examples) -> np.ndarray:
        assign_weights(self.kept.model, weights, allow_missing=True)
        return self.kept.scorer.probabilities_of_ids(examples.a, examples.b)

    def measure(self, probabilities: np.ndarray, examples: Examples) -> Metrics:
        """The metrics, with any threshold fitted to these same pairs."""
        task = self.prepared.task.with_fitted_threshold(probabilities, examples.pairs)
        return task.metrics(probabilities, examples.pairs)
