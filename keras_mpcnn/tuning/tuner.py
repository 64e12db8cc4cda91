"""KerasTuner's oracles, behind a tuner that stores no weights."""

import contextlib
import io
from pathlib import Path
from typing import Any

import keras_tuner
from keras_tuner import oracles
from keras_tuner.engine.base_tuner import BaseTuner

from keras_mpcnn._utils.messages import log
from keras_mpcnn.errors import InputError
from keras_mpcnn.prepare import Prepared
from keras_mpcnn.tuning.hypermodel import OBJECTIVE, chosen_values, trial_results
from keras_mpcnn.tuning.space import Space
from keras_mpcnn.tuning.trial import try_training

_HYPERBAND_EPOCHS = 9


class Tuner(BaseTuner):
    """Runs the trials after the first, which is untuned and so may lie outside the space."""

    def __init__(
        self, prepared: Prepared, space: Space, algorithm: str, trials: int, folder: Path
    ) -> None:
        self._prepared, self._space = prepared, space
        oracle = _oracle(prepared, space, algorithm)
        oracle.max_trials, oracle.verbose = trials - 1, 0
        try:
            with contextlib.redirect_stdout(io.StringIO()):  # it prints that it reloads
                super().__init__(oracle, directory=str(folder), project_name="trials")
        except (ValueError, KeyError) as error:
            raise InputError(
                f"{folder / 'trials'}: these files are damaged ({error}).\nDelete that folder."
            ) from error

    def run(self) -> None:
        try:
            self.search()
        except keras_tuner.errors.FatalError as error:
            raise (error.__cause__ or error) from None

    def run_trial(self, trial: Any, *_: Any, **__: Any) -> dict[str, float]:
        options = chosen_values(self._space, trial.hyperparameters)
        try:
            results = trial_results(try_training(self._prepared.with_options(options)))
        except Exception as error:  # KerasTuner would swallow it, and go on to the next trial
            raise keras_tuner.errors.FatalError from error
        announce_trial(int(trial.trial_id) + 2, results)
        return results

    def finished_trials(self) -> list[tuple[dict[str, Any], dict[str, float]]]:
        """Each one's options and results, in the order in which they started."""
        trials = (self.oracle.trials[trial_id] for trial_id in self.oracle.start_order)
        return [
            (
                chosen_values(self._space, trial.hyperparameters),
                {name: float(trial.metrics.get_last_value(name)) for name in trial.metrics.metrics},
            )
            for trial in trials
            if trial.status == "COMPLETED"
        ]


def announce_trial(number: int, results: dict[str, float]) -> None:
    metrics = [f"{name.replace('_', ' ')} {value:.4f}" for name, value in results.items()][1:3]
    log.info(f"Trial {number}: {', '.join(metrics) or 'diverged'}")


def _oracle(prepared: Prepared, space: Space, algorithm: str) -> keras_tuner.Oracle:
    options, hp = prepared.config.training, keras_tuner.HyperParameters()
    chosen_values(space, hp)
    shared = {"objective": OBJECTIVE, "hyperparameters": hp, "seed": options.seed + 1}
    if algorithm == "hyperband":
        epochs = max(options.epochs or min(options.max_epochs, _HYPERBAND_EPOCHS), 2)
        return oracles.HyperbandOracle(max_epochs=epochs, hyperband_iterations=10**6, **shared)
    if algorithm == "bayesian":
        return oracles.BayesianOptimizationOracle(num_initial_points=max(len(space), 2), **shared)
    return oracles.RandomSearchOracle(**shared)
