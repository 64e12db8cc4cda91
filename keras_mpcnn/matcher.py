"""The object that users hold: text in, scores out.

TensorFlow is imported inside the methods that need it, so that a loaded model scores without it.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from keras_mpcnn import folder
from keras_mpcnn.config import DEFAULT_VECTORS
from keras_mpcnn.data import Label, Pairs, ReadOptions, read_split, stream_pairs
from keras_mpcnn.data.limits import MAX_TEXT_CHARACTERS
from keras_mpcnn.errors import InputError
from keras_mpcnn.evaluation import Evaluation, evaluate
from keras_mpcnn.messages import log
from keras_mpcnn.preparation import gather_splits, prepare
from keras_mpcnn.presets import configure
from keras_mpcnn.runtime import OnnxScorer, Scorer
from keras_mpcnn.trained import TrainedModel

if TYPE_CHECKING:
    import keras

    from keras_mpcnn.keras_scorer import KerasScorer
    from keras_mpcnn.training import Run

StrPath = str | os.PathLike[str]


class Matcher:
    """Learns to score pairs of texts. `options` are those of docs/options.md.

    >>> matcher = Matcher(epochs=3).fit("pairs.csv")
    >>> matcher.predict([("A man plays guitar", "Someone is making music")])
    """

    def __init__(
        self, preset: str = "default", vectors: StrPath = DEFAULT_VECTORS, **options: Any
    ) -> None:
        configure(preset, options)  # a mistyped option fails here, not after the data is read
        self._preset, self._vectors, self._options = preset, os.fspath(vectors), options
        self._trained: TrainedModel | None = None
        self._scorer: Scorer | None = None
        self._dev: Pairs | None = None

    def fit(
        self,
        data: Any,
        dev: Any = None,
        test: Any = None,
        *,
        checkpoint: StrPath | None = None,
        resume: bool = False,
        callbacks: Sequence["keras.callbacks.Callback"] = (),
    ) -> Self:
        """Train a new model, keep its best epoch on `dev`, and leave the results in `metrics`.

        Each split is anything that `read_pairs` takes. Without `dev`, one is held out. The file
        `checkpoint` is written after each epoch, and `resume` goes on from it.
        """
        if resume and checkpoint is None:
            raise InputError("resume=True has nothing to resume from.\nPass checkpoint= too.")
        splits = gather_splits(data, dev, test, ReadOptions())
        prepared = prepare(splits, self._preset, self._vectors, self._options)

        from keras_mpcnn.training import train

        run = train(prepared, Path(checkpoint) if checkpoint else None, resume, callbacks)
        return self._holding(run)

    def predict(self, pairs: Any) -> np.ndarray:
        """One score for each pair. `pairs` is a list of (a, b), or what `read_pairs` takes."""
        return self._ready().scores(*_texts(pairs))

    def predict_proba(self, pairs: Any) -> list[dict[Label, float]]:
        """For each pair, each class's probability. A similarity model's classes are its grades."""
        scorer = self._ready()
        rows = scorer.probabilities(*_texts(pairs)).tolist()
        return [dict(zip(scorer.task.labels, row, strict=True)) for row in rows]

    def predict_labels(self, pairs: Any) -> list[Label]:
        """Each pair's class. Two classes are told apart by the threshold that was chosen on dev."""
        scorer = self._ready()
        places = scorer.task.decide(scorer.probabilities(*_texts(pairs)))
        if places is None:
            raise InputError("This is a model of similarity, which has no classes.\nUse predict.")
        return [scorer.task.labels[place] for place in places]

    def rank(
        self, query: str, candidates: Iterable[str], top_k: int | None = None
    ) -> list[dict[str, Any]]:
        """`[{"corpus_id", "score", "text"}, ...]`, best first. Ids count from 0."""
        if isinstance(candidates, str):
            raise InputError("candidates is one string.\nPass a list of texts.")
        texts = list(candidates)
        return self._ready().rank(query, Pairs([query] * len(texts), texts).text_b, top_k)

    def evaluate(self, data: Any) -> Evaluation:
        """`{"rows", "metrics", "intervals", "baseline"}`. A benchmark gives its test set."""
        scorer, pairs = self._ready(), read_split(data, "test")
        scorer.task.targets(pairs)  # a wrong label fails before the scoring
        return evaluate(self._current(), pairs, scorer.probabilities(pairs.text_a, pairs.text_b))

    @property
    def metrics(self) -> dict[str, Any]:
        """What training measured: a model folder's metrics.json."""
        self._ready()
        assert self._trained is not None
        return self._trained.metrics

    @property
    def model(self) -> "keras.Model":
        """The Keras model, from `[ids_a, ids_b]` to probabilities. Changes to it take effect."""
        return self._keras().model

    def save(self, path: StrPath) -> None:
        """Write a model folder. It replaces an earlier model, and nothing else."""
        path, scorer = Path(path).expanduser(), self._ready()
        folder.check_destination(path)
        if isinstance(scorer, OnnxScorer):
            onnx = scorer.onnx
        else:
            from keras_mpcnn.export import verified_onnx

            onnx, verdict = verified_onnx(self._keras(), self._dev)
            log.info(f"ONNX is within {verdict.difference:.1g} of Keras on {verdict.texts} texts.")
        folder.write_folder(path, self._current(), onnx)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Open a model folder. It scores through its ONNX file until `model` is asked for."""
        saved = folder.ModelFolder(Path(path).expanduser())
        trained = saved.trained()
        matcher = cls(trained.preset, trained.vectors, **trained.chosen_options())
        matcher._trained, matcher._scorer = trained, OnnxScorer.open(saved)
        return matcher

    def export(self, path: StrPath, format: str = "onnx") -> dict[str, Any]:
        """Write a verified file, and give `{"path", "format", "bytes", "difference", "texts"}`."""
        from keras_mpcnn.export import export

        return export(self._keras(), Path(path).expanduser(), format, self._dev)

    def _holding(self, run: "Run") -> Self:
        self._trained, self._scorer = run.evaluated(), run.scorer
        self._dev = run.prepared.dev.pairs
        return self

    def _ready(self) -> Scorer:
        if self._scorer is None:
            raise InputError("This Matcher has no model yet.\nCall fit, or use Matcher.load.")
        return self._scorer

    def _current(self) -> TrainedModel:
        """The trained model, with any changes that were made to its Keras form."""
        scorer = self._ready()
        assert self._trained is not None
        if isinstance(scorer, OnnxScorer):
            return self._trained
        return replace(self._trained, weights=self._keras().weights())

    def _keras(self) -> "KerasScorer":
        from keras_mpcnn.keras_scorer import KerasScorer

        scorer = self._ready()
        if not isinstance(scorer, KerasScorer):
            self._scorer = scorer = KerasScorer.restore(self._current())
        return scorer


def matcher_of(run: "Run") -> Matcher:
    trained = run.trained
    return Matcher(trained.preset, trained.vectors, **trained.chosen_options())._holding(run)


def _texts(pairs: Any) -> tuple[Sequence[str], Sequence[str]]:
    if isinstance(pairs, Iterator | np.ndarray):
        pairs = pairs.tolist() if isinstance(pairs, np.ndarray) else list(pairs)
    if isinstance(pairs, list | tuple) and all(map(_is_two_texts, pairs)):
        return [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    if _is_two_texts(pairs):
        raise InputError("This is one pair, not a list of pairs.\nPass [(text_a, text_b)].")
    with stream_pairs(pairs) as rows:
        return _texts([(a, b) for _, a, b in rows])


def _is_two_texts(pair: Any) -> bool:
    """Such a pair needs no reader. The reader takes all else, and says what is wrong with it."""
    is_pair = isinstance(pair, list | tuple) and len(pair) == 2
    return is_pair and all(isinstance(t, str) and len(t) <= MAX_TEXT_CHARACTERS for t in pair)
