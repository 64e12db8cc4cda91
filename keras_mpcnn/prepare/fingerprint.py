"""A fingerprint of a run's data and options, used to refuse resuming a different run.

Checkpoints, searches and studies store it, so its keys must not change.
"""

import hashlib
import json
from itertools import chain
from typing import Any

from keras_mpcnn.data import Pairs
from keras_mpcnn.prepare.preparation import Prepared
from keras_mpcnn.store.migrations.runs import migrated_fingerprint, remade_since_earlier_releases
from keras_mpcnn.store.weights import VECTORS, Layer
from keras_mpcnn.text.embedder import array_digest

Fingerprint = dict[str, Any]


def fingerprint(prepared: Prepared, with_test: bool = False) -> Fingerprint:
    splits: dict[str, Pairs | None] = {"training": prepared.train.pairs, "dev": prepared.dev.pairs}
    splits |= {"test": prepared.test} if with_test else {}
    weights, taught = prepared.start.weights, prepared.distillation
    arrays = {
        "the vectors": [weights[VECTORS]],
        "the model of --init": [
            weights[n] for n in sorted(weights) if not n.startswith(Layer.EMBEDDING / "")
        ],
        # Rounded, since a teacher's last digits may depend on its batches.
        "the teacher": [taught.targets.mean(axis=0).round(3)] if taught else [],
    }
    return (
        {f"the {name} data": _digest(pairs) if pairs else None for name, pairs in splits.items()}
        | {name: array_digest(values) if values else None for name, values in arrays.items()}
        | {"the teacher's pairs": taught and _digest(taught.pairs)}
        | prepared.config.options()
    )


def differences(saved: Fingerprint, current: Fingerprint, prepared: Prepared) -> list[str]:
    """The names of what differs, in words for a message. `current` is of `prepared`."""
    remade = remade_since_earlier_releases(
        prepared.start, prepared.teacher, not prepared.train.pairs.columns
    )
    saved, current = json.loads(json.dumps([migrated_fingerprint(saved, current, remade), current]))
    names = (name for name, value in current.items() if saved.get(name) != value)
    return [name.replace("the model of --init", "the starting weights") for name in names]


def _digest(pairs: Pairs) -> str:
    hasher = hashlib.sha256()
    for value in chain(pairs.text_a, pairs.text_b, pairs.labels or (), pairs.groups or ()):
        hasher.update(ascii(value).encode())
    return hasher.hexdigest()
