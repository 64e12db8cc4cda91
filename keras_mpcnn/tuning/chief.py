"""The chief of a search on several machines.

KerasTuner's own chief does nothing but serve, and waits for ever on a worker that has died. This
one serves in the background. Workers send heartbeats, and it runs the trials of any that go silent.
"""

import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

import grpc
import keras_tuner
from keras_tuner.src import protos
from keras_tuner.src.distribute.oracle_chief import OracleServicer

from keras_mpcnn._utils.messages import log
from keras_mpcnn.errors import InputError

HEARTBEAT_SECONDS = 5.0
SILENCE_SECONDS = 120.0  # after which a worker counts as dead


def oracle_address() -> str:
    return f"{os.environ['KERASTUNER_ORACLE_IP']}:{os.environ['KERASTUNER_ORACLE_PORT']}"


class Chief(OracleServicer):
    """KerasTuner's service, which also notes when it last heard of each trial."""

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
