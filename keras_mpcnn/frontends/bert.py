"""Reading a hub model of BERT's architecture: its tokens, its shape and its weights."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from keras_mpcnn.config import Config
from keras_mpcnn.errors import InputError, setting
from keras_mpcnn.frontends.front_end import Pretrained, hub_model
from keras_mpcnn.store.weights import VECTORS, Layer
from keras_mpcnn.text.alphabet import current_alphabet
from keras_mpcnn.text.hub import (
    HubModel,
    Pooling,
    pooling_of,
    prefix_of,
    require_sentence_encoder,
    tokenizer_of,
)
from keras_mpcnn.text.hub_tokenizer import HubTokenizer, follow_bert
from keras_mpcnn.text.tokenizer import Tokenizer
from keras_mpcnn.text.vectors import centre_and_factor

# Our name for each weight of a block, and BERT's.
_DENSE = {"attention_output": "attention.output.dense", "up": "intermediate.dense"}
_DENSE |= {"down": "output.dense"}
_NORMS = {"attention": "attention.output.LayerNorm", "output": "output.LayerNorm"}
_ONLY_BERT = (
    "The accurate model needs a hub model, or its folder, with BERT's architecture and safetensors "
    "weights. The default vectors are one."
)
INPUT_LAYER = f"{Layer.TRANSFORMER}_input"


@dataclass(frozen=True)
class Transformer:
    """The shape of a BERT encoder.."""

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


def block_name(index: int) -> str:
    return f"{Layer.TRANSFORMER}_{index}"


def read_sentence_encoder(source: str, config: Config) -> Pretrained:
    """It keeps all of its tokens, or it would read other texts than it was trained on."""
    if source in ("random", "glove") or Path(source).is_file():
        raise InputError(f"{source}: these vectors come with no transformer.\n{_ONLY_BERT}")
    hub = hub_model(source, _ONLY_BERT)
    require_sentence_encoder(hub)
    shape, pooling = read_bert_config(hub, config.model.context_layers), pooling_of(hub)
    tokenizer, hub_rows, (start, end) = _transformer_tokens(hub, config)
    table, weights = read_bert_weights(hub, shape["layers"], max(hub_rows) + 1)
    # The space after a prefix belongs to the next word, and alone could be a token.
    start_ids = [start, *tokenizer.encode(prefix_of(hub).rstrip())]
    transformer = Transformer(**shape, pooling=pooling, start_ids=start_ids, end_id=end)
    if tokenizer.max_tokens > (room := transformer.positions - transformer.added_tokens):
        raise InputError(
            f"{hub.name}: it reads at most {room} tokens of a text, not {tokenizer.max_tokens}.\n"
            f"Pass {setting('max_tokens', room)}, or less."
        )

    # One table serves both the filters and the transformer, whose input layer undoes the scaling.
    centre, factor = centre_and_factor(table[hub_rows[: len(tokenizer.pieces)]])
    vectors = np.vstack([np.zeros_like(centre), (table[hub_rows] - centre) * factor])
    weights[f"{INPUT_LAYER}/positions"] += centre
    weights[f"{INPUT_LAYER}/scale"] = np.array([1 / factor], np.float32)
    return Pretrained(tokenizer, {VECTORS: vectors} | weights, hub.pin, asdict(transformer))


def _transformer_tokens(
    hub: HubModel, config: Config
) -> tuple[Tokenizer, list[int], tuple[int, int]]:
    """The tokenizer, the hub's row for each of its ids from 1, and its start and end ids.

    Our tokenizer, which runs inside an ONNX file, is used where it can follow the model's own.
    """
    (definition, engine), limit = tokenizer_of(hub), config.model.max_tokens
    if len(frame := engine.encode("").ids) != 2:
        raise hub.refusal("its tokenizer doesn't put a start and an end token around a text")
    if ours := follow_bert(definition, config.data.unknown_rows, limit, config.model.spelling):
        tokenizer, rows = ours
    else:
        tokenizer = HubTokenizer.of(definition, current_alphabet(), limit)
        rows = list(range(len(tokenizer.pieces)))
    return tokenizer, rows, (rows.index(frame[0]) + 1, rows.index(frame[1]) + 1)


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
        f"{INPUT_LAYER}/positions": get("embeddings.position_embeddings.weight") + first_segment,
        f"{INPUT_LAYER}/gamma": get("embeddings.LayerNorm.weight"),
        f"{INPUT_LAYER}/beta": get("embeddings.LayerNorm.bias"),
    }
    for index in range(layers):
        ours, theirs = f"{block_name(index)}/", f"encoder.layer.{index}."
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
