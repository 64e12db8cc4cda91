"""A model on the Hugging Face hub, or in a folder like it: its files, and how it embeds."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np
from safetensors import SafetensorError, safe_open

from keras_mpcnn._utils.messages import log
from keras_mpcnn.errors import InputError, argument

_WEIGHTS, _SHARDS = "model.safetensors", "model.safetensors.index.json"
_LOG_IN = "log in with `hf auth login`, or set HF_TOKEN to a token of yours"

Pooling = Literal["mean", "first"]
CROSS_ENCODER = "SequenceClassification"

_POOLINGS: dict[str, Pooling] = {"mean": "mean", "mean_tokens": "mean"}
_POOLINGS |= {"cls": "first", "cls_token": "first"}

# Settings of tokenizer_config.json, and what each overrides in BERT's normalizer.
_OVERRIDES = {"do_lower_case": "lowercase", "strip_accents": "strip_accents"}
_OVERRIDES |= {"tokenize_chinese_chars": "handle_chinese_chars"}


class HubModel:
    """`source` is a folder, a hub name, or NAME@REVISION. All files come from one revision.

    `way_out` is the advice for an error, which depends on what the model was wanted for.
    """

    def __init__(self, source: str, way_out: str) -> None:
        self.is_local, self.way_out = Path(source).is_dir(), way_out
        self.name, _, revision = (source, "", "") if self.is_local else source.partition("@")
        self.revision = revision or None
        self._snapshot: Path | None = None  # its folder in the hub's cache, once a file is there

    @property
    def pin(self) -> dict[str, str]:
        """The name and the commit that the files came from, for a model folder to record."""
        return {self.name: self.revision} if self.revision else {}

    def refusal(self, cause: str) -> InputError:
        return InputError(f"{self.name}: {cause}.\n{self.way_out}")

    def has(self, filename: str) -> bool:
        """Whether the model has this file, which is then downloaded too."""
        return self._find(filename) is not None

    def file(self, filename: str) -> Path:
        """The file on this machine, which is downloaded to the hub's cache if need be."""
        if path := self._find(filename, asks_again=True):
            return path
        if self.is_local:
            raise self.refusal(f"this folder has no {filename}")
        raise self.refusal(f"there is no such folder, and no hub model by that name has {filename}")

    def json(self, filename: str, default: Any = None) -> Any:
        """A JSON file's content. With a `default`, the file may be absent."""
        if default is not None and not self.has(filename):
            return default
        path = self.file(filename)
        try:
            return json.loads(path.read_bytes())
        except ValueError as error:
            raise InputError(
                f"{path}: this is not a whole {path.name}.\nFetch it again."
            ) from error

    def tensors(self, is_wanted: Callable[[str], bool]) -> dict[str, np.ndarray]:
        """The weights whose names are wanted, in float32, from one safetensors file or shards."""
        import ml_dtypes  # noqa: F401 (it teaches NumPy bfloat16)

        filenames = {_WEIGHTS}
        if not self.has(_WEIGHTS) and self.has(_SHARDS):
            shard_of = self.json(_SHARDS)["weight_map"]
            filenames = {shard for name, shard in shard_of.items() if is_wanted(name)}
        tensors = {}
        for path in map(self.file, sorted(filenames)):
            try:
                with safe_open(path, "numpy") as weights:
                    for name in filter(is_wanted, weights.keys()):
                        tensors[name] = weights.get_tensor(name).astype(np.float32, copy=False)
            except (SafetensorError, TypeError) as error:
                raise InputError(
                    f"{path}: it could not be read ({error}).\nFetch it again."
                ) from error
        return tensors

    def _find(self, filename: str, asks_again: bool = False) -> Path | None:
        """None only if the file is known to be absent. A hub that doesn't answer is an error."""
        if self.is_local:
            return path if (path := Path(self.name, filename)).is_file() else None

        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(self.name, filename, revision=self.revision)
        is_unknown = cached is None or (asks_again and not isinstance(cached, str))
        if not isinstance(found := self._download(filename) if is_unknown else cached, str):
            return None
        self._snapshot = Path(found).parents[filename.count("/")]
        self.revision = self._snapshot.name  # the cache names that folder after its commit
        return Path(found)

    def _download(self, filename: str) -> str | None:
        from huggingface_hub import errors, hf_hub_download

        try:
            return hf_hub_download(self.name, filename, revision=self.revision)
        except errors.GatedRepoError as error:
            raise InputError(
                f"{self.name}: this model is gated, and you have not been given access.\n"
                f"Accept its terms at https://huggingface.co/{self.name}, and then {_LOG_IN}."
            ) from error
        except Exception as error:  # the hub's client lets its HTTP library's errors through
            no_model = errors.RepositoryNotFoundError, errors.RevisionNotFoundError
            if _status(error) != 404 or isinstance(error, no_model):
                raise self._failure(filename, error) from error
        if self._snapshot:
            # The hub's client notes this for runs offline, but not when a mirror has answered.
            note = self._snapshot.parents[1] / ".no_exist" / self._snapshot.name / filename
            with suppress(OSError):
                note.parent.mkdir(parents=True, exist_ok=True)
                note.touch()
        return None

    def _failure(self, filename: str, error: Exception) -> InputError:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        if self._snapshot and _status(error) not in (401, 403):
            return InputError(
                f"{self.name}: its {filename} could not be downloaded ({cause})\n"
                "Connect to the hub once, so that we know how this model is to be run. Or, if it "
                f"has all of the model's files, name the folder {self._snapshot}."
            )
        return InputError(
            f"{self.name}: there is no such file or folder, and {filename} of a hub model by "
            f"that name could not be downloaded ({cause})\nCheck the name and the connection. "
            f"For a private or gated model, {_LOG_IN}. {self.way_out}"
        )


def _status(error: BaseException | None) -> int | None:
    """The HTTP status behind an error of the hub's client, if the hub answered."""
    if error is None:
        return None
    response = getattr(error, "response", None)
    return _status(error.__cause__) if response is None else response.status_code


def open_tokenizer(definition: dict[str, Any]) -> Any:
    import tokenizers

    return tokenizers.Tokenizer.from_str(json.dumps(definition))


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
            f"For a cross-encoder, pass {argument('preset', 'reranker')}."
        )
    if head:
        raise hub.refusal(f"it was trained for {head}, and does not embed texts")


def require_cross_encoder(hub: HubModel) -> None:
    if task_head_of(hub) != CROSS_ENCODER:
        raise InputError(
            f"{hub.name}: it is no cross-encoder, whose architecture ends in For{CROSS_ENCODER}.\n"
            f"Choose one, or for a sentence encoder pass {argument('preset', 'accurate')}."
        )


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
