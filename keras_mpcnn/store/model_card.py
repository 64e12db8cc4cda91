"""The README.md of a model folder."""

import json
import re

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

{table}

The intervals are from a bootstrap. The baseline needs no training: it is the cosine of the texts'
idf-weighted sums of word vectors. The epoch and any threshold were chosen on dev, which flatters
the figures there.

## Training

- Data: {data}, {rows:,} pairs.
- Teacher: {teacher}.
- Preset: `{preset}`, {parameters:,} trainable parameters, from epoch {best_epoch}.
- Options that differ from the preset: {options}.
- Vectors: {vectors}. Their licence and the data's may limit what you can do with this model.

## Limits

- It reads the first {max_tokens} tokens of a text, and ignores case and accents.
- It sees windows of a few words, and knows little of the world. Expect mistakes when the same words
  come in another order, when one word is a kind of the other (dancing, exercising), and when two
  are of one kind (tofu, butter).
- It has the biases of its vectors and its data, and is less accurate on text unlike that data.
"""

_FROM_TEXT = """\
import onnxruntime

session = onnxruntime.InferenceSession("model.onnx")
texts = {"text_a": ["A man plays guitar"], "text_b": ["Someone is making music"]}
score, probabilities = session.run(["score", "probabilities"], texts)"""

_FROM_IDS = """\
# This model's tokenizer runs in Python only, so model.onnx takes ids, which keras-mpcnn makes.
from keras_mpcnn import Matcher

Matcher.load(".").predict([("A man plays guitar", "Someone is making music")])"""


def model_card(trained: TrainedModel) -> str:
    metrics = trained.metrics
    changed = [
        _code(f"{name}={json.dumps(value)}") for name, value in trained.chosen_options().items()
    ]
    return _CARD.format(
        version=__version__,
        task=_code(trained.task.describe()),
        usage=_FROM_TEXT if trained.tokenizer.runs_in_graphs else _FROM_IDS,
        table=training_table(metrics),
        data=_code(metrics["data"]),
        rows=metrics["rows"]["train"],
        teacher=_code(metrics["teacher"]) if metrics.get("teacher") else "none",
        preset=trained.preset,
        parameters=metrics["parameters"],
        best_epoch=metrics["best_epoch"],
        options=", ".join(changed) or "none",
        vectors=_code(trained.vectors),
        max_tokens=trained.tokenizer.max_tokens,
    )


def _code(text: str) -> str:
    """A code span, in which a label or a file's name is never taken for markup."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    text = " ".join(text.split())
    return f"`{text}`" if fence == "`" else f"{fence} {text} {fence}"
