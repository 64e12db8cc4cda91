"""The state of a `Matcher` once it has a model, and which engine scores with it.

TensorFlow is imported inside the methods that need it, so that a loaded model scores without it.
"""

import weakref
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from keras_mpcnn._utils.forks import at_fork, never_free
from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Pairs
from keras_mpcnn.errors import InputError
from keras_mpcnn.export.request import ExportReport, Request
from keras_mpcnn.frontends import front_end_of
from keras_mpcnn.report.model_card import model_card
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.store.destinations import check_model_destination
from keras_mpcnn.store.files import holds_a_model
from keras_mpcnn.store.folder import read_folder, write_folder
from keras_mpcnn.store.trained import Build, TrainedModel

if TYPE_CHECKING:
    import keras

    from keras_mpcnn.modeling.keras_model import KerasModel


class _Onnx(NamedTuple):
    content: bytes
    scorer: Scorer

    @classmethod
    def of(cls, trained: TrainedModel, content: bytes | None) -> Self | None:
        return cls(content, front_end_of(trained).onnx_scorer(content)) if content else None


class FittedModel:
    """A trained model, with up to two engines that run it.

    A loaded model has its ONNX file, and scores with that. A new one has only its Keras model. The
    one change of engine is `editable_model`: from then on the Keras weights are the truth. A
    forked child and a pickled copy always score with ONNX.
    """

    def __init__(
        self, trained: TrainedModel, onnx: bytes | None = None, dev: Pairs | None = None
    ) -> None:
        self._trained = trained
        self._onnx = _Onnx.of(trained, onnx)
        self._keras: KerasModel | None = None
        self._is_editable = False
        self._dev = dev  # real pairs to verify exports on
        # The latest ONNX file and the model that it is of. One that could not be made is None.
        self._converted: tuple[TrainedModel, bytes | None] | None
        self._converted = (trained, onnx) if onnx else None
        _alive.add(self)

    @classmethod
    def from_training(cls, model: "KerasModel", dev: Pairs) -> Self:
        fitted = cls(model.trained, dev=dev)
        fitted._keras = model
        return fitted

    @classmethod
    def load(cls, path: Path, build: Build | None = None) -> Self:
        trained, onnx = read_folder(path)
        if build and not trained.own_model:
            raise InputError(f"{path}: this model has our layers, and not yours.\nLeave out build.")
        return cls(replace(trained, build=build), onnx)

    @property
    def trained(self) -> TrainedModel:
        """The model as plain data, with any changes that the user made to its Keras weights."""
        if self._keras and self._is_editable:
            weights, known = self._keras.weights(), self._trained.weights
            if not all(
                np.array_equal(values, known.get(name, ())) for name, values in weights.items()
            ):
                if self._trained.metrics["best_epoch"] is not None:
                    log.warning(
                        "The weights have changed, so the metrics are dropped, and the thresholds "
                        "go back to their defaults. To fit and measure them again, train further "
                        "with Matcher().fit(pairs, init=matcher)."
                    )
                self._trained = self._trained.with_edited_weights(weights)
                self._keras = self._keras.described_by(self._trained)
        return self._trained

    @property
    def scorer(self) -> Scorer:
        return (self._onnx or self.keras_model()).scorer

    def keras_model(self) -> "KerasModel":
        """The Keras model, for `explain` and `export`. A loaded model still scores with ONNX."""
        from keras_mpcnn.modeling.keras_model import KerasModel

        trained = self.trained
        self._keras = self._keras or KerasModel.restore(trained)
        return self._keras

    def editable_model(self) -> "keras.Model":
        """The Keras model for the user to change. From now on it scores in place of ONNX."""
        model = self.keras_model().model
        self._onnx, self._is_editable = None, True
        return model

    @cached_property
    def tensorflow_tokenizer(self) -> Callable[[Any], Any]:
        from keras_mpcnn.export.tf_tokenizer import tokenizer_function

        return tokenizer_function(self._trained.tokenizer)

    def export(self, request: Request) -> ExportReport:
        model = self.keras_model()  # first, since it imports Keras quietly

        from keras_mpcnn.export.formats import export

        return export(model, request, self._dev)

    def save(self, path: Path) -> None:
        check_model_destination(path)
        onnx = self._onnx.content if self._onnx else self._export_or_rescue(path)
        write_folder(path, self.trained, onnx, model_card(self.trained))

    def _export_or_rescue(self, path: Path) -> bytes:
        """The verified ONNX file. If it can't be made, the weights are saved before the error."""
        model = self.keras_model()

        from keras_mpcnn.export.formats import verified_onnx

        try:
            onnx, verification = verified_onnx(model, self._dev)
        except Exception as error:  # the converters raise all kinds
            if holds_a_model(path):  # an earlier model that works is not given up for this one
                path = path.resolve().with_name(f"{path.resolve().name}-without-onnx")
            write_folder(path, self.trained, None, model_card(self.trained))
            raise InputError(
                f"{error}\nThe trained model is safe in {path}, without model.onnx. It loads and "
                "scores through TensorFlow, and saving or exporting it tries again."
            ) from error
        self._converted = self.trained, onnx
        log.info(
            f"ONNX is within {verification.difference:.1g} of Keras on {verification.texts} texts."
        )
        return onnx

    def _onnx_for_another_process(self) -> bytes | None:
        """A forked process can't use TensorFlow, so a model that scores with Keras is converted."""
        trained = self.trained
        if self._keras and not (self._converted and self._converted[0] is trained):
            from keras_mpcnn.export.formats import verified_onnx

            log.info("Converting the model to ONNX, so that other processes can score with it.")
            try:
                self._converted = trained, verified_onnx(self.keras_model(), self._dev)[0]
            except Exception as error:  # the converters raise all kinds
                log.warning(f"This model can't score in a forked process. {error}")
                self._converted = trained, None
        return self._converted[1] if self._converted else None

    def _leave_tensorflow(self) -> None:
        """In a forked child, go on as a loaded model."""
        never_free(self._keras)
        self._keras, self._is_editable = None, False
        self._onnx = self._onnx or _Onnx.of(self._trained, self._onnx_for_another_process())

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle keeps the plain data, and the engines are opened again from that."""
        onnx = self._onnx_for_another_process()
        return type(self), (replace(self.trained, build=None), onnx, self._dev)


_alive: "weakref.WeakSet[FittedModel]" = weakref.WeakSet()


def _before_fork() -> None:
    for fitted in list(_alive):
        fitted._onnx_for_another_process()


def _after_fork() -> None:
    for fitted in _alive:
        fitted._leave_tensorflow()


at_fork(before=_before_fork, after_in_child=_after_fork)
