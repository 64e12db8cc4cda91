from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import keras
from keras import KerasTensor, ops

from keras_mpcnn.layers._types import Tensor, serializable
from keras_mpcnn.text.frames import Frame


@serializable
class FrameTexts(keras.layers.Layer):
    """Puts a transformer's special tokens around each text, such as BERT's [CLS] and [SEP].

    Takes ids [N, L], with 0 after the end of a text. Gives wider ones. Its arguments are the
    fields of `text.frames.Frame`.
    """

    def __init__(
        self,
        start_ids: Sequence[int],
        end_id: int,
        positions: int = 512,
        middle_ids: Sequence[int] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.frame = Frame(positions, tuple(start_ids), end_id, tuple(middle_ids))

    def call(self, ids: Tensor) -> Tensor:
        return self.frame.around_texts(ops, ops.cast(ids, "int32"))

    def compute_output_spec(self, ids: KerasTensor) -> Any:
        texts, length = ids.shape
        return KerasTensor((texts, length and self.frame.framed_width(length)), "int32")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | asdict(self.frame)


@serializable
class FramePairs(FrameTexts):
    """Joins each pair into one sequence for a cross-encoder, as in [CLS] a [SEP] b [SEP].

    Takes stacked ids [N, L]. Gives the three parts of `text.frames.Joined`.
    """

    def __init__(self, symmetric: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.symmetric = symmetric

    def call(self, ids: Tensor) -> Tensor:
        return tuple(self.frame.around_pairs(ops, ops.cast(ids, "int32"), self.symmetric))

    def compute_output_spec(self, ids: KerasTensor) -> Any:
        return tuple(KerasTensor((None, None), "int32") for _ in range(3))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"symmetric": self.symmetric}
