"""Running an ONNX file in onnxruntime."""

import os
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import onnxruntime

from keras_mpcnn._utils.forks import PerProcess
from keras_mpcnn._utils.threads import thread_count
from keras_mpcnn.store.trained import TrainedModel

# The probabilities that come straight from the network, in a file that does more with them.
NETWORK_OUTPUT = "network/probabilities"


class OnnxEngine:
    """A model folder's file. Each session opens at its first use, since that takes a second."""

    encode = None

    def __init__(self, content: bytes, trained: TrainedModel) -> None:
        self._content, self._takes_text = content, trained.tokenizer.runs_in_graphs
        self._takes_excerpts = trained.excerpter is not None
        self._whole = PerProcess(partial(open_session, content))
        self._network: PerProcess[onnxruntime.InferenceSession] | None = None

    def run_ids(self, ids_a: np.ndarray, ids_b: np.ndarray) -> np.ndarray:
        if not self._takes_excerpts:
            return self._whole.get().run(["probabilities"], {"ids_a": ids_a, "ids_b": ids_b})[0]
        width = max(ids_a.shape[1], ids_b.shape[1])
        padded = [np.pad(ids, [(0, 0), (0, width - ids.shape[1])]) for ids in (ids_a, ids_b)]
        return self.compare({"ids": np.vstack(padded)})

    @cached_property
    def run_texts(self) -> Callable[[np.ndarray, np.ndarray], np.ndarray] | None:
        if not self._takes_text:
            return None
        session = open_session(self._content, single_threaded=True)  # so forks can share it
        return lambda a, b: session.run(["probabilities"], {"text_a": a, "text_b": b})[0]

    def compare(self, inputs: dict[str, np.ndarray]) -> np.ndarray:
        if not self._network:
            from keras_mpcnn._utils.onnx_builder import part_of  # onnx is slow to import

            part = part_of(self._content, inputs, [NETWORK_OUTPUT, "probabilities"])
            self._network = PerProcess(partial(open_session, part, shares_cores=True))
        return self._network.get().run(None, inputs)[0]


def scoring_threads() -> int:
    return thread_count("ORT_INTRA_OP_NUM_THREADS")


def open_session(
    content: bytes | Path, shares_cores: bool = False, single_threaded: bool = False
) -> onnxruntime.InferenceSession:
    """`shares_cores` is for sessions that take turns: one's idle threads would slow the other.

    Unless it is `single_threaded`, keep a session in a `PerProcess`, so that it survives a fork.
    """
    options = onnxruntime.SessionOptions()
    # onnxruntime starts a thread for each core of the machine. In a container that may use only
    # some of them, those threads wait for each other, and scoring gets many times slower.
    if (threads := 1 if single_threaded else scoring_threads()) != os.cpu_count():
        options.intra_op_num_threads = threads
    if shares_cores:
        options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
