"""KerasTuner's oracles, behind a tuner that stores no weights, on one machine or several."""

import io
import json
import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, redirect_stdout, suppress
from pathlib import Path
from typing import Any, Literal

import grpc
import keras_tuner
from keras_tuner import oracles
from keras_tuner.engine.base_tuner import BaseTuner
from keras_tuner.src import protos
from keras_tuner.src import utils as keras_tuner_utils
from keras_tuner.src.distribute.oracle_chief import OracleServicer

from keras_mpcnn._utils import atomic
from keras_mpcnn._utils.messages import log
from keras_mpcnn.errors import InputError
from keras_mpcnn.prepare import Prepared
from keras_mpcnn.tuning.hypermodel import OBJECTIVE, chosen_values, trial_results
from keras_mpcnn.tuning.space import Space
from keras_mpcnn.tuning.trial import try_training

_HYPERBAND_EPOCHS = 9

HEARTBEAT_SECONDS = 5.0
SILENCE_SECONDS = 120.0  # after which a worker counts as dead


@contextmanager
def _saving_atomically() -> Iterator[None]:
    """KerasTuner rewrites its files in place, so a kill at that moment would lose the search."""

    def save_json(path: str, value: Any) -> str:
        text = json.dumps(value)
        atomic.write(Path(path), text.encode())
        return text

    in_place, keras_tuner_utils.save_json = keras_tuner_utils.save_json, save_json
    try:
        yield
    finally:
        keras_tuner_utils.save_json = in_place


class Tuner(BaseTuner):
    """Runs the trials after the first, which is untuned and so may lie outside the space."""

    def __init__(
        self, prepared: Prepared, space: Space, algorithm: str, trials: int, folder: Path
    ) -> None:
        self._prepared, self._space = prepared, space
        self._chief: Chief | None = None
        oracle = _oracle(prepared, space, algorithm)
        oracle.max_trials, oracle.verbose = trials - 1, 0
        try:
            with redirect_stdout(io.StringIO()):  # it prints that it reloads
                super().__init__(oracle, directory=str(folder), project_name="trials")
        except (ValueError, KeyError) as error:
            raise InputError(
                f"{folder / 'trials'}: these files are damaged ({error}).\nDelete that folder."
            ) from error

    def reload(self) -> None:
        super().reload()
        # A trial's own file is written before the list that has it, and a kill may come between.
        self.oracle.trials = {name: self.oracle.trials[name] for name in self.oracle.start_order}

    @contextmanager
    def serving_workers(self) -> Iterator[None]:
        """As a chief, hand out trials in the background for the length of this block."""
        if role() != "chief":
            yield
            return
        self._chief = Chief(self.oracle)
        with _saving_atomically():
            self.save()  # KerasTuner resumes only where it finds this file
            with self._chief.serving():
                yield

    @_saving_atomically()
    def run(self) -> None:
        """Run trials until the search ends. A chief runs only those that no worker will."""
        try:
            if self._chief is None:
                self.search()
            else:
                for trial in self._chief.unattended_trials(self.tuner_id):
                    self._try_run_and_update_trial(trial)
                    self.on_trial_end(trial)
        except keras_tuner.errors.FatalError as error:
            raise (error.__cause__ or error) from None
        except grpc.RpcError as error:
            raise InputError(
                f"The chief at {oracle_address()} does not answer.\n"
                "If its search is not finished, start it again, and then this worker."
            ) from error

    def run_trial(self, trial: Any, *_: Any, **__: Any) -> dict[str, float]:
        options = chosen_values(self._space, trial.hyperparameters)
        is_worker = role() == "worker"
        try:
            with sending_heartbeats(self.oracle, trial.trial_id) if is_worker else nullcontext():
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


def role() -> Literal["alone", "chief", "worker"]:
    """This process's part in the search, by KerasTuner's environment variables."""
    if "KERASTUNER_ORACLE_IP" not in os.environ:
        return "alone"
    for name in ("KERASTUNER_ORACLE_PORT", "KERASTUNER_TUNER_ID"):
        if name not in os.environ:
            raise InputError(
                f"KERASTUNER_ORACLE_IP is set, but {name} is not.\nSet both, or neither."
            )
    return "chief" if "chief" in os.environ["KERASTUNER_TUNER_ID"] else "worker"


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


def oracle_address() -> str:
    return f"{os.environ['KERASTUNER_ORACLE_IP']}:{os.environ['KERASTUNER_ORACLE_PORT']}"


class Chief(OracleServicer):
    """KerasTuner's service, which also notes when it last heard of each trial.

    KerasTuner's own chief does nothing but serve, and waits for ever on a worker that has died.
    This one serves in the background, and runs the trials of workers whose heartbeats stop.
    """

    def __init__(self, oracle: keras_tuner.Oracle) -> None:
        super().__init__(oracle)
        self._last_request = time.monotonic()
        self._last_heartbeats: dict[str, float] = {}

    def CreateTrial(self, request: Any, context: Any) -> Any:
        self._last_request = time.monotonic()
        return super().CreateTrial(request, context)

    def GetTrial(self, request: Any, context: Any) -> Any:
        self._last_request = self._last_heartbeats[request.trial_id] = time.monotonic()
        return super().GetTrial(request, context)

    @contextmanager
    def serving(self) -> Iterator[None]:
        # By default, gRPC would share the port with another search's chief.
        server = grpc.server(ThreadPoolExecutor(1), options=[("grpc.so_reuseport", 0)])
        protos.get_service_grpc().add_OracleServicer_to_server(self, server)
        try:
            server.add_insecure_port(oracle_address())
        except RuntimeError as error:
            raise InputError(
                f"The chief could not listen on {oracle_address()}.\nSet KERASTUNER_ORACLE_IP to "
                "this machine's address, and KERASTUNER_ORACLE_PORT to a free port."
            ) from error
        server.start()
        log.info(f"Handing out trials on {oracle_address()}.")
        try:
            yield
        finally:
            server.stop(grace=HEARTBEAT_SECONDS).wait()

    def unattended_trials(self, tuner_id: str) -> Iterator[Any]:
        """Wait for the search's end, and meanwhile yield each trial that no worker will finish."""
        while True:
            # In this order, since a worker may take the last trial between the two.
            all_handed_out, running = self.stop_triggered, dict(self.oracle.ongoing_trials)
            now = time.monotonic()
            silent = [
                worker
                for worker, trial in running.items()
                if now - self._last_heartbeats.setdefault(trial.trial_id, now) > SILENCE_SECONDS
            ]
            if silent:
                log.warning(f"The worker {silent[0]} has gone silent, so the chief runs its trial.")
                yield running[silent[0]]
            elif not running and all_handed_out:
                return
            elif not running and now - self._last_request > SILENCE_SECONDS:
                trial = self.oracle.create_trial(tuner_id)
                self.stop_triggered |= trial.status == "STOPPED"
                if trial.status == "RUNNING":
                    log.info("No worker is asking for trials, so the chief runs the next one.")
                    yield trial
            else:
                time.sleep(HEARTBEAT_SECONDS / 10)


@contextmanager
def sending_heartbeats(oracle: Any, trial_id: str) -> Iterator[None]:
    """For a worker: keep asking the chief about this trial, which tells it that we are alive."""
    done = threading.Event()

    def beat() -> None:
        while not done.wait(HEARTBEAT_SECONDS):
            with suppress(grpc.RpcError):  # the trial's own report will find a chief that is gone
                oracle.get_trial(trial_id)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        done.set()
