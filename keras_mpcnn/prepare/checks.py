"""Warnings about data that would spoil a model. Training and `data check` both give them."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, combinations

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.config import Config
from keras_mpcnn.data import Label, Pairs, Splits
from keras_mpcnn.data.cells import quoted
from keras_mpcnn.data.splits import fingerprints
from keras_mpcnn.data.table import counted
from keras_mpcnn.errors import argument, setting
from keras_mpcnn.prepare.prepared import Examples
from keras_mpcnn.tasks import Binary, Multiclass, Task
from keras_mpcnn.text.alphabet import known_scripts
from keras_mpcnn.text.readability import MULTILINGUAL_VECTORS
from keras_mpcnn.text.tokenizer import Tokenizer

# With the default vectors STS-B and WikiQA have 2% of such words, and a French sample 25%.
_POORLY_COVERED_SHARE = 0.15


def warn_of_repeated_pairs(splits: Splits) -> None:
    """Pairs that two splits share, and copies of a pair whose labels differ."""
    named = {"training": splits.train, "dev": splits.dev, "test": splits.test}
    keys = {name: fingerprints(p.text_a, p.text_b) for name, p in named.items() if p}
    for earlier, later in combinations(keys, 2):
        if shared := np.isin(keys[later], keys[earlier]).sum():
            log.warning(
                f"{shared:,} of the {len(keys[later]):,} {later} pairs are also in the {earlier} "
                f"split, which flatters the {later} figures. Keep each pair in one split."
            )
    if rows := _conflicts(splits.train, swapped=False):
        log.warning(
            f"Duplicate pairs have conflicting labels: {len(rows):,}, such as "
            f"{_shown(splits.train, rows[0])}. Keep one label for each."
        )


def announce_symmetry(pairs: Pairs, task: Task, config: Config) -> None:
    """A symmetric model can't learn classes that depend on the order, as entailment does."""
    if not (config.model.symmetric and isinstance(task, Multiclass)):
        return
    way_out = f"If the order matters, as in entailment, pass {setting('symmetric', False)}."
    if rows := _conflicts(pairs, swapped=True):
        log.warning(
            f"Pairs come in both orders with different labels: {len(rows):,}, such as "
            f"{_shown(pairs, rows[0])}. This model is symmetric, so it can't tell them apart. "
            f"{way_out}"
        )
    else:
        log.info(f"The model is symmetric: swapping two texts leaves their score alone. {way_out}")


def warn_of_unlearnable_labels(pairs: Pairs, task: Task) -> None:
    groups, targets = task.training_groups(pairs), task.targets(pairs)
    if groups and (unanswered := sum(not targets[rows, 1].any() for rows in groups)):
        log.warning(
            f"{unanswered:,} of {len(groups):,} groups have no positive row. They teach no order, "
            "and MAP and MRR leave them out."
        )
    if isinstance(task, Multiclass) and (counts := targets.sum(axis=0)).min() < 0.01 * len(pairs):
        log.warning(
            f"The class {task.labels[counts.argmin()]!r} has only {counts.min():,.0f} of "
            f"{len(pairs):,} rows, which is little to learn from. Is it a typo?"
        )


def warn_of_one_class_dev(train: Pairs, dev: Pairs, task: Task) -> None:
    if isinstance(task, Binary) and not task.has_both_classes(dev):
        absent = 1 - task.classes(dev)[0]
        count = counted(np.sum(task.classes(train) == absent), ("negative", "positive")[absent])
        log.warning(
            f"Dev has no pair labelled {task.labels[absent]!r}, and training has {count} among "
            f"{len(train):,} pairs. So no threshold is fitted, it stays at {task.threshold:.3g}, "
            "and the dev figures say little. Label more pairs of that class."
        )


def warn_of_unreadable_texts(train: Examples, tokenizer: Tokenizer) -> None:
    if cut := train.a.cut + train.b.cut:
        log.warning(
            f"{cut:,} of {2 * len(train.pairs):,} training texts are cut to {tokenizer.max_tokens} "
            f"tokens. To keep more, pass {setting('max_tokens', 'N')}."
        )
    if (share := _poorly_covered_share(train.pairs, tokenizer)) > _POORLY_COVERED_SHARE:
        log.warning(
            f"The vectors don't cover {share:.0%} of the words. For text that is not English, pass "
            f"the multilingual ones: {argument('vectors', MULTILINGUAL_VECTORS)}"
        )


def _poorly_covered_share(pairs: Pairs, tokenizer: Tokenizer) -> float:
    """A word is covered poorly if it is hashed, or falls into many pieces of a letter or two."""
    sample = slice(None, None, 1 + len(pairs) // 5000)
    texts = chain(pairs.text_a[sample], pairs.text_b[sample])
    words = Counter(
        word
        for text in texts
        for word in tokenizer.alphabet.split(text[:2000])
        if word[0].isalpha()
    )

    is_english = known_scripts(tokenizer.pieces) == {"LATIN"}  # other scripts have short pieces

    def is_poor(word: str) -> bool:
        ids = tokenizer.encode_word(word)
        is_in_bits = is_english and len(ids) > 1 and len(word) < 3 * len(ids)
        return is_in_bits or any(map(tokenizer.is_unknown, ids))

    return sum(count for word, count in words.items() if is_poor(word)) / max(words.total(), 1)


def _conflicts(pairs: Pairs, swapped: bool) -> list[int]:
    """One row for each pair that came earlier with another label, as it stands or swapped."""
    first_labels: dict[tuple[int, int], Label] = {}
    rows = {}
    for row, ((a, b), label) in enumerate(zip(_keys(pairs), pairs.labels or (), strict=False)):
        if first_labels.get((b, a) if swapped else (a, b), label) != label:
            rows[a + b] = row
        first_labels.setdefault((a, b), label)
    return list(rows.values())


def _keys(pairs: Pairs) -> Iterator[tuple[int, int]]:
    """A hash of each text that ignores case and space. Hashes take far less memory than texts."""

    def key(text: str) -> int:
        return hash(" ".join(text.casefold().split())) // 2

    return zip(map(key, pairs.text_a), map(key, pairs.text_b), strict=True)


def _shown(pairs: Pairs, row: int) -> str:
    return f"{quoted(pairs.text_a[row])} with {quoted(pairs.text_b[row])}"
