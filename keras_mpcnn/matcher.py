"""The object that users hold: text in, scores out.

TensorFlow is imported inside the methods that need it, so that a loaded model scores without it.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.config import DEFAULT_VECTORS
from keras_mpcnn.data import Label, Pairs, read_split, read_texts, stream_pairs
from keras_mpcnn.data.limits import MAX_TEXT_CHARACTERS
from keras_mpcnn.errors import InputError
from keras_mpcnn.export.request import checked_request
from keras_mpcnn.prepare.preparation import prepare
from keras_mpcnn.prepare.sources import gather
from keras_mpcnn.presets import configure
from keras_mpcnn.runtime import OnnxScorer, Scorer
from keras_mpcnn.search.dedupe import choose_threshold, dedupe
from keras_mpcnn.search.index import Index, build_index, open_index
from keras_mpcnn.search.retrieval import Hits, evaluate_pooled, search
from keras_mpcnn.store import folder
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks.evaluation import Evaluation, evaluate
from keras_mpcnn.text.encoded import EncodedTexts

if TYPE_CHECKING:
    import keras

    from keras_mpcnn.modeling.keras_scorer import KerasScorer
    from keras_mpcnn.report.page import Page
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
        teacher: Any = None,
        unlabelled: Any = None,
        init: "StrPath | Matcher | None" = None,
        checkpoint: StrPath | None = None,
        resume: bool = False,
        callbacks: Sequence["keras.callbacks.Callback"] = (),
    ) -> Self:
        """Train a new model, keep its best epoch on `dev`, and leave the results in `metrics`.

        Each split is anything that `read_pairs` takes. Without `dev`, one is held out. A `teacher`
        is a hub model's name or a function from pairs to scores, and also reads the `unlabelled`
        texts or pairs. `init` is a model to train further. The file `checkpoint` is written after
        each epoch, and `resume` goes on from it.
        """
        if resume and checkpoint is None:
            raise InputError("resume=True has nothing to resume from.\nPass checkpoint= too.")
        sources = gather(
            data, dev, test, teacher=teacher, unlabelled=unlabelled, init=trained_model(init)
        )
        prepared = prepare(sources, self._preset, self._vectors, self._options)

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

    @overload
    def search(
        self, query: str, corpus: Any, top_k: int = 10, threshold: float | None = None
    ) -> Hits: ...

    @overload
    def search(
        self, query: Iterable[str], corpus: Any, top_k: int = 10, threshold: float | None = None
    ) -> list[Hits]: ...

    def search(
        self,
        query: str | Iterable[str],
        corpus: Any,
        top_k: int = 10,
        threshold: float | None = None,
    ) -> Hits | list[Hits]:
        """What `rank` gives, for a large corpus. Several queries get one such list each.

        `corpus` is a list or a file of texts or, to embed it only once, what `index` gave.
        """
        queries = [query] if isinstance(query, str) else list(query)
        queries = list(Pairs(queries, queries).text_a)
        index = corpus if isinstance(corpus, Index) else self.index(corpus)
        results = search(self._saved(), self._ready(), queries, index, top_k, threshold)
        return results[0] if isinstance(query, str) else results

    def index(self, corpus: Any, path: StrPath | None = None) -> Index:
        """A corpus made ready for `search`. The file `path` keeps its vectors between runs."""
        trained, texts = self._saved(), read_texts(corpus).texts
        trained.task.check_scores_matches("search")
        if path is None:
            return build_index(trained.encoder, texts)
        return open_index(trained, texts, Path(path).expanduser())

    def dedupe(
        self, texts: Any, threshold: float | None = None, *, precision: float | None = None
    ) -> list[int]:
        """Each text's cluster. `precision` asks for the threshold that gave that one on dev."""
        threshold = choose_threshold(self._saved(), threshold, precision)
        return dedupe(self._saved(), self._ready(), read_texts(texts).texts, threshold)

    def evaluate(self, data: Any, *, pooled: bool = False) -> Evaluation:
        """`{"rows", "metrics", "intervals", "baseline"}`. A benchmark gives its test set.

        `pooled` measures `search`: each query meets the candidates of all queries.
        """
        scorer, pairs = self._ready(), read_split(data, "test")
        scorer.task.targets(pairs)  # a wrong label fails before the scoring
        if pooled:
            return evaluate_pooled(self._current(), scorer, pairs)
        return evaluate(self._current(), pairs, scorer.probabilities(pairs.text_a, pairs.text_b))

    def report(self, data: Any) -> "Page":
        """The metrics, plots and worst errors on labelled pairs, as a page to save or show."""
        from keras_mpcnn.report.evaluation_page import evaluation_page

        scorer, pairs = self._ready(), read_split(data, "test")
        scorer.task.targets(pairs)
        probabilities = scorer.probabilities(pairs.text_a, pairs.text_b)
        return evaluation_page(self._current(), pairs, probabilities)

    def explain(self, text_a: str, text_b: str) -> "Page":
        """What the model saw in one pair, as a page to save or show."""
        pair = Pairs([text_a], [text_b])

        from keras_mpcnn.report.explanation import explanation_page

        return explanation_page(self._keras(), pair.text_a[0], pair.text_b[0])

    def tokenize(self, texts: Iterable[str]) -> np.ndarray:
        """The ids that `model` takes: int32 [texts, length], padded with 0."""
        if isinstance(texts, str):
            raise InputError("texts is one string.\nPass a list of texts.")
        texts = list(texts)
        encoded = EncodedTexts.of(Pairs(texts, texts).text_a, self._saved().tokenizer)
        return encoded.padded(np.arange(len(texts)))

    @property
    def metrics(self) -> dict[str, Any]:
        """What training measured: a model folder's metrics.json."""
        return self._saved().metrics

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
            from keras_mpcnn.export.formats import verified_onnx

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

    def export(
        self,
        path: StrPath,
        format: str | None = None,
        *,
        quantize: str | None = None,
        input: str | None = None,
        encoder: bool = False,
    ) -> dict[str, Any]:
        """Write a verified file. The arguments and the result are those of `mpcnn export`."""
        tokenizer, path = self._current().tokenizer, Path(path).expanduser()
        request = checked_request(tokenizer, path, format, quantize, input, encoder)

        from keras_mpcnn.export.formats import export

        return export(self._current().encoder if encoder else self._keras(), request, self._dev)

    def _holding(self, run: "Run") -> Self:
        self._trained, self._scorer = run.finished(), run.scorer
        self._dev = run.prepared.dev.pairs
        return self

    def _ready(self) -> Scorer:
        if self._scorer is None:
            raise InputError("This Matcher has no model yet.\nCall fit, or use Matcher.load.")
        return self._scorer

    def _saved(self) -> TrainedModel:
        """The trained model, without the cost of looking for changes to its Keras form."""
        self._ready()
        assert self._trained is not None
        return self._trained

    def _current(self) -> TrainedModel:
        """The trained model, with any changes that were made to its Keras form."""
        trained = self._saved()
        if isinstance(self._ready(), OnnxScorer):
            return trained
        weights = self._keras().weights()
        if not all(np.array_equal(values, trained.weights[n]) for n, values in weights.items()):
            self._trained = trained = replace(trained, weights=trained.weights | weights)
        return trained

    def _keras(self) -> "KerasScorer":
        from keras_mpcnn.modeling.keras_scorer import KerasScorer

        scorer = self._ready()
        if not isinstance(scorer, KerasScorer):
            self._scorer = scorer = KerasScorer.restore(self._current())
        return scorer


def matcher_of(run: "Run") -> Matcher:
    trained = run.trained
    return Matcher(trained.preset, trained.vectors, **trained.chosen_options())._holding(run)


def trained_model(init: StrPath | Matcher | None) -> StrPath | TrainedModel | None:
    return init._current() if isinstance(init, Matcher) else init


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
