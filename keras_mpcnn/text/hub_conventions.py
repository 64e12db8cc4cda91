"""How a hub model was trained to embed a text: its tokens, its pooling and any prefix."""

import re
from pathlib import Path
from typing import Any, Literal

from keras_mpcnn._utils.messages import log
from keras_mpcnn.text.hub import HubModel

Pooling = Literal["mean", "first"]

_POOLINGS: dict[str, Pooling] = {"mean": "mean", "mean_tokens": "mean"}
_POOLINGS |= {"cls": "first", "cls_token": "first"}

# Settings of tokenizer_config.json, and what each overrides in BERT's normalizer.
_OVERRIDES = {"do_lower_case": "lowercase", "strip_accents": "strip_accents"}
_OVERRIDES |= {"tokenize_chinese_chars": "handle_chinese_chars"}


def tokenizer_of(hub: HubModel) -> dict[str, Any]:
    """Its tokenizer.json, with the settings that sentence-transformers takes from other files."""
    definition = hub.json("tokenizer.json") | {"padding": None, "truncation": None}
    normalizer = definition.get("normalizer") or {}
    # Only BERT's tokenizer obeys that file. The multilingual MiniLM's says lower case, and isn't.
    if normalizer.get("type") == "BertNormalizer":
        settings = hub.json("tokenizer_config.json", {})
        normalizer |= {
            ours: settings[name] for name, ours in _OVERRIDES.items() if name in settings
        }
    lowers = hub.json("sentence_bert_config.json", {}).get("do_lower_case")
    if lowers and not normalizer.get("lowercase"):
        steps = [{"type": "Lowercase"}, *filter(None, [normalizer])]
        definition["normalizer"] = {"type": "Sequence", "normalizers": steps}
    return definition


def pooling_of(hub: HubModel) -> Pooling:
    """As sentence-transformers would pool. A model that needs more than that is refused."""
    modules = {m["type"].rpartition(".")[2]: m["path"] for m in hub.json("modules.json", [])}
    if others := modules.keys() - {"Transformer", "Pooling", "Normalize"}:
        raise hub.refusal(
            f"its embedding passes through a {min(others)} module, which we can't run"
        )
    settings = hub.json(f"{modules.get('Pooling', '1_Pooling')}/config.json", {})
    if not settings:  # ONNX copies leave the file out
        return "first" if _is_of_family(hub, "bge") else "mean"
    modes = [
        name.removeprefix("pooling_mode_") if value is True else str(value)
        for name, value in settings.items()
        if name.startswith("pooling_mode") and value
    ]
    if len(modes) != 1 or modes[0] not in _POOLINGS:
        raise hub.refusal(f"it pools by {' and '.join(modes)}, not by the mean or the first token")
    if not settings.get("include_prompt", True):
        raise hub.refusal("it leaves its prompt out of its pooling, which we can't do")
    return _POOLINGS[modes[0]]


def prefix_of(hub: HubModel) -> str:
    """What goes before every text. Both texts of a pair get the prefix for queries.

    That is the use that such models recommend for symmetric tasks, and it lets a text be encoded
    once whichever side it is on. A model that marks only its queries gets no prefix.
    """
    settings = hub.json("config_sentence_transformers.json", {})
    prompts = settings.get("prompts") or {}
    prefix = prompts.get(settings.get("default_prompt_name"), "")
    if not prefix and (prompts.get("passage") or prompts.get("document")):
        prefix = prompts.get("query", "")
    if not prefix and _is_of_family(hub, "e5"):  # these say so only in their model cards
        prefix = "query: "
    if prefix:
        log.info(f"{hub.name}: every text gets its prefix {prefix!r}.")
    return prefix


def _is_of_family(hub: HubModel, family: str) -> bool:
    names = (
        f"{Path(hub.name).name} {Path(hub.json('config.json', {}).get('_name_or_path', '')).name}"
    )
    return family in re.split(r"[^a-z0-9]+", names.lower())
