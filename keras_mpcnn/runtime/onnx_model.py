"""A model folder's ONNX file, run by onnxruntime."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial

import numpy as np

from keras_mpcnn._utils.forks import PerProcess
from keras_mpcnn.runtime.batching import in_batches
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.runtime.sessions import open_session, scoring_threads
from keras_mpcnn.runtime.token_states import Encode
from keras_mpcnn.runtime.transformer_scorer import TransformerScorer
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.text.alphabet import encodable

CHARACTERS_PER_BATCH = 16_384
HEAD_INPUTS = ["ids", "states", "embeddings"]  # the values that a transformer hands on, in the file


class OnnxModel:
    """Opens its session at the first use in each process, since that takes about a second."""

    def __init__(self, trained: TrainedModel, content: bytes) -> None:
        self.trained, self.content = trained, content
        self._session = PerProcess(partial(open_session, content))
        head = cache(partial(_head_of, content))
        self._head = PerProcess(lambda: open_session(head(), shares_cores=True))

    @property
    def scorer(self) -> Scorer:
        if self.trained.transformer:  # in two steps, so that states are shared between batches
            return TransformerScorer(self.trained, self._encode, self._compare)
        if self.trained.tokenizer.runs_in_graphs:
            return _TextScorer(self)
        return Scorer(self.trained, self.run_ids)

    def run_ids(self, ids_a: np.ndarray, ids_b: np.ndarray) -> np.ndarray:
        return self._session.get().run(["probabilities"], {"ids_a": ids_a, "ids_b": ids_b})[0]

    @cached_property
    def run_texts(self) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """A function that runs on its caller's thread alone, so forked children can share it."""
        session = open_session(self.content, single_threaded=True)
        return lambda a, b: session.run(["probabilities"], {"text_a": a, "text_b": b})[0]

    def _compare(self, *inputs: np.ndarray) -> np.ndarray:
        named = dict(zip(HEAD_INPUTS, inputs, strict=True))
        return self._head.get().run(["probabilities"], named)[0]

    @cached_property
    def _encode(self) -> Encode:
        from keras_mpcnn.runtime.transformer_graph import onnx_encoder

        assert self.trained.transformer
        return onnx_encoder(self.trained.transformer, self.trained.weights)


class _TextScorer(Scorer):
    """For a file with the tokenizer in it, which is faster than the one in Python.

    Its nodes are too small to share between cores, so each core takes batches of its own.
    """

    def __init__(self, model: OnnxModel) -> None:
        super().__init__(model.trained, model.run_ids)
        self._model = model

    def probabilities(self, text_a: Sequence[str], text_b: Sequence[str]) -> np.ndarray:
        texts = np.array([[*map(encodable, text_a)], [*map(encodable, text_b)]], dtype=object)
        run = self._model.run_texts
        return in_batches(
            lambda rows: run(texts[0, rows], texts[1, rows]),
            np.array([*map(max, map(len, text_a), map(len, text_b))], np.int64),
            CHARACTERS_PER_BATCH,
            len(self.task.labels),
            scoring_threads(),
        )


def _head_of(content: bytes) -> bytes:
    """The part of the file that follows its transformer."""
    import onnx.utils

    head = onnx.utils.Extractor(onnx.load_from_string(content)).extract_model(
        HEAD_INPUTS, ["probabilities"]
    )
    return head.SerializeToString()
