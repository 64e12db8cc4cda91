"""The shape of the transformer that an `accurate` model has between its tokens and its filters."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Transformer:
    """A BERT encoder. Its weights are stored with the model's others, under "transformer"."""

    layers: int
    heads: int
    intermediate_units: int
    positions: int
    epsilon: float  # of its layer normalizations
    pooling: Literal["mean", "first"]  # how its token states become one embedding
    start_ids: list[int]  # put before each text: the start token, then any prefix such as "query:"
    end_id: int
