"""Named sets of options. A variant is data, not a subclass."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from keras_mpcnn.config import MAX_TOKENS, Config
from keras_mpcnn.errors import InputError

Options = Mapping[str, Any]

FEW_LABELS = 2000


@dataclass(frozen=True)
class Preset:
    """What differs from `Config()`: always, by `Task.kind`, with few labels, or by an option."""

    options: Options
    by_task: Mapping[str, Options] = field(default_factory=dict)
    with_few_labels: Options = field(default_factory=dict)
    with_option: Mapping[str, Options] = field(default_factory=dict)


def _published(options: Options, similarity: Options, ranking: Options) -> Preset:
    by_task = {"similarity": similarity, "ranking": {"max_epochs": 10, **ranking}}
    return Preset({"unknown_std": 0.01, **options}, by_task)


_LITE = {"poolings": ("max",), "per_dim_filters": 0}
_PLUS = {"wide": True, "attention": "basic", "dropout": 0.5, "sparse_features": True}
_SMCNN = _LITE | {"widths": (3,), "infinite_width": "none", "activation": "relu"}
_NO_COMPARISON = {"horizontal": (), "vertical": (), "hidden_activation": "relu"}

# With 46,000 features, Adam's first full-size steps saturate the hidden layer.
_WARM_UP: dict[str, Any] = {"warmup_steps": 140}
_MPCNN_RATES = {"learning_rate": 5e-4}, {"learning_rate": 1.8e-4}
_LITE_SIMILARITY = {"learning_rate": 8.6e-4, "l2": 2.7e-4}
# An epoch's last weights rank by luck of their last steps, which a small dev set can't tell apart.
_LITE_RANKING = {"learning_rate": 3.7e-4, "l2": 1.7e-3, "averaging": 0.999}

_DEFAULT = _LITE | {
    "max_tokens": MAX_TOKENS,
    "skip_boilerplate": True,
    "wide": True,
    "filters": 128,
    "infinite_width": "none",
    "match_channels": True,
    "spelling": True,
    "coverage": True,
    "fitted_cosine": True,
    "feature_dropout": 0.3,
    "dropout": 0.3,
    "l2": 0.0,
    "epsilon": 6.4e-6,
    "weight_decay": 0.01,
    "averaging": 0.99,
    "plateau_factor": 1.0,
    "patience": 2,
    "max_epochs": 30,
    "folds": 4,
    "hard_negatives": 2,
    "made_up_pairs": 0.3,
    "calibrate": True,
}

_DEFAULT_BY_TASK: dict[str, Options] = {
    "similarity": {
        "symmetric": True,
        "hidden_activation": "relu",
        "squared_error": 1.0,
        "made_up_pairs": 0.0,
    },
    "binary": {"symmetric": True},
    # Vectors fitted to the training questions would teach the network to trust them too far.
    "ranking": {
        "window": 160,
        "learning_rate": 3e-4,
        "groups_per_batch": 5,
        "random_negatives": 4,
        "fitted_cosine": False,
    },
}
# One epoch of few pairs has too few steps to tell that training has peaked.
_FEW_LABELS = {"batch_size": 32, "patience": 4}

_ACCURATE = _DEFAULT | {"context_layers": "all", "vertical_widths": "equal", "group_size": 20}
_FINE_TUNING = {"train_vectors": {"warmup_steps": 30, "max_epochs": 5}}
# Each pair costs a pass through the cross-encoder, so it learns from fewer, and none drawn anew.
_RERANKER = _ACCURATE | {"cross_encoder": True, "filters": 64, "group_size": 7}
_RERANKER_BY_TASK = _DEFAULT_BY_TASK | {
    "ranking": {**_DEFAULT_BY_TASK["ranking"], "random_negatives": 0, "max_epochs": 5}
}

PRESETS = {
    # Spelling takes time, which fewer filters win back.
    "default": Preset(_DEFAULT, _DEFAULT_BY_TASK, _FEW_LABELS, {"spelling": {"filters": 96}}),
    "accurate": Preset(_ACCURATE, _DEFAULT_BY_TASK, _FEW_LABELS, _FINE_TUNING),
    "reranker": Preset(_RERANKER, _RERANKER_BY_TASK, _FEW_LABELS, _FINE_TUNING),
    "mpcnn": _published(_WARM_UP, *_MPCNN_RATES),
    "mpcnn-shared": _published(_WARM_UP | {"shared_filters": True}, *_MPCNN_RATES),
    "lite": _published(_LITE, _LITE_SIMILARITY, _LITE_RANKING),
    "lite-plus": _published(
        _LITE | _PLUS, _LITE_SIMILARITY, {"learning_rate": 2.5e-4, "l2": 1.1e-4}
    ),
    "smcnn": _published(_SMCNN | _NO_COMPARISON, *_MPCNN_RATES),
    "smcnn-comp": _published(_SMCNN, *_MPCNN_RATES),
}


def configure(
    preset: str, options: Options, task_kind: str = "", pairs: int | None = None
) -> Config:
    """A preset's options for this kind of task and this many pairs, overridden by the user's."""
    if preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}.\nChoose from {', '.join(PRESETS)}.")
    chosen = PRESETS[preset]
    few = chosen.with_few_labels if pairs is not None and pairs < FEW_LABELS else {}
    by_task = chosen.by_task.get(task_kind, {})
    if "max_tokens" in options:  # the user asks for texts to be cut
        options = {"window": 0, **options}
    config = Config().with_options({**chosen.options, **by_task, **few, **options})
    for name, implied in chosen.with_option.items():
        if getattr(config.model, name):
            config = config.with_options({**implied, **options})
    return config
