from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import KerasTensor, ops

from keras_mpcnn.layers._types import Tensor, serializable


@serializable
class FrameTexts(keras.layers.Layer):
    """Puts a transformer's special tokens around each text, such as BERT's [CLS] and [SEP].

    Takes ids [N, L], with 0 after the end of a text. Gives [N, len(start_ids) + L + 1].

    Args:
        start_ids: The start token, followed by any prefix that the transformer expects.
        end_id: The end token, which goes straight after each text's last token.
    """

    def __init__(self, start_ids: Sequence[int], end_id: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.start_ids = tuple(start_ids)
        self.end_id = end_id

    def call(self, ids: Tensor) -> Tensor:
        ids = ops.cast(ids, "int32")
        start = ops.tile(np.array([self.start_ids], "int32"), (ops.shape(ids)[0], 1))
        framed = ops.pad(ops.concatenate([start, ids], axis=1), [(0, 0), (0, 1)])
        present = ops.minimum(framed, 1)
        follows_a_token = ops.pad(present[:, :-1], [(0, 0), (1, 0)])
        return framed + follows_a_token * (1 - present) * self.end_id

    def compute_output_spec(self, ids: KerasTensor) -> KerasTensor:
        texts, length = ids.shape
        return KerasTensor((texts, length and length + len(self.start_ids) + 1), "int32")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"start_ids": self.start_ids, "end_id": self.end_id}
