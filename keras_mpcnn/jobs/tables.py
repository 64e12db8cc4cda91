"""The job of learning from the very tables that are to be linked or deduplicated.

The labels are the tables' own `sure_pairs`, and any that a person gave. No pair is held out: those
labels are the plain cases, so a figure on them would flatter the model.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Pairs, Splits, Texts
from keras_mpcnn.data.cells import folded, pair_key
from keras_mpcnn.data.options import ColumnNames
from keras_mpcnn.data.table import counted
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.frontends.front_end import FrontEnd
from keras_mpcnn.frontends.states import TokenStates
from keras_mpcnn.jobs import sure_pairs
from keras_mpcnn.jobs.constraints import answers_of
from keras_mpcnn.jobs.leaks import without_shared_pairs
from keras_mpcnn.jobs.pairs import Job, TrainingRequest
from keras_mpcnn.jobs.sources import Sources, as_answers
from keras_mpcnn.jobs.sure_pairs import Neighbourhood
from keras_mpcnn.jobs.trial_run import HeldOut
from keras_mpcnn.jobs.unlabelled import two_to_a_row
from keras_mpcnn.presets import FEW_LABELS, Options
from keras_mpcnn.retrieval.hits import has_content
from keras_mpcnn.retrieval.sparse_rows import sparse_rows
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks import Binary
from keras_mpcnn.text.codes import compare_codes
from keras_mpcnn.text.examples import Examples

_MOST_SURE_ROWS, _FEWEST_ROWS, _MATCHES_A_ROW = 700, 300, 4
_TEXTS_FOR_RARITY = 20_000
_WEIGHT_OF_A_LABEL = 3  # in the tables' own labels
_MOST_REPEATS, _COMMON = 3, 5
_STEPS, _BATCH_SIZE, _MAX_EPOCHS = 150, 64, 20
_WITH_NO_DEV: dict[str, Any] = {"folds": 0, "hard_negatives": 0}  # the near misses are those
_THRESHOLD = 0.25  # below a half, since the matches that it learns from are the plainer ones
_ONLY_COPIES = 1.0

Example = tuple[str, str, int]


@dataclass(frozen=True)
class TablesJob(Job):
    has_records = True

    pairs: Pairs
    sources: Sources
    matches: list[tuple[str, str]]  # those of `pairs` that are not made up

    @classmethod
    def of(cls, request: TrainingRequest) -> Self | None:
        sources = request.sources
        if not (tables := sources.tables):
            return None
        task = Binary((0, 1), _THRESHOLD)
        if request.options.task not in (None, task.name) or (
            sources.init and sources.init.task.labels != task.labels
        ):
            raise InputError(
                f"{tables.left.source}: tables with no labels give a new model of "
                f"{task.name}.\nLeave out {argument('task')} and {argument('init')}."
            )
        left, right = (
            _distinct(tables.left),
            None if tables.right is None else _distinct(tables.right),
        )
        found = sure_pairs.within(left) if right is None else sure_pairs.across(left, right)
        found = _without_siblings(found, has_fields=len(tables.left.text_positions) > 1)
        labelled = _rows(tables.labels)
        sure = {
            pair_key(own.text, m): (own.text, m)
            for own in found
            if own.is_sure
            for m in own.matches
        }
        _announce(len(sure), labelled)

        examples = _with_labels([*_examples(found)], labelled)
        text_a, text_b, labels = zip(*examples, strict=True)
        pairs = Pairs(text_a, text_b, labels, source=tables.left.source)
        for held_out in filter(None, (sources.dev, sources.test)):
            task.check_measurable(held_out)
        pairs = without_shared_pairs(Splits(pairs, sources.dev, sources.test)).train
        texts = [*left, *(right or ())]
        texts = random.Random(0).sample(texts, min(len(texts), _TEXTS_FOR_RARITY))
        matches = [*sure.values(), *((a, b) for a, b, label in labelled if label)]
        return cls(task, Splits(two_to_a_row(texts)), pairs, sources, matches)

    @property
    def options(self) -> Options:
        epochs = max(round(_STEPS * _BATCH_SIZE / len(self.pairs)), 1)
        return _WITH_NO_DEV | {"max_epochs": min(epochs, _MAX_EPOCHS), "batch_size": _BATCH_SIZE}

    def splits(self, front_end: FrontEnd, states: TokenStates | None) -> Splits:
        dev = self.sources.dev or Pairs([], [], source=self.pairs.source)
        return Splits(self.pairs, dev, self.sources.test)

    @property
    def allows_other_codes(self) -> bool:
        return any(compare_codes(*pair).differ for pair in self.matches)

    def thresholds(self, scorer: Scorer, train: Examples, held_out: HeldOut) -> dict[str, float]:
        if self.sources.dev:
            return super().thresholds(scorer, train, held_out)
        return {} if self.matches else dict.fromkeys(("link", "dedupe"), _ONLY_COPIES)

    @property
    def columns(self) -> ColumnNames:
        right = self.sources.tables and self.sources.tables.right
        return {"text_b": right.columns.get("text_a")} if right else {}

    @property
    def answers(self) -> dict[str, bool]:
        init, tables = self.sources.init, self.sources.tables
        earlier = init.matching.answers if init else None
        return (earlier or {}) | answers_of(tables.labels if tables else None)


@dataclass(frozen=True)
class MoreLabelsJob(Job):
    """Training a model of tables further on a few labelled pairs, without those tables.

    Such pairs are the doubtful ones. A calibration and a threshold that were fitted to them would
    not suit the others, so none is held out for that.
    """

    init: TrainedModel

    @classmethod
    def of(cls, request: TrainingRequest) -> Self | None:
        sources, pairs, init = request.sources, request.sources.train, request.sources.init
        if not (init and init.matching.answers is not None and isinstance(pairs, Pairs)):
            return None
        has_dev = sources.dev or sources.needs_dev or len(pairs) >= FEW_LABELS
        if has_dev or request.options.task or not pairs.labels:
            return None
        splits = Splits(as_answers(pairs), Pairs([], [], source=pairs.source), sources.test)
        return cls(init.task, without_shared_pairs(splits), init)

    @property
    def options(self) -> Options:
        return _WITH_NO_DEV | {"max_epochs": 4, "learning_rate": 3e-4}

    def splits(self, front_end: FrontEnd, states: TokenStates | None) -> Splits:
        return replace(self.draft, train=_balanced(self.draft.train))

    def thresholds(self, scorer: Scorer, train: Examples, held_out: HeldOut) -> dict[str, float]:
        return {} if any(train.pairs.labels or ()) else self.init.matching.thresholds

    @property
    def answers(self) -> dict[str, bool]:
        return (self.init.matching.answers or {}) | answers_of(self.draft.train)


def _balanced(pairs: Pairs) -> Pairs:
    """With the matches repeated, if they are few. Or all doubtful pairs would come to score low."""
    matches = [row for row, label in enumerate(pairs.labels or ()) if label]
    times = min(round(len(pairs) / max(len(matches), 1)) - 2, _MOST_REPEATS)
    return pairs.take([*range(len(pairs)), *matches * times])


def _distinct(table: Texts) -> list[str]:
    """In an order of their own, so that the order of the rows changes nothing."""
    sparse = {table.texts[row] for row in sparse_rows(table)}
    texts = {folded(text): text for text in sorted({*table.texts} - sparse) if has_content(text)}
    if not texts:
        raise InputError(
            f"{table.source}: every row is empty.\nName the columns with {argument('text')}."
        )
    return [texts[key] for key in sorted(texts)]


def _without_siblings(found: list[Neighbourhood], has_fields: bool) -> list[Neighbourhood]:
    """A neighbour whose numbers are all others is a near miss, such as another order or model.

    Among records it stays a match if that is common, as when two shops have their own prices.
    """

    def corrected(own: Neighbourhood) -> Neighbourhood:
        codes = {match: compare_codes(own.text, match) for match in own.matches * own.is_sure}
        if not (siblings := [m for m, both in codes.items() if both.differ and not both.overlap]):
            return own
        matches = [match for match in own.matches if match not in siblings]
        misses = [*siblings, *own.near_misses]
        return replace(own, matches=matches, near_misses=misses, is_sure=bool(matches))

    changed = [*map(corrected, found)]
    is_common = sum(new != old for new, old in zip(changed, found, strict=True)) >= _COMMON
    return found if has_fields and is_common else changed


def _rows(pairs: Pairs | None) -> list[Example]:
    if pairs is None:
        return []
    return [*zip(pairs.text_a, pairs.text_b, map(int, pairs.labels or ()), strict=True)]


def _announce(sure: int, labelled: Sequence[Example]) -> None:
    matches = sum(label for *_, label in labelled)
    yours = f", and from your {counted(len(labelled), 'label')}" if labelled else ""
    if sure or matches:
        log.info(
            f"Learning from {counted(sure, 'sure pair')}, whose rows are far more like each other "
            f"than like any other{yours}."
        )
    else:
        log.warning(
            "Found no pair to be sure of, so only copies will match. If other rows do match, give "
            f"some of them as {argument('labels')}."
        )


def _examples(found: Sequence[Neighbourhood]) -> Iterator[Example]:
    """Sure rows with their matches. Where those are few, other rows with a spoilt copy."""
    draw = random.Random(0)
    sure = [own for own in found if own.is_sure][:_MOST_SURE_ROWS]
    for own in sure:
        matches = draw.sample(own.matches, min(len(own.matches), _MATCHES_A_ROW))
        yield from ((own.text, match, 1) for match in matches)
        # Sure matches are the easy ones, so the model also gets a harder one.
        yield _spoilt(own.text, draw), draw.choice(own.matches), 1
        yield from ((own.text, miss, 0) for miss in own.near_misses)
        yield from ((rival, own.matches[0], 0) for rival in own.rivals)
    others = [own for own in found if not own.is_sure] or found
    for turn in range(max(_FEWEST_ROWS - len(sure), 0)):
        own = others[turn % len(others)]
        copy = _spoilt(own.text, draw)
        yield own.text, copy, 1
        misses = own.near_misses[1:] or [draw.choice(found).text]
        yield from ((draw.choice([own.text, copy]), miss, 0) for miss in misses if miss != own.text)


def _with_labels(own: Sequence[Example], labelled: Sequence[Example]) -> list[Example]:
    """A person's label takes the place of the tables' own, and counts for more."""
    taken = {pair_key(a, b) for a, b, _ in labelled}
    distinct = {pair_key(a, b): (a, b, label) for a, b, label in sorted(own, key=lambda e: e[2])}
    kept = [example for key, example in distinct.items() if key not in taken and len(key) == 2]
    return [*kept, *[*labelled] * _WEIGHT_OF_A_LABEL]


def _spoilt(text: str, draw: random.Random) -> str:
    """The row as another person might enter it. A number may go missing, but never changes."""
    words = text.split()
    for _ in range(draw.randint(1, 1 + len(words) // 3)):
        place, kind = draw.randrange(len(words)), draw.random()
        word, cut = words[place], draw.randrange(max(len(words[place]), 1))
        if kind < 0.35 and len(words) > 3:
            del words[place]
        elif kind < 0.5:
            words.insert(draw.randrange(len(words)), words.pop(place))
        elif kind < 0.65 and word.isalpha():
            words[place] = word[: max(cut, 3)]
        elif word.isalpha() and len(word) > 3:
            words[place] = word[:cut] + draw.choice(["", draw.choice(word)]) + word[cut + 1 :]
    return " ".join(words) if words != text.split() else f"{text}."
