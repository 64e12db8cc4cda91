"""What a model remembers for jobs on whole tables: `search`, `link` and `dedupe`."""

from dataclasses import dataclass, field

from keras_mpcnn.data.options import ColumnNames


@dataclass(frozen=True)
class Matching:
    """Saved in config.json."""

    columns: ColumnNames = field(default_factory=dict)  # of the training data, by role
    thresholds: dict[str, float] = field(default_factory=dict)  # by job, where one was fitted
    blend: dict[str, float] | None = (
        None  # the fields of a `Blend`, in a model from before format 3
    )
