"""Reading a hub model of BERT's architecture: its shape, and its weights under our names."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from keras_mpcnn.errors import InputError, setting
from keras_mpcnn.text.hub import HubModel, Pooling

# Our name for each weight of a block, and BERT's.
_DENSE = {"attention_output": "attention.output.dense", "up": "intermediate.dense"}
_DENSE |= {"down": "output.dense"}
_NORMS = {"attention": "attention.output.LayerNorm", "output": "output.LayerNorm"}


@dataclass(frozen=True)
class Transformer:
    """The shape of a BERT encoder. Its weights are in layers whose names start "transformer"."""

    layers: int
    heads: int
    intermediate_units: int
    positions: int
    epsilon: float  # of its layer normalizations
    pooling: Pooling  # how its token states become one embedding
    start_ids: list[int]  # put before each text: the start token, then any prefix such as "query:"
    end_id: int

    @property
    def added_tokens(self) -> int:
        return len(self.start_ids) + 1


def read_bert_config(hub: HubModel, context_layers: int | str) -> dict[str, Any]:
    """The fields of `Transformer` that config.json decides. Any other architecture is refused."""
    config = hub.json("config.json")
    for key, supported in (
        ("model_type", "bert"),
        ("hidden_act", "gelu"),
        ("position_embedding_type", "absolute"),
    ):
        if (found := config.get(key, supported)) != supported:
            raise hub.refusal(
                f"its {key} is {found!r}, and only BERT's own, {supported!r}, can run"
            )
    available = config["num_hidden_layers"]
    if (layers := available if context_layers == "all" else context_layers) > available:
        raise InputError(
            f"{hub.name}: it has {available} layers, not {layers}.\n"
            f"Pass {setting('context_layers', 'all')}, or a lower number."
        )
    return {
        "layers": layers,
        "heads": config["num_attention_heads"],
        "intermediate_units": config["intermediate_size"],
        "positions": config["max_position_embeddings"],
        "epsilon": config.get("layer_norm_eps", 1e-12),
    }


def read_bert_weights(
    hub: HubModel, layers: int, tokens: int
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The embeddings of its tokenizer's `tokens`, and the other weights as our layers hold them."""
    stored = hub.tensors(lambda name: "embeddings." in name or "encoder.layer." in name)
    # Checkpoints with a task's head prefix their names, and old ones say gamma and beta.
    tensors = {
        name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias"): values
        for name, values in stored.items()
    }

    def get(name: str) -> np.ndarray:
        if name not in tensors:
            raise hub.refusal(f"its weights lack {name}, so it is not a whole BERT")
        return tensors[name]

    first_segment = get("embeddings.token_type_embeddings.weight")[0]  # each text is read alone
    weights = {
        "transformer_input/positions": get("embeddings.position_embeddings.weight") + first_segment,
        "transformer_input/gamma": get("embeddings.LayerNorm.weight"),
        "transformer_input/beta": get("embeddings.LayerNorm.bias"),
    }
    for index in range(layers):
        ours, theirs = f"transformer_{index}/", f"encoder.layer.{index}."
        qkv = [f"{theirs}attention.self.{part}" for part in ("query", "key", "value")]
        for name, parts in ({"qkv": qkv} | {n: [theirs + p] for n, p in _DENSE.items()}).items():
            kernel = np.hstack([get(f"{part}.weight").T for part in parts])
            weights[f"{ours}{name}_kernel"] = np.ascontiguousarray(kernel)
            weights[f"{ours}{name}_bias"] = np.hstack([get(f"{part}.bias") for part in parts])
        for name, norm in _NORMS.items():
            weights[f"{ours}{name}_gamma"] = get(f"{theirs}{norm}.weight")
            weights[f"{ours}{name}_beta"] = get(f"{theirs}{norm}.bias")
    if len(table := get("embeddings.word_embeddings.weight")) < tokens:
        raise hub.refusal(f"its tokenizer has {tokens:,} tokens, and its weights {len(table):,}")
    return table, weights
