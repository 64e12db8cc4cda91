from typing import cast

import keras
from keras import KerasTensor, ops

from keras_mpcnn.layers._backend import distinct, gather
from keras_mpcnn.layers._normalization import lengths_of
from keras_mpcnn.layers._pairs import placed
from keras_mpcnn.layers._types import TRAITS, Tensor, Tokens, serializable

MEAN_LENGTH = 6.5  # that of the word vectors, for which the filters are initialized


@serializable
class ContextualTokens(keras.layers.Layer):
    """Puts a transformer's states in place of the word vectors, for any layer that takes tokens.

    A word's state depends on its text, so the table of tokens gets one row for each occurrence.

    Takes `tokens`, and their `states` [N, L, d]. Gives `tokens` of the same form.
    """

    def call(self, tokens: Tokens, states: Tensor) -> Tokens:
        present = placed(tokens, tokens["present"])
        total_length = ops.sum(lengths_of(states) * present, axis=1, keepdims=True)
        states *= MEAN_LENGTH * ops.sum(present, axis=1, keepdims=True) / (total_length + 1e-12)

        # Each token is numbered from 1 and all padding is 0, so the table has no rows of padding.
        slots = ops.reshape(tokens["slots"], (-1,))
        numbers = (ops.arange(ops.shape(slots)[0], dtype="int32") + 1) * ops.minimum(slots, 1)
        kept, new_slots = distinct(ops.pad(numbers, [(1, 0)]))
        static_rows = gather(ops.pad(slots, [(1, 0)]), kept)
        table = {name: gather(cast(dict, tokens)[name], static_rows) for name in TRAITS}
        flat_states = ops.reshape(states, (-1, states.shape[2]))
        vectors = gather(flat_states, ops.maximum(kept - 1, 0)) * table["present"]
        norms = lengths_of(vectors)
        table |= {"vectors": vectors, "norms": norms, "directions": vectors / norms}
        new_slots = ops.reshape(new_slots[1:], ops.shape(tokens["slots"]))
        return cast(Tokens, {**tokens, **table, "slots": new_slots})

    def compute_output_spec(
        self, tokens: dict[str, KerasTensor], states: KerasTensor
    ) -> dict[str, KerasTensor]:
        return {name: KerasTensor(part.shape, part.dtype) for name, part in tokens.items()}
