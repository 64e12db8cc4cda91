"""Reading a hub model of BERT's family: its tokens, its shape and its weights.

RoBERTa and XLM-R compute as BERT does, and MPNet adds a bias by distance to its attention.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from keras_mpcnn.config import Config
from keras_mpcnn.errors import InputError, setting
from keras_mpcnn.frontends.front_end import Pretrained, hub_model
from keras_mpcnn.store.weights import VECTORS, Layer, Weights
from keras_mpcnn.text.alphabet import current_alphabet
from keras_mpcnn.text.frames import Frame
from keras_mpcnn.text.hub import (
    HubModel,
    Pooling,
    pooling_of,
    prefix_of,
    require_cross_encoder,
    require_sentence_encoder,
    tokenizer_of,
)
from keras_mpcnn.text.hub_tokenizer import HubTokenizer, follow_bert
from keras_mpcnn.text.tokenizer import Tokenizer
from keras_mpcnn.text.vectors import centre_and_factor

INPUT_LAYER, PAIR_LAYER = f"{Layer.TRANSFORMER}_input", f"{Layer.TRANSFORMER}_classifier"
DISTANCES_LAYER = f"{Layer.TRANSFORMER}_distances"
DISTANCES, SECOND_SEGMENT = f"{DISTANCES_LAYER}/bias", f"{INPUT_LAYER}/second_segment"

_FAMILY = ("bert", "roberta", "xlm-roberta", "camembert", "mpnet")
_WAY_OUT = (
    "This preset needs a hub model, or its folder, with the architecture of BERT, RoBERTa, XLM-R "
    "or MPNet, and safetensors weights. Its default vectors are one."
)
# What other checkpoints call the weights that BERT's own names stand for.
_ALIASES = {
    r"^(bert|roberta|mpnet)\.": "",
    r"\.gamma$": ".weight",
    r"\.beta$": ".bias",
    r"attn\.q\.": "self.query.",
    r"attn\.k\.": "self.key.",
    r"attn\.v\.": "self.value.",
    r"attn\.o\.": "output.dense.",
    r"attention\.LayerNorm": "attention.output.LayerNorm",
}
# Our name for each weight of a block, and BERT's.
_DENSE = {"attention_output": "attention.output.dense", "up": "intermediate.dense"}
_DENSE |= {"down": "output.dense"}
_NORMS = {"attention": "attention.output.LayerNorm", "output": "output.LayerNorm"}
_FARTHEST = 128  # to MPNet, all greater distances are alike


@dataclass(frozen=True)
class Transformer:
    """The shape of an encoder, as a model folder stores it."""

    layers: int
    heads: int
    intermediate_units: int
    positions: int  # how many tokens it reads at once
    epsilon: float  # of its layer normalizations
    pooling: Pooling  # how its token states become one embedding
    start_ids: Sequence[int]
    end_id: int
    # These two are a cross-encoder's.
    middle_ids: Sequence[int] = ()
    classes: Sequence[str] = ()  # those of the classifier that it was published with

    @cached_property
    def frame(self) -> Frame:
        return Frame(self.positions, self.start_ids, self.end_id, self.middle_ids)


def block_name(index: int) -> str:
    return f"{Layer.TRANSFORMER}_{index}"


def read_sentence_encoder(source: str, config: Config) -> Pretrained:
    require_sentence_encoder(hub := _hub_model(source))
    shape, pooling = _shape(hub, config), pooling_of(hub)
    # It was tuned on texts up to this length, and sentence-transformers reads no more.
    if tuned_on := hub.json("sentence_bert_config.json", {}).get("max_seq_length"):
        shape["positions"] = min(shape["positions"], tuned_on)
    tokenizer, hub_rows, engine = _tokens(hub, config)
    start, end = (hub_rows.index(row) + 1 for row in engine.encode("").ids)
    # The space after a prefix belongs to the next word, and alone could be a token.
    start_ids = [start, *tokenizer.encode(prefix_of(hub).rstrip())]
    transformer = Transformer(**shape, pooling=pooling, start_ids=start_ids, end_id=end)
    weights = _weights(hub, _tensors(hub), transformer, tokenizer, hub_rows)
    return Pretrained(tokenizer, weights, hub.pin, asdict(transformer))


def read_cross_encoder(source: str, config: Config) -> Pretrained:
    require_cross_encoder(hub := _hub_model(source))
    shape, (tokenizer, hub_rows, engine) = _shape(hub, config), _tokens(hub, config)
    empty_pair = engine.post_process(*[engine.encode("", add_special_tokens=False)] * 2)
    start, *middle, end = (hub_rows.index(row) + 1 for row in empty_pair.ids)
    if not middle:
        raise hub.refusal("its tokenizer puts no token between the two texts of a pair")

    get, weights = _tensors(hub), {}
    is_bert = hub.json("config.json").get("model_type", "bert") == "bert"
    names = (
        ("pooler.dense", "classifier") if is_bert else ("classifier.dense", "classifier.out_proj")
    )
    for ours, theirs in zip(("hidden", "output"), names, strict=True):
        weights[f"{PAIR_LAYER}/{ours}_kernel"] = np.ascontiguousarray(get(f"{theirs}.weight").T)
        weights[f"{PAIR_LAYER}/{ours}_bias"] = bias = get(f"{theirs}.bias")
    if empty_pair.type_ids[-1]:
        first, second = get("embeddings.token_type_embeddings.weight")[:2]
        weights[SECOND_SEGMENT] = second - first

    named = hub.json("config.json").get("id2label") or {}
    classes = [str(named.get(str(index), index)) for index in range(len(bias))]
    frame: dict[str, Any] = {"start_ids": [start], "middle_ids": middle, "end_id": end}
    transformer = Transformer(**shape, **frame, pooling="first", classes=classes)
    weights |= _weights(hub, get, transformer, tokenizer, hub_rows)
    return Pretrained(tokenizer, weights, hub.pin, asdict(transformer))


def _hub_model(source: str) -> HubModel:
    if source in ("random", "glove") or Path(source).is_file():
        raise InputError(f"{source}: these vectors come with no transformer.\n{_WAY_OUT}")
    return hub_model(source, _WAY_OUT)


def _tokens(hub: HubModel, config: Config) -> tuple[Tokenizer, list[int], Any]:
    """Our tokenizer, the hub's row for each of its ids from 1, and the hub's tokenizer.

    It keeps all of the model's tokens, or it would read other texts than that was trained on. Ours
    runs inside an ONNX file, and is used where it can follow the model's own.
    """
    (definition, engine), limit = tokenizer_of(hub), config.model.tokens_read
    if len(engine.encode("").ids) != 2:
        raise hub.refusal("its tokenizer doesn't put a start and an end token around a text")
    if ours := follow_bert(definition, config.data.unknown_rows, limit, config.model.spelling):
        return *ours, engine
    tokenizer = HubTokenizer.of(definition, current_alphabet(), limit)
    return tokenizer, list(range(len(tokenizer.pieces))), engine


def _shape(hub: HubModel, config: Config) -> dict[str, Any]:
    """The fields of `Transformer` that config.json decides. Any other architecture is refused."""
    settings, asked = hub.json("config.json"), config.model.context_layers
    for key, supported in (
        ("model_type", _FAMILY),
        ("hidden_act", ("gelu",)),
        ("position_embedding_type", ("absolute",)),
    ):
        if (found := settings.get(key, supported[0])) not in supported:
            raise hub.refusal(f"its {key} is {found!r}, which we can't run")
    available = settings["num_hidden_layers"]
    if (layers := available if asked == "all" else asked) > available:
        raise InputError(
            f"{hub.name}: it has {available} layers, not {layers}.\n"
            f"Pass {setting('context_layers', 'all')}, or a lower number."
        )
    return {
        "layers": layers,
        "heads": settings["num_attention_heads"],
        "intermediate_units": settings["intermediate_size"],
        "positions": settings["max_position_embeddings"] - first_position(hub),
        "epsilon": settings.get("layer_norm_eps", 1e-12),
    }


def first_position(hub: HubModel) -> int:
    """RoBERTa and its kin count positions from after their padding token's id."""
    settings = hub.json("config.json", {})
    is_offset = settings.get("model_type") in _FAMILY[1:]
    return settings.get("pad_token_id", 1) + 1 if is_offset else 0


def _tensors(hub: HubModel) -> Callable[[str], np.ndarray]:
    """The model's weights, by BERT's names."""

    def as_bert(name: str) -> str:
        for pattern, replacement in _ALIASES.items():
            name = re.sub(pattern, replacement, name)
        return name

    parts = ("embeddings.", "encoder.", "pooler.", "classifier.")
    stored = hub.tensors(lambda name: as_bert(name).startswith(parts))
    tensors = {as_bert(name): values for name, values in stored.items()}

    def get(name: str) -> np.ndarray:
        if name not in tensors:
            raise hub.refusal(f"its weights lack {name}, so it is not whole")
        return tensors[name]

    return get


def _weights(
    hub: HubModel,
    get: Callable[[str], np.ndarray],
    shape: Transformer,
    tokenizer: Tokenizer,
    hub_rows: list[int],
) -> Weights:
    """The word vectors and the encoder's weights, as our layers hold them."""
    if len(table := get("embeddings.word_embeddings.weight")) <= (last := max(hub_rows)):
        raise hub.refusal(f"its tokenizer has {last + 1:,} tokens, and its weights {len(table):,}")
    # One table serves both the filters and the transformer, whose input layer undoes the scaling.
    centre, factor = centre_and_factor(table[hub_rows[: len(tokenizer.pieces)]])
    weights = {VECTORS: np.vstack([np.zeros_like(centre), (table[hub_rows] - centre) * factor])}
    positions = get("embeddings.position_embeddings.weight")[first_position(hub) :]
    if hub.json("config.json").get("model_type") == "mpnet":
        by_bucket = get("encoder.relative_attention_bias.weight")
        weights[DISTANCES] = by_bucket[_distance_buckets(shape.positions, len(by_bucket))]
    else:
        positions = positions + get("embeddings.token_type_embeddings.weight")[0]
    weights |= {
        f"{INPUT_LAYER}/positions": positions[: shape.positions] + centre,
        f"{INPUT_LAYER}/scale": np.array([1 / factor], np.float32),
        f"{INPUT_LAYER}/gamma": get("embeddings.LayerNorm.weight"),
        f"{INPUT_LAYER}/beta": get("embeddings.LayerNorm.bias"),
    }
    for index in range(shape.layers):
        ours, theirs = f"{block_name(index)}/", f"encoder.layer.{index}."
        qkv = [f"{theirs}attention.self.{part}" for part in ("query", "key", "value")]
        for name, parts in ({"qkv": qkv} | {n: [theirs + p] for n, p in _DENSE.items()}).items():
            kernel = np.hstack([get(f"{part}.weight").T for part in parts])
            weights[f"{ours}{name}_kernel"] = np.ascontiguousarray(kernel)
            weights[f"{ours}{name}_bias"] = np.hstack([get(f"{part}.bias") for part in parts])
        for name, norm in _NORMS.items():
            weights[f"{ours}{name}_gamma"] = get(f"{theirs}{norm}.weight")
            weights[f"{ours}{name}_beta"] = get(f"{theirs}{norm}.bias")
    return weights


def _distance_buckets(positions: int, buckets: int) -> np.ndarray:
    """MPNet's bucket for each distance from a query to a key, from the farthest before it.

    Each direction has half of them. Half of those are for one distance each, and the rest widen.
    """
    distances, half, exact = np.arange(1 - positions, positions), buckets // 2, buckets // 4
    far = np.maximum(np.abs(distances), exact)
    wide = exact + (np.log2(far / exact) / np.log2(_FARTHEST / exact) * exact).astype(int)
    return half * (distances > 0) + np.minimum(np.minimum(np.abs(distances), wide), half - 1)
