"""The kinds of teacher: a model of ours, a hub's sentence encoder or cross-encoder, a function."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_mpcnn._utils.messages import progress
from keras_mpcnn.config import DEFAULT_VECTORS
from keras_mpcnn.data import Pairs
from keras_mpcnn.errors import InputError
from keras_mpcnn.frontends import front_end_of
from keras_mpcnn.frontends.bi_encoder import BiEncoder
from keras_mpcnn.frontends.cross_encoder import CrossEncoder, published_scores
from keras_mpcnn.frontends.foreign_encoder import ForeignEncoder
from keras_mpcnn.presets import configure
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.store.files import holds_a_model
from keras_mpcnn.store.folder import read_folder
from keras_mpcnn.tasks import Ranking, Similarity, Task
from keras_mpcnn.tasks.fitting import targets_from_scores
from keras_mpcnn.teaching.cache import EmbeddingCache
from keras_mpcnn.text.embedder import Embed, Embedder
from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.text.hub import CROSS_ENCODER, HubModel, task_head_of

_SHORT_NAMES = {"minilm": DEFAULT_VECTORS}
_WAY_OUT = (
    "Choose minilm, a model folder of ours, a sentence encoder or cross-encoder of BERT's family "
    "with model.safetensors, or another sentence encoder with onnx/model.onnx. In Python, any "
    "model can teach as a function from pairs to scores."
)
_MAX_TOKENS = 254  # and a start and an end


class Teacher(ABC):
    name: str
    embed: Embed | None = None  # to find near texts by, if it can
    revisions: Mapping[str, str] = {}  # the commit of a hub model, by its name
    _pairs_at_a_time = 16_384

    def soft_targets(self, task: Task, pairs: Pairs, labelled: Pairs) -> np.ndarray:
        """What the student should learn for `pairs`. The `labelled` ones calibrate the scores."""
        on_labelled = self.scores(labelled.text_a, labelled.text_b)
        scores = self.scores(pairs.text_a, pairs.text_b)
        return targets_from_scores(task, scores, labelled, on_labelled)

    def scores(self, text_a: Sequence[str], text_b: Sequence[str]) -> np.ndarray:
        """Higher is a better match, on any scale."""
        scores = np.empty(len(text_a))
        with progress(total=len(scores), desc="The teacher scores", unit=" pairs") as bar:
            for part in self._parts(len(scores)):
                scores[part] = self._score(text_a[part], text_b[part])
                bar.update(len(scores[part]))
        if len(scores) > 1 and np.ptp(scores) == 0:
            raise InputError(
                f"The teacher gave all {len(scores):,} pairs the score {scores[0]:g}, so there is "
                "nothing to learn from it.\nCheck the teacher, and that the texts differ."
            )
        return scores

    def _parts(self, count: int) -> list[slice]:
        step = self._pairs_at_a_time
        return [slice(start, start + step) for start in range(0, count, step)]

    @abstractmethod
    def _score(self, text_a: Sequence[str], text_b: Sequence[str]) -> np.ndarray: ...

    @abstractmethod
    def from_0_to_1(self, scores: np.ndarray) -> np.ndarray:
        """The scores as labels, for training with no others."""


def open_teacher(teacher: Any) -> Teacher:
    if isinstance(teacher, Scorer):
        return _ModelTeacher(teacher, f"a model of the preset {teacher.trained.preset}")
    if isinstance(teacher, str | os.PathLike) and holds_a_model(path := Path(teacher).expanduser()):
        trained, onnx = read_folder(path)
        if onnx is None:
            raise InputError(
                f"{path}: this model has no model.onnx.\nLoad it, and pass the Matcher."
            )
        return _ModelTeacher(front_end_of(trained).onnx_scorer(onnx), path.resolve().name)
    if isinstance(teacher, str | os.PathLike):
        return _hub_teacher(os.fspath(teacher))
    if callable(teacher):
        return _FunctionTeacher(teacher)
    raise InputError(
        f"The teacher is a {type(teacher).__name__}.\n"
        "Give a model of ours, a hub model's name or folder, or a function from a list of (a, b) "
        "to their scores."
    )


def _hub_teacher(name: str) -> Teacher:
    source = name if Path(name).is_dir() else _SHORT_NAMES.get(name, name)
    hub = HubModel(source, _WAY_OUT)
    hub.file("tokenizer.json")  # every kind needs it, and it fixes the revision
    is_cross = task_head_of(hub) == CROSS_ENCODER
    teacher: Teacher = (
        _CrossEncoderTeacher(hub, source) if is_cross else _EncoderTeacher(_encoder(hub, source))
    )
    teacher.name = Path(name).resolve().name if hub.is_local else name
    teacher.revisions = hub.pin
    return teacher


def _encoder(hub: HubModel, source: str) -> Embedder | ForeignEncoder:
    """The accurate model's front end, from the same files, wherever that can run the model."""
    config = configure("accurate", {"max_tokens": _MAX_TOKENS})
    try:
        pretrained = BiEncoder.read(source, (), config)
    except InputError:
        return ForeignEncoder(hub)
    model = pretrained.as_model("accurate", source, config, Similarity((-1, 1)))
    return BiEncoder(model).unfitted_embedder()


class _ModelTeacher(Teacher):
    def __init__(self, scorer: Scorer, name: str) -> None:
        self.name, self._scorer = name, scorer.for_one_job()
        self.embed = self._scorer.baseline_embedder.embed

    def soft_targets(self, task: Task, pairs: Pairs, labelled: Pairs) -> np.ndarray:
        """A teacher of the same labels needs no calibration: its probabilities are the targets."""
        if task.labels != self._scorer.task.labels:
            return super().soft_targets(task, pairs, labelled)
        parts = progress(self._parts(len(pairs)), desc="The teacher scores", unit=" batches")
        probabilities = self._scorer.probabilities
        return np.vstack([probabilities(pairs.text_a[part], pairs.text_b[part]) for part in parts])

    def _score(self, text_a: Sequence[str], text_b: Sequence[str]) -> np.ndarray:
        self._scorer.task.require_match_scores("teach other labels than its own")
        return self._scorer.scores(text_a, text_b)

    def from_0_to_1(self, scores: np.ndarray) -> np.ndarray:
        low, high = self._scorer.task.score_range
        low = max(low, front_end_of(self._scorer.trained).lowest_meaningful_score)
        return ((scores - low) / (high - low)).clip(0, 1)


class _EncoderTeacher(Teacher):
    def __init__(self, encoder: Embedder | ForeignEncoder) -> None:
        self.embed = self._embed = EmbeddingCache(encoder.embed, encoder.digest).embed

    def _score(self, text_a: Sequence[str], text_b: Sequence[str]) -> np.ndarray:
        return np.einsum("ij,ij->i", *np.split(self._embed([*text_a, *text_b]), 2))

    def from_0_to_1(self, scores: np.ndarray) -> np.ndarray:
        return scores.clip(0, 1)


class _CrossEncoderTeacher(Teacher):
    _pairs_at_a_time = 1024

    def __init__(self, hub: HubModel, source: str) -> None:
        config = configure("reranker", {}, Ranking.kind)
        pretrained = CrossEncoder.read(source, (), config)
        reader = CrossEncoder(pretrained.as_model("reranker", source, config, Ranking((0, 1))))
        if (classes := len(reader.shape.classes)) != 1:
            raise hub.refusal(f"it gives {classes} classes, and a teacher gives one score")
        self._model = CrossEncoder(reader.as_published())

    def _score(self, text_a: Sequence[str], text_b: Sequence[str]) -> np.ndarray:
        trained = self._model.trained
        excerpts = trained.excerpts(
            *(EncodedTexts.of(t, trained.tokenizer) for t in (text_a, text_b))
        )
        logits = self._model.published_logits(excerpts.a, excerpts.b)[:, 0]
        return logits[excerpts.best(logits)]

    def from_0_to_1(self, scores: np.ndarray) -> np.ndarray:
        return published_scores(scores[:, None])


class _FunctionTeacher(Teacher):
    name = "a function"
    _pairs_at_a_time = 1024

    def __init__(self, function: Callable[[list[tuple[str, str]]], Any]) -> None:
        self._function = function

    def _score(self, text_a: Sequence[str], text_b: Sequence[str]) -> np.ndarray:
        pairs = list(zip(text_a, text_b, strict=True))
        given = self._function(pairs)
        try:
            scores = np.asarray(given, np.float64).reshape(len(pairs))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The teacher was given {len(pairs):,} pairs, and gave {given!r:.60}.\n"
                "It must give one number for each pair."
            ) from error
        if not np.isfinite(scores).all():
            a, b = pairs[np.isfinite(scores).argmin()]
            raise InputError(
                f"The teacher gave no finite score for {a!r:.60} and {b!r:.60}.\nHave it give one."
            )
        return scores

    def from_0_to_1(self, scores: np.ndarray) -> np.ndarray:
        """Scores that leave that range are stretched onto it, and the others stay as they are."""
        low, high = min(scores.min(), 0), max(scores.max(), 1)
        return (scores - low) / (high - low)
