"""Our models as a KerasTuner HyperModel."""

import os
from pathlib import Path
from typing import Any

import keras
import keras_tuner

from keras_mpcnn.config import DEFAULT_VECTORS
from keras_mpcnn.matcher import Matcher, StrPath, matcher_of, trained_model
from keras_mpcnn.modeling.network import restore_model
from keras_mpcnn.prepare.continuation import FIXED_OPTIONS
from keras_mpcnn.prepare.preparation import prepare
from keras_mpcnn.prepare.prepared import Prepared
from keras_mpcnn.prepare.sources import Sources, gather
from keras_mpcnn.presets import Options
from keras_mpcnn.training import Run, train
from keras_mpcnn.tuning.space import DEFAULT_SPACE, Range, Space, read_space
from keras_mpcnn.tuning.trial import dev_metrics, try_training, with_options

OBJECTIVE = keras_tuner.Objective("dev_sum", "max")
_WORST = -2.0  # two correlations can't sum to less


class HyperModel(keras_tuner.HyperModel):
    """For any KerasTuner tuner. It takes the arguments of `tune`, and prepares the data once.

    >>> hypermodel = HyperModel("pairs.csv")
    >>> tuner = keras_tuner.GridSearch(hypermodel, hypermodel.objective, max_trials=10)
    >>> tuner.search()
    >>> matcher = hypermodel.matcher(tuner.get_best_hyperparameters()[0])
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
        sources = gather(
            data, dev, test, teacher=teacher, unlabelled=unlabelled, init=trained_model(init)
        )
        self._space = space_to_search(space, options, sources)
        self._prepared = prepare(sources, preset, os.fspath(vectors), options)

    def build(self, hp: keras_tuner.HyperParameters) -> keras.Model:
        prepared = self._configured(hp)
        return restore_model(
            prepared.config.model, prepared.first_weights, len(prepared.task.labels)
        )

    def fit(
        self, hp: keras_tuner.HyperParameters, model: keras.Model, **kwargs: Any
    ) -> dict[str, float]:
        """Give `model` its best epoch's weights, and the tuner that epoch's dev metrics."""
        callbacks = kwargs.get("callbacks", [])
        tuners_own = [c for c in callbacks if type(c).__module__.startswith("keras_tuner.")]
        prepared = self._configured(hp)
        if "epochs" in kwargs:
            prepared = with_options(prepared, {"epochs": kwargs["epochs"]})
        run = try_training(prepared, [c for c in callbacks if c not in tuners_own])
        if run:
            model.set_weights(run.scorer.model.get_weights())
        # They save the trial's weights, which must be the best epoch's and not the learner's.
        keras.callbacks.CallbackList(tuners_own, model=model).on_epoch_end(0, trial_results(run))
        return trial_results(run)

    def matcher(self, hp: keras_tuner.HyperParameters) -> Matcher:
        """Train with these values again, which gives the trial's model, and score the test set."""
        return matcher_of(train(self._configured(hp)))

    def _configured(self, hp: keras_tuner.HyperParameters) -> Prepared:
        return with_options(self._prepared, chosen_values(self._space, hp))


def space_to_search(path: StrPath | None, options: Options, sources: Sources) -> Space:
    """An option that the user has set is not searched, nor one that the model of `init` fixes."""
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
