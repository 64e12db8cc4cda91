"""What a model remembers for jobs on whole tables: `search`, `link` and `dedupe`."""

from dataclasses import dataclass, field

from keras_mpcnn.data.options import ColumnNames


@dataclass(frozen=True)
class Matching:
    """Saved in config.json. An earlier model that lacks a field gets its default."""

    columns: ColumnNames = field(default_factory=dict)  # of the training data, by role
    blend: dict[str, float] | None = None  # the fields of a `Blend`, if training fitted one
    dedupe_threshold: float | None = None  # if it is stricter than the model's own
