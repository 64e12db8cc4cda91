"""What the two front ends with a transformer share: its cache, its layers and its sessions."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from keras_mpcnn._utils.batching import batches_by_length
from keras_mpcnn._utils.messages import progress
from keras_mpcnn.frontends.bert import (
    DISTANCES,
    DISTANCES_LAYER,
    INPUT_LAYER,
    Transformer,
    block_name,
)
from keras_mpcnn.frontends.front_end import FrontEnd, Tensor, Tokens
from keras_mpcnn.frontends.states import TokenStates
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.store.weights import VECTORS

if TYPE_CHECKING:
    from keras_mpcnn._utils.onnx_builder import GraphBuilder

# From padded ids [N, L] to the values of `state_shapes`.
Encode = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

_TOKENS_PER_BATCH = 1024  # larger batches fall out of the processor's cache


class WithTransformer(FrontEnd):
    explanation_note = (
        "These are the vectors that go into the transformer, before it reads the words in context. "
        "A token that it doesn't know, such as most emoji, is close to nothing."
    )
    needs_labels = False
    caches_states = True
    pretrained_rate = 0.05  # a transformer forgets its pretraining at the head's rate

    def __init__(self, trained: TrainedModel) -> None:
        super().__init__(trained)
        self.shape = Transformer(**trained.transformer or {})
        self.dimensions = trained.weights[VECTORS].shape[1]

    @property
    @abstractmethod
    def embedding_size(self) -> int: ...

    @abstractmethod
    def encoder_nodes(self, op: "GraphBuilder", ids: str, table: str | np.ndarray) -> list[str]:
        """As `encode`."""

    @cached_property
    def encode(self) -> Encode:
        """The stored transformer, in onnxruntime."""
        from keras_mpcnn.frontends.bert_graph import onnx_encoder  # onnx is slow to import

        table = self.trained.weights[VECTORS]
        return onnx_encoder(lambda op, ids: self.encoder_nodes(op, ids, table))

    def new_states(self, dtype: str = "float32") -> TokenStates:
        return TokenStates(self.dimensions, self.embedding_size, dtype)

    @property
    def state_shapes(self) -> dict[str, tuple[int | None, ...]]:
        return {"states": (None, None, self.dimensions), "embeddings": (None, self.embedding_size)}

    def _states(self, words: Tokens, segments: Tensor | None = None) -> Tensor:
        """The transformer's Keras layers, from framed tokens to their states."""
        from keras_mpcnn import layers

        shape, ids = self.shape, words["ids"]
        shared: dict[str, Any] = {
            "positions": shape.positions,
            "trainable": self.trained.config.model.train_vectors,
        }
        given = [ids]
        if DISTANCES in self.trained.weights:
            distances = layers.RelativePositions(heads=shape.heads, name=DISTANCES_LAYER, **shared)
            given.append(distances(ids))
        shared["epsilon"] = shape.epsilon
        first = layers.TransformerInput(name=INPUT_LAYER, **shared)
        states = first(words) if segments is None else first(words, segments)
        for index in range(shape.layers):
            block = layers.TransformerBlock(
                shape.heads, shape.intermediate_units, name=block_name(index), **shared
            )
            states = block(states, *given)
        return states


def encoder_batches(lengths: np.ndarray, unit: str) -> Iterator[np.ndarray]:
    """Row numbers in batches of similar length, with a progress bar."""
    with progress(total=len(lengths), desc="Encoding", unit=f" {unit}") as bar:
        for rows in batches_by_length(lengths + 2, _TOKENS_PER_BATCH):
            yield rows
            bar.update(len(rows))
