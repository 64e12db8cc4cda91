"""Our models as a KerasTuner HyperModel."""

import os
from pathlib import Path
from typing import Any

import keras
import keras_tuner

from keras_mpcnn.config import DEFAULT_VECTORS
from keras_mpcnn.jobs.sources import Sources, read_sources
from keras_mpcnn.matcher import Matcher, StrPath, as_plain_model
from keras_mpcnn.modeling.keras_model import starting_model
from keras_mpcnn.prepare import Prepared, Settings, prepare
from keras_mpcnn.prepare.origins import FIXED_OPTIONS
from keras_mpcnn.presets import Options
from keras_mpcnn.training.run import Run
from keras_mpcnn.training.start import completed
from keras_mpcnn.tuning.space import DEFAULT_SPACE, Range, Space, read_space
from keras_mpcnn.tuning.trial import columns_and_options, dev_metrics, trained_matcher, try_training

OBJECTIVE = keras_tuner.Objective("dev_sum", "max")
_WORST = -2.0  # two correlations can't sum to less


class HyperModel(keras_tuner.HyperModel):
    """Our models for any KerasTuner tuner. The data is prepared once, for all trials.

    Args:
        data: The training pairs, as for `Matcher.fit`.
        dev: The pairs that trials are compared on. By default, some are held out.
        test: Pairs that `matcher` scores once.
        space: A TOML file of the options to search. By default, a small space of ours.
        preset: As for `Matcher`.
        vectors: As for `Matcher`.
        teacher: As for `Matcher.fit`.
        unlabelled: As for `Matcher.fit`.
        init: As for `Matcher.fit`.
        **options: Options to fix, which are then not searched, and the keywords of `read_pairs`.

    Example:
        >>> hypermodel = HyperModel("pairs.csv", epochs=1)
        >>> tuner = keras_tuner.GridSearch(hypermodel, hypermodel.objective, max_trials=1)
        >>> tuner.search(verbose=0)
        >>> hypermodel.matcher(tuner.get_best_hyperparameters()[0]).task
        'similarity'
    """

    objective = OBJECTIVE

    def __init__(
        self,
        data: Any,
        dev: Any = None,
        test: Any = None,
        *,
        space: StrPath | None = None,
        preset: str = "default",
        vectors: StrPath = DEFAULT_VECTORS,
        teacher: Any = None,
        unlabelled: Any = None,
        init: StrPath | Matcher | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        columns, options = columns_and_options(options)
        sources = read_sources(
            data,
            dev,
            test,
            columns,
            teacher=teacher,
            unlabelled=unlabelled,
            init=as_plain_model(init),
        )
        self._space = space_to_search(space, options, sources)
        self._prepared = prepare(sources, Settings(preset, os.fspath(vectors), options))

    def build(self, hp: keras_tuner.HyperParameters) -> keras.Model:
        """Build the untrained model for a trial. The tuner calls this.

        Args:
            hp: The trial's values.

        Returns:
            A Keras model from token ids to probabilities.
        """
        return starting_model(completed(self._configured(hp)).start)

    def fit(
        self, hp: keras_tuner.HyperParameters, model: keras.Model, **kwargs: Any
    ) -> dict[str, float]:
        """Train one trial. The tuner calls this.

        Args:
            hp: The trial's values.
            model: What `build` returned. It gets the weights of the best epoch.
            **kwargs: The `epochs` and `callbacks` that were passed to the tuner's `search`.

        Returns:
            That epoch's dev metrics, and the sum of the two main ones as `dev_sum`.
        """
        callbacks = kwargs.get("callbacks", [])
        tuner_callbacks = [c for c in callbacks if type(c).__module__.startswith("keras_tuner.")]
        prepared = self._configured(hp)
        if "epochs" in kwargs:
            prepared = prepared.with_options({"epochs": kwargs["epochs"]})
        run = try_training(prepared, [c for c in callbacks if c not in tuner_callbacks])
        if run:
            model.set_weights(run.model.model.get_weights())
        # They save the trial's weights, which must be the best epoch's and not the last one's.
        keras.callbacks.CallbackList(tuner_callbacks, model=model).on_epoch_end(
            0, trial_results(run)
        )
        return trial_results(run)

    def matcher(self, hp: keras_tuner.HyperParameters) -> Matcher:
        """Train a trial again from its seed, and score the test set.

        Args:
            hp: The trial's values, as from the tuner's `get_best_hyperparameters`.

        Returns:
            A fitted `Matcher`.
        """
        return trained_matcher(self._configured(hp))

    def _configured(self, hp: keras_tuner.HyperParameters) -> Prepared:
        return self._prepared.with_options(chosen_values(self._space, hp))


def space_to_search(path: StrPath | None, options: Options, sources: Sources) -> Space:
    """The space without the options that the user has set, or that the model of `init` fixes."""
    fixed = {*options, *(FIXED_OPTIONS if sources.init else ())}
    space = read_space(DEFAULT_SPACE if path is None else Path(path).expanduser())
    return {name: values for name, values in space.items() if name not in fixed}


def chosen_values(space: Space, hp: keras_tuner.HyperParameters) -> dict[str, Any]:
    """Declare the space to `hp`, and give its values as options."""

    def value(name: str, values: Range | list[Any]) -> Any:
        if isinstance(values, Range):
            declare = hp.Int if values.is_whole else hp.Float
            return declare(
                name, values.low, values.high, sampling="log" if values.log else "linear"
            )
        if {type(item) for item in values} in ({int}, {float}, {str}):
            return hp.Choice(name, values)
        spellings = [str(item) for item in values]  # KerasTuner knows no lists and no None
        return values[spellings.index(hp.Choice(name, spellings))]

    options = {name: value(name, values) for name, values in space.items()}
    return options | ({"epochs": hp.values["tuner/epochs"]} if "tuner/epochs" in hp.values else {})


def trial_results(run: Run | None) -> dict[str, float]:
    """The objective is the thesis's: the sum of the task's two main metrics on dev."""
    if run is None:
        return {OBJECTIVE.name: _WORST}
    metrics = dev_metrics(run)
    first, second = list(metrics.values())[:2]
    return {OBJECTIVE.name: first + second} | {
        f"dev_{name}": value for name, value in metrics.items()
    }
