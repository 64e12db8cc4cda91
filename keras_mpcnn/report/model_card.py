"""The README.md of a model folder."""

import json
import re

from keras_mpcnn.frontends import front_end_of
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks.tables import training_table
from keras_mpcnn.version import __version__

_CARD = """\
# A sentence-pair model

Trained with keras-mpcnn {version}. Its task is {task}.

## Use

It needs `onnxruntime` and nothing else.

```python
{usage}
```

## Results

{results}

## Training

- Data: {data}, {rows:,} pairs.
- Teacher: {teacher}.
- Preset: `{preset}`, {parameters:,} trainable parameters, {origin}.
- Options that differ from the preset: {options}.
- Vectors: {vectors}. Their licence and the data's may limit what you can do with this model.

## Limits

- It {reading}{folding}.
- {weakness}
- It has the biases of its vectors and its data, and is less accurate on text unlike that data.
"""

_RESULTS = """\
{table}

The intervals are from a bootstrap. The baseline needs no training: it is
{baseline}. The epoch and any threshold were chosen on dev, which flatters the figures there."""

_NO_RESULTS = "It was trained on no labels, so its score is {}."
_FROM_TABLES = (
    "It learned from the rows of tables, with no labelled pairs held out, so it was not measured. "
    "Check its results on the page that `link` and `dedupe` write with `--report`."
)
_NOT_MEASURED = "Its weights were changed in Keras, and it has not been measured since."


_FROM_TEXT = """\
import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

session = onnxruntime.InferenceSession("model.onnx")
texts = {"text_a": ["A man plays guitar"], "text_b": ["Someone is making music"]}
score, probabilities = session.run(["score", "probabilities"], texts)"""

_FROM_IDS = """\
# This model's tokenizer runs in Python only, so model.onnx takes ids, which keras-mpcnn makes.
from keras_mpcnn import Matcher

Matcher.load(".").predict([("A man plays guitar", "Someone is making music")])"""


def model_card(trained: TrainedModel) -> str:
    metrics, epoch = trained.metrics, trained.metrics["best_epoch"]
    changed = [
        _code(f"{name}={json.dumps(value)}") for name, value in trained.chosen_options().items()
    ]
    return _CARD.format(
        version=__version__,
        task=_code(trained.task.describe()),
        usage=_FROM_TEXT if trained.tokenizer.runs_in_graphs else _FROM_IDS,
        results=_results(trained),
        data=_code(metrics["data"]),
        rows=metrics["rows"]["train"],
        teacher=_code(metrics["teacher"]) if metrics.get("teacher") else "none",
        preset=trained.preset,
        parameters=metrics["parameters"],
        origin="since changed in Keras" if epoch is None else f"from epoch {epoch}",
        options=", ".join(changed) or "none",
        vectors=_code(trained.pinned_vectors),
        reading=_reading(trained),
        folding="" if trained.tokenizer.kind == "hub" else ", and ignores case and accents",
        weakness=front_end_of(trained).weakness,
    )


def _reading(trained: TrainedModel) -> str:
    if trained.config.model.window:
        return "scores a long candidate by its best window"
    skipped = ", less any long opening or ending that both texts share" * bool(trained.excerpter)
    return f"reads the first {trained.tokenizer.max_tokens:,} tokens of a text{skipped}"


def _results(trained: TrainedModel) -> str:
    if trained.metrics["best_epoch"] is None:
        return _NOT_MEASURED
    if not trained.metrics["baseline"]:
        untrained = front_end_of(trained).untrained_score
        return _NO_RESULTS.format(untrained) if untrained else _FROM_TABLES
    table = training_table(trained.metrics)
    return _RESULTS.format(table=table, baseline=front_end_of(trained).baseline_description)


def _code(text: str) -> str:
    """A code span, in which a label or a file's name is never taken for markup."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    text = " ".join(text.split())
    return f"`{text}`" if fence == "`" else f"{fence} {text} {fence}"
