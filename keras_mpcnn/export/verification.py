"""Verifying an export: it must give the outputs of the Keras model."""

import random
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from keras_mpcnn.data import Pairs
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.modeling.keras_model import KerasModel, true_float32
from keras_mpcnn.text.alphabet import encodable
from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.text.tokenizer import CONTINUES

TOLERANCE = 1e-4
QUANTIZED_TOLERANCE = 0.1
_BATCH = 16
_REAL_PAIRS, _REAL_CHARACTERS = 128, 40_000

# An exported graph: from its named inputs to its named outputs.
RunExport = Callable[[dict[str, np.ndarray]], Mapping[str, Any]]

AWKWARD_TEXTS = (
    "",
    " \t\r\n",
    "A man is playing a guitar.",
    "a MAN   is pLaYiNg a  guitar",
    "Someone's making music, aren’t they?",
    "Where is order 48213? It cost $1,299.99, or £5 at 40°C😀!",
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
    # These two are read in windows, and share an opening that may be boilerplate.
    "A long text goes on and on. " * 22 + "It ends in the U.S. on 3.5 miles of road.",
    "A long text goes on and on. " * 8 + "and on " * 110,
)


@dataclass(frozen=True)
class Verification:
    difference: float  # the largest, over all probabilities
    texts: int


def verify(
    engine: RunExport,
    source: KerasModel,
    takes_text: bool,
    real: Pairs | None = None,
    tolerance: float = TOLERANCE,
) -> Verification:
    """Raise unless `engine` gives the Keras model's outputs, in batches and for pairs alone."""
    text_a, text_b = _trial_pairs(source.trained.tokenizer.pieces, real)
    a, b = (EncodedTexts.of(texts, source.trained.tokenizer) for texts in (text_a, text_b))
    expected = source.scorer.probabilities_of_ids(a, b)
    weights = source.trained.task.score_weights
    scale = 1 if weights is None else np.abs(weights).sum()

    def differences(rows: np.ndarray) -> np.ndarray:
        if takes_text:
            inputs = {"text_a": _strings(text_a, rows), "text_b": _strings(text_b, rows)}
        else:
            inputs = {"ids_a": a.padded(rows), "ids_b": b.padded(rows)}
        outputs = engine(inputs)
        off = np.abs(np.asarray(outputs["probabilities"]) - expected[rows])
        if "score" in outputs:
            scores = source.trained.task.scores(expected[rows])
            off = np.c_[off, np.abs(np.asarray(outputs["score"]) - scores) / scale]
        return off.max(axis=1)

    cases = [f"{one!r:.60} and {other!r:.60}" for one, other in zip(text_a, text_b, strict=True)]
    return Verification(_largest(differences, cases, tolerance), 2 * len(cases))


def verify_encoder(
    engine: RunExport,
    source: KerasModel,
    takes_text: bool,
    real: Pairs | None = None,
    tolerance: float = TOLERANCE,
) -> Verification:
    """Raise unless `engine` gives the vectors that `search` uses."""
    embedder = source.scorer.shortlist_embedder
    texts = list(chain(*_trial_pairs(embedder.tokenizer.pieces, real)))
    encoded = EncodedTexts.of(texts, embedder.tokenizer)
    expected = embedder.embed_ids(encoded)

    def differences(rows: np.ndarray) -> np.ndarray:
        inputs = {"text": _strings(texts, rows)} if takes_text else {"ids": encoded.padded(rows)}
        return np.abs(engine(inputs)["embedding"] - expected[rows]).max(axis=1)

    cases = [f"{text!r:.60}" for text in texts]
    return Verification(_largest(differences, cases, tolerance), len(cases))


def _largest(
    differences: Callable[[np.ndarray], np.ndarray], cases: Sequence[str], tolerance: float
) -> float:
    """The largest difference: over all cases in batches, and over the awkward ones alone."""
    everything = np.arange(len(cases))
    batches = np.split(everything, everything[_BATCH::_BATCH])
    largest = 0.0
    for rows in [*batches, *everything[: len(AWKWARD_TEXTS), None]]:
        with true_float32():  # for the engines that are TensorFlow too
            off = differences(rows)
        if not (off <= tolerance).all():
            way_out = (
                f"Leave out {argument('quantize')}."
                if tolerance == QUANTIZED_TOLERANCE
                else "Try the package versions in our requirements.lock, and please report this."
            )
            raise InputError(
                f"The export was refused: for {cases[rows[off.argmax()]]} "
                f"it is off by {off.max():.2g}, and {tolerance:g} is allowed.\n{way_out}"
            )
        largest = max(largest, float(off.max()))
    return largest


def _trial_pairs(pieces: Sequence[str], real: Pairs | None) -> tuple[list[str], list[str]]:
    """Awkward texts with themselves and each other, the model's words, and real pairs."""
    draw = random.Random(0)
    words = [piece.removeprefix(CONTINUES) for piece in pieces]
    made_up = [" ".join(draw.choices(words, k=draw.randint(1, 20))) for _ in range(48)]
    text_a = [*AWKWARD_TEXTS, *AWKWARD_TEXTS]
    text_b = [*AWKWARD_TEXTS, *AWKWARD_TEXTS[3:], *AWKWARD_TEXTS[:3]]
    text_a, text_b = [*text_a, AWKWARD_TEXTS[-1]], [*text_b, AWKWARD_TEXTS[-2]]
    text_a += made_up
    text_b += [f"{text[: len(text) // 2].title()} {draw.choice(made_up)}" for text in made_up]
    if real:
        rows = draw.sample(range(len(real)), min(len(real), _REAL_PAIRS))
        sizes = np.cumsum([len(real.text_a[row]) + len(real.text_b[row]) for row in rows])
        real = real.take(rows[: np.searchsorted(sizes, _REAL_CHARACTERS)])
        text_a += real.text_a
        text_b += real.text_b
    return text_a, text_b


def _strings(texts: Sequence[str], rows: np.ndarray) -> np.ndarray:
    return np.array([encodable(texts[row]) for row in rows], dtype=object)
