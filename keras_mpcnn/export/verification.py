"""Holding an export against the Keras model."""

import random
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from keras_mpcnn.data import Pairs
from keras_mpcnn.errors import InputError
from keras_mpcnn.keras_scorer import KerasScorer
from keras_mpcnn.runtime.onnx_scorer import encodable
from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.text.tokenizer import CONTINUES

TOLERANCE = 1e-4
_BATCH = 16
_REAL_PAIRS = 128

# An exported graph: from its named inputs to its named outputs.
Engine = Callable[[dict[str, np.ndarray]], Mapping[str, Any]]

AWKWARD_TEXTS = (
    "",
    " \t\r\n",
    "A man is playing a guitar.",
    "a MAN   is pLaYiNg a  guitar",
    "Someone's making music, aren’t they?",
    "Where is order 48213? It cost $1,299.99!",
    "unbeleivably overcomplicatedd antidisestablishmentarianisms",
    "Le café naïve de Ångström, İstanbul, Straße",
    unicodedata.normalize("NFD", "Le café naïve de Ångström, İstanbul, Straße"),
    "Привет, мир! Γειά σου, ΚΌΣΜΟΣ",
    "这是一个测试。ひらがなとカタカナ 한국어 문장",
    "مرحبًا بالعالم שָׁלוֹם नमस्ते दुनिया สวัสดี",
    "👍🏽 great 👨‍👩‍👧 ❤️ 🇫🇷 𝐛𝐨𝐥𝐝 𐍈",
    "ﬁne ＷＩＤＥ ½ x² soft\u00adhyphen zero\u200bwidth \ufeffmark nul\x00byte",
    "<b>##tag</b> =SUM(A1) [PAD] \\n",
    "x" * 5000,
    "A very long text goes on and on. " * 400,
)


@dataclass(frozen=True)
class Verdict:
    difference: float  # the largest, over all probabilities
    texts: int


def verify(
    engine: Engine,
    scorer: KerasScorer,
    takes_text: bool,
    real: Pairs | None = None,
    tolerance: float = TOLERANCE,
) -> Verdict:
    """Raise unless `engine` gives the Keras model's outputs, in batches and for pairs alone."""
    text_a, text_b = _trial_pairs(scorer.tokenizer.pieces, real)
    a, b = (EncodedTexts.of(texts, scorer.tokenizer) for texts in (text_a, text_b))
    expected = scorer.probabilities_of_ids(a, b)
    weights = scorer.task.score_weights
    scale = 1 if weights is None else np.abs(weights).sum()

    everything = np.arange(len(text_a))
    batches = np.split(everything, everything[_BATCH::_BATCH])
    largest = 0.0
    for rows in [*batches, *everything[: len(AWKWARD_TEXTS), None]]:
        if takes_text:
            inputs = {"text_a": _strings(text_a, rows), "text_b": _strings(text_b, rows)}
        else:
            inputs = {"ids_a": a.padded(rows), "ids_b": b.padded(rows)}
        outputs = engine(inputs)
        differences = np.abs(np.asarray(outputs["probabilities"]) - expected[rows]).max(axis=1)
        if "score" in outputs:
            off = np.abs(np.asarray(outputs["score"]) - scorer.task.scores(expected[rows]))
            differences = np.maximum(differences, off / scale)
        if not (differences <= tolerance).all():
            worst = rows[np.argmax(differences)]
            raise InputError(
                f"The export was refused, and nothing was written: for {text_a[worst]!r:.60} and "
                f"{text_b[worst]!r:.60} it differs from Keras by {differences.max():.2g}, and "
                f"{tolerance:g} is allowed.\nTry the package versions in our requirements.lock, "
                "and please report this."
            )
        largest = max(largest, float(differences.max()))
    return Verdict(largest, 2 * len(text_a))


def _trial_pairs(pieces: Sequence[str], real: Pairs | None) -> tuple[list[str], list[str]]:
    """Awkward texts with themselves and each other, the model's words, and real pairs."""
    draw = random.Random(0)
    words = [piece.removeprefix(CONTINUES) for piece in pieces]
    made_up = [" ".join(draw.choices(words, k=draw.randint(1, 20))) for _ in range(48)]
    text_a = [*AWKWARD_TEXTS, *AWKWARD_TEXTS, *made_up]
    text_b = [*AWKWARD_TEXTS, *AWKWARD_TEXTS[3:], *AWKWARD_TEXTS[:3]]
    text_b += [f"{text[: len(text) // 2].title()} {draw.choice(made_up)}" for text in made_up]
    if real:
        real = real.take(draw.sample(range(len(real)), min(len(real), _REAL_PAIRS)))
        text_a += real.text_a
        text_b += real.text_b
    return text_a, text_b


def _strings(texts: Sequence[str], rows: np.ndarray) -> np.ndarray:
    return np.array([encodable(texts[row]) for row in rows], dtype=object)
