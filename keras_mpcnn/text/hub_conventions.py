"""How a hub model was trained to embed a text: its tokens, its pooling and any prefix."""

import re
from pathlib import Path
from typing import Any, Literal

from keras_mpcnn._utils.messages import log
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.text.hub import HubModel
from keras_mpcnn.text.hub_tokenizer import open_tokenizer

Pooling = Literal["mean", "first"]
CROSS_ENCODER = "SequenceClassification"

_POOLINGS: dict[str, Pooling] = {"mean": "mean", "mean_tokens": "mean"}
_POOLINGS |= {"cls": "first", "cls_token": "first"}

# Settings of tokenizer_config.json, and what each overrides in BERT's normalizer.
_OVERRIDES = {"do_lower_case": "lowercase", "strip_accents": "strip_accents"}
_OVERRIDES |= {"tokenize_chinese_chars": "handle_chinese_chars"}


def tokenizer_of(hub: HubModel) -> tuple[dict[str, Any], Any]:
    """Its tokenizer.json as sentence-transformers amends it, and a `tokenizers.Tokenizer` of it."""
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
    try:
        return definition, open_tokenizer(definition)
    except Exception as error:  # the library has no class of its own
        raise hub.refusal(f"its tokenizer.json could not be loaded ({error})") from error


def task_head_of(hub: HubModel) -> str | None:
    """The task that it was tuned for in place of embedding texts, such as CROSS_ENCODER."""
    names = " ".join(hub.json("config.json", {}).get("architectures") or ())
    head = re.search(r"For(\w+Classification|QuestionAnswering|MultipleChoice)", names)
    # A sentence encoder may have started from such a model, and kept its config.
    return head[1] if head and "Pooling" not in _modules(hub) else None


def require_sentence_encoder(hub: HubModel) -> None:
    """The token states of a model with another task make no useful embedding."""
    if (head := task_head_of(hub)) == CROSS_ENCODER:
        raise InputError(
            f"{hub.name}: it is a cross-encoder or a classifier (For{head}), which does not embed "
            "single texts.\nChoose a sentence encoder, such as the default vectors. "
            f"A cross-encoder can teach a model: pass {argument('teacher', hub.name)}."
        )
    if head:
        raise hub.refusal(f"it was trained for {head}, and does not embed texts")


def pooling_of(hub: HubModel) -> Pooling:
    """As sentence-transformers would pool. A model that needs more than that is refused."""
    modules = _modules(hub)
    if others := modules.keys() - {"Transformer", "Pooling", "Normalize"}:
        raise hub.refusal(
            f"its embedding passes through a {min(others)} module, which we can't run"
        )
    if "Pooling" in modules:
        settings = hub.json(f"{modules['Pooling']}/config.json")
    elif not (settings := hub.json("1_Pooling/config.json", {})):  # ONNX copies leave both out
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


def _modules(hub: HubModel) -> dict[str, str]:
    """The folder of each step of sentence-transformers, by its kind."""
    return {step["type"].rpartition(".")[2]: step["path"] for step in hub.json("modules.json", [])}


def _is_of_family(hub: HubModel, family: str) -> bool:
    names = (
        f"{Path(hub.name).name} {Path(hub.json('config.json', {}).get('_name_or_path', '')).name}"
    )
    return family in re.split(r"[^a-z0-9]+", names.lower())
