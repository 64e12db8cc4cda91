"""What in a data set would spoil a model. Each check gives warnings, as sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, combinations

from keras_mpcnn.config import Config
from keras_mpcnn.data import Label, Pairs, Splits, Texts
from keras_mpcnn.data.clusters import splits_of_matches, taken_as_matches
from keras_mpcnn.errors import InputError
from keras_mpcnn.tasks import Task, detect_task
from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.text.tokenizer import Tokenizer
from keras_mpcnn.text.vocabulary import build_vocabulary

MULTILINGUAL_VECTORS = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# With the default vectors STS-B and WikiQA have 2% of such words, and a French sample 25%.
_POORLY_COVERED_SHARE = 0.15


def check_data(
    data: Pairs | Texts, dev: Pairs | None, test: Pairs | None, vectors: str, config: Config
) -> tuple[Task | None, list[str]]:
    """The task, if there is one, and every warning. What would stop training is a warning here."""
    task, warnings = None, []
    if isinstance(data, Pairs) and data.labels:
        splits = Splits(data, dev, test)
    else:
        warnings.append(taken_as_matches(data))
        config = config.with_options({"task": config.data.task or "classification"})
        try:
            splits = splits_of_matches(data, dev, test, config.data.dev_share)
        except InputError as error:
            return None, [*warnings, " ".join(str(error).splitlines())]
    pairs = splits.train
    warnings += [
        *shared_between_splits(splits),
        *conflicting_duplicates(pairs),
        *empty_texts(pairs),
    ]
    try:
        task = detect_task(pairs, config.data)
        warnings += unlearnable_labels(pairs, task)
        for held_out in filter(None, (splits.dev, splits.test)):
            task.check_measurable(held_out)
    except InputError as error:
        warnings.append(" ".join(str(error).splitlines()))
    texts = [*pairs.text_a, *pairs.text_b]
    try:
        tokenizer = build_vocabulary(vectors, texts, config).tokenizer
    except InputError as error:
        warnings.append(f"The vectors could not be checked. {' '.join(str(error).splitlines())}")
        tokenizer = build_vocabulary("random", texts, config).tokenizer
    warnings += cut_texts(EncodedTexts.of(texts, tokenizer).cut, pairs, tokenizer)
    return task, [*warnings, *uncovered_text(pairs, tokenizer)]


def shared_between_splits(splits: Splits) -> Iterator[str]:
    named = {"training": splits.train, "dev": splits.dev, "test": splits.test}
    keys = {
        name: [frozenset(key) for key in _keys(pairs)] for name, pairs in named.items() if pairs
    }
    for earlier, later in combinations(keys, 2):
        seen = set(keys[earlier])
        if shared := sum(key in seen for key in keys[later]):
            yield (
                f"{shared:,} of the {len(keys[later]):,} {later} pairs are also in the {earlier} "
                f"split, which flatters the {later} figures. Keep each pair in one split."
            )


def conflicting_duplicates(pairs: Pairs) -> Iterator[str]:
    labels: dict[tuple[str, str], set[Label]] = defaultdict(set)
    for key, label in zip(_keys(pairs), pairs.labels or (), strict=False):
        labels[key].add(label)
    if conflicts := [key for key, own in labels.items() if len(own) > 1]:
        a, b = conflicts[0]
        yield (
            f"Duplicate pairs have conflicting labels: {len(conflicts):,}, such as {a!r:.60} with "
            f"{b!r:.60}. Keep one label for each."
        )


def unlearnable_labels(pairs: Pairs, task: Task) -> Iterator[str]:
    groups = task.training_groups(pairs)
    targets = task.targets(pairs)
    if groups and (barren := sum(not targets[rows, 1].any() for rows in groups)):
        yield (
            f"{barren:,} of {len(groups):,} groups have no positive row. They teach no order, and "
            "MAP and MRR leave them out."
        )
    if task.decide(targets) is not None:
        counts = targets.sum(axis=0)
        if counts.min() < 0.01 * len(pairs):
            yield (
                f"The class {task.labels[counts.argmin()]!r} has only {counts.min():,.0f} of "
                f"{len(pairs):,} rows, which is little to learn from. Is it a typo?"
            )


def empty_texts(pairs: Pairs) -> Iterator[str]:
    if empty := sum(not text.strip() for text in chain(pairs.text_a, pairs.text_b)):
        yield f"{empty:,} of {2 * len(pairs):,} texts are empty. Are the columns the right ones?"


def cut_texts(cut: int, pairs: Pairs, tokenizer: Tokenizer) -> Iterator[str]:
    if cut:
        yield (
            f"{cut:,} of {2 * len(pairs):,} training texts are cut to {tokenizer.max_tokens} "
            "tokens. To keep more, pass --set max_tokens=N."
        )


def uncovered_text(pairs: Pairs, tokenizer: Tokenizer) -> Iterator[str]:
    """A word is covered poorly if it is hashed, or falls into many pieces of a letter or two."""
    sample = slice(None, None, 1 + len(pairs) // 5000)
    texts = chain(pairs.text_a[sample], pairs.text_b[sample])
    words = Counter(
        word
        for text in texts
        for word in tokenizer.alphabet.split(text[:2000])
        if word[0].isalpha()
    )

    def is_poor(word: str) -> bool:
        ids = tokenizer.encode_word(word)
        return ids[0] >= tokenizer.first_unknown or (len(ids) > 1 and len(word) < 3 * len(ids))

    share = sum(count for word, count in words.items() if is_poor(word)) / max(words.total(), 1)
    if share > _POORLY_COVERED_SHARE:
        yield (
            f"The vectors don't cover {share:.0%} of the words. For text that is not English, pass "
            f"the multilingual ones: --vectors {MULTILINGUAL_VECTORS}"
        )


def _keys(pairs: Pairs) -> Iterator[tuple[str, str]]:
    def plain(text: str) -> str:
        return " ".join(text.casefold().split())

    return zip(map(plain, pairs.text_a), map(plain, pairs.text_b), strict=True)
