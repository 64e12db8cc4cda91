"""Every option, as frozen dataclasses. docs/options.md describes each one.

A new option's default here must be what models did before it existed, since a saved model that
lacks the option gets this value. Presets then change it.
"""

import difflib
import math
import numbers
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from types import NoneType, UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin

from keras_mpcnn.errors import InputError

Pooling = Literal["max", "min", "mean"]
Unit = Literal["cosine", "euclidean", "abs_diff"]
Activation = Literal["tanh", "relu"]
TaskName = Literal["similarity", "ranking", "classification"]


class Unchosen(str):
    """A default that the user did not type, and that the data may therefore overrule."""


DEFAULT_VECTORS = Unchosen("sentence-transformers/all-MiniLM-L6-v2")
# These decide the tokens and the pretrained weights, which tuning prepares only once.
OPTIONS_OF_THE_FRONT_END = ("max_tokens", "window", "context_layers", "cross_encoder")
MAX_TOKENS = 2048  # of a text, at once. Matching each token with each other costs their square
_SMALLEST_WINDOW, _WHOLE_TEXT = 20, 1_000_000  # tokens


def _number(default: Any, low: float, below: float = math.inf) -> Any:
    return field(default=default, metadata={"range": (low, below)})


@dataclass(frozen=True, kw_only=True)
class _Section:
    """Converts each value from its Python, JSON or command-line spelling, and checks it."""

    def __post_init__(self) -> None:
        for option in fields(self):
            given = getattr(self, option.name)
            try:
                value = _convert(given, option.type)
            except ValueError:
                raise InputError(
                    f"The option {option.name} can't be {given!r}.\n"
                    f"Give it {_describe(option.type)}."
                ) from None
            low, below = option.metadata.get("range", (None, None))
            items = value if isinstance(value, tuple) else (value,)
            amounts = [item for item in items if isinstance(item, int | float)]
            if low is not None and not all(low <= amount < below for amount in amounts):
                upper = f" and below {below:g}" if below < math.inf else ""
                raise InputError(
                    f"The option {option.name} can't be {given!r}.\n"
                    f"It must be at least {low:g}{upper}."
                )
            object.__setattr__(self, option.name, value)


@dataclass(frozen=True, kw_only=True)
class ModelConfig(_Section):
    """The architecture of a model, for `build_model`.

    With no arguments it is the MP-CNN of He, Gimpel and Lin (2015).

    Args:
        **options: Any option under "The model" in docs/options.md.

    Example:
        >>> ModelConfig(widths=[1, 2], attention="basic").widths
        (1, 2)
    """

    max_tokens: int = _number(128, 1, MAX_TOKENS + 1)
    window: int = _number(0, 0, MAX_TOKENS + 1)
    skip_boilerplate: bool = False
    train_vectors: bool = False
    context_layers: int | Literal["all"] = _number(0, 0)
    cross_encoder: bool = False
    attention: Literal["none", "basic", "idf", "abcnn"] = "none"
    match_channels: bool = False
    spelling: bool = False

    widths: tuple[int, ...] = _number((1, 2, 3), 1, 33)
    wide: bool = False
    filters: int = _number(300, 0)
    poolings: tuple[Pooling, ...] = ("max", "min", "mean")
    per_dim_filters: int = _number(20, 0)
    per_dim_poolings: tuple[Pooling, ...] = ("max", "min")
    shared_filters: bool = False
    infinite_width: Literal["none", "scalar", "per_dimension"] = "scalar"
    activation: Activation = "tanh"

    horizontal: tuple[Unit, ...] = ("cosine", "euclidean")
    horizontal_form: Literal["per_filter", "per_width"] = "per_filter"
    vertical: tuple[Unit, ...] = ("cosine", "euclidean", "abs_diff")
    vertical_widths: Literal["all", "equal"] = "all"
    sparse_features: bool = False
    coverage: bool = False
    fitted_cosine: bool = False
    symmetric: bool = False

    feature_dropout: float = _number(0.0, 0, 1)
    hidden_units: int = _number(150, 1)
    hidden_activation: Activation = "tanh"
    batch_renorm: bool = False
    dropout: float = _number(0.0, 0, 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("widths", "poolings", "per_dim_poolings"):
            if not getattr(self, name):
                raise InputError(f"The option {name} is empty.\nGive it at least one value.")
        if not (self.filters or self.coverage or self.sparse_features):
            raise InputError(
                "With filters=0, nothing compares the two texts.\nAdd filters, or turn on coverage."
            )
        if 0 < self.window < _SMALLEST_WINDOW:
            raise InputError(
                f"The option window can't be {self.window}.\n"
                f"It must be at least {_SMALLEST_WINDOW}, or 0 for no windows."
            )
        if self.cross_encoder and not self.context_layers:
            raise InputError("A cross-encoder needs context_layers.\nUse the preset reranker.")

    @property
    def tokens_read(self) -> int:
        """Where the tokenizer stops. With windows, it reads the longest text that is allowed.

        Example:
            >>> ModelConfig(max_tokens=40).tokens_read
            40
        """
        return _WHOLE_TEXT if self.window else self.max_tokens


@dataclass(frozen=True, kw_only=True)
class DataConfig(_Section):
    """How labels and texts are read."""

    task: TaskName | None = None
    positive_label: str | None = None
    dev_share: float = _number(0.1, 0.001, 0.9)
    strict_splits: bool = True
    tokenizer: Literal["standard", "treebank"] = "standard"
    vocab_size: int = _number(50_000, 0)
    unknown_rows: int = _number(1024, 1)
    unknown_std: float | None = _number(None, 0)
    teacher_pairs: int = _number(500_000, 100)


@dataclass(frozen=True, kw_only=True)
class TrainingConfig(_Section):
    """The optimiser and its schedule. With no arguments it is the recipe of the sources."""

    seed: int = _number(0, 0, 2**31)
    epochs: int | None = _number(None, 1)
    max_epochs: int = _number(19, 1)
    patience: int = _number(6, 1)
    folds: int = _number(0, 0, 21)
    batch_size: int = _number(64, 1)
    learning_rate: float = _number(1e-3, 1e-12)
    # l2 and epsilon are in the sources' units, for a loss that is summed over the batch.
    l2: float = _number(1e-4, 0)
    epsilon: float = _number(1e-8, 1e-16)
    weight_decay: float = _number(0.0, 0)
    averaging: float = _number(0.0, 0, 1)
    squared_error: float = _number(0.0, 0)
    warmup_steps: int = _number(0, 0)
    plateau_patience: int = _number(3, 1)
    plateau_factor: float = _number(0.3, 1e-3, 1.001)
    groups_per_batch: int = _number(0, 0)
    group_size: int = _number(30, 2)
    random_negatives: int = _number(0, 0)
    hard_negatives: int = _number(0, 0, 13)
    made_up_pairs: float = _number(0.0, 0)
    calibrate: bool = False
    mixed_precision: bool = False
    xla: bool = False


@dataclass(frozen=True)
class Config:
    """The three sections together. Option names are unique across them."""

    model: ModelConfig = field(default_factory=ModelConfig)
    data: DataConfig = field(default_factory=DataConfig)
    training: TrainingConfig = field(default_factory=TrainingConfig)

    def options(self) -> dict[str, Any]:
        return asdict(self.model) | asdict(self.data) | asdict(self.training)

    def with_options(self, options: Mapping[str, Any]) -> Self:
        known = self.options()
        for name in options.keys() - known.keys():
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(known)}."
            raise InputError(f"There is no option {name!r}.\n{hint}")

        def updated(section: Any) -> Any:
            return replace(section, **{n: options[n] for n in options.keys() & asdict(section)})

        return type(self)(updated(self.model), updated(self.data), updated(self.training))


def _convert(value: Any, kind: Any) -> Any:
    origin, choices = get_origin(kind), get_args(kind)
    word = str(value).strip().lower()
    if origin in (Union, UnionType) and NoneType not in choices:  # a number, or a word
        return word if word in get_args(choices[1]) else _convert(value, choices[0])
    if origin in (Union, UnionType):
        is_unset = value is None or (choices[0] is not str and word in ("none", "null", "auto"))
        return None if is_unset else _convert(value, choices[0])
    if origin is tuple:
        if not isinstance(value, list | tuple):
            spelled = word.strip("[]()").replace(",", " ").split()
            value = [] if word == "none" else [item.strip("'\"") for item in spelled]
        return tuple(dict.fromkeys(_convert(item, choices[0]) for item in value))
    if origin is Literal and word in choices:
        return word
    if kind is bool and word in ("true", "yes", "1", "false", "no", "0"):
        return word in ("true", "yes", "1")
    if kind in (int, float) and isinstance(value, str | numbers.Real):
        return kind(word)
    if kind is str:
        return str(value)
    raise ValueError(value)


def _describe(kind: Any) -> str:
    origin, choices = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return " or ".join(map(_describe, choices))
    if origin is tuple:
        return f"a list with commas, each item {_describe(choices[0])}"
    if origin is Literal:
        return f"one of {', '.join(choices)}" if len(choices) > 1 else choices[0]
    return {bool: "true or false", int: "a whole number", NoneType: "auto"}.get(kind, "a number")
