"""Passages of about 450 words that are made of WikiQA's sentences, and BM25 to rank them by."""

import math
import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from keras_mpcnn.data import read_split
from keras_mpcnn.data.splits import Split
from keras_mpcnn.tasks.ranking import rows_by_group

FILLER_WORDS = 400
RIVALS = 7


@dataclass(frozen=True)
class Question:
    """Its right passage in two orders, and the wrong ones."""

    text: str
    answer_first: str
    answer_last: str
    wrong: list[str]


class Bm25:
    """With Lucene's constants. `corpus` gives the document frequencies and the mean length."""

    def __init__(self, corpus: Sequence[str]) -> None:
        counts = [*map(_word_counts, corpus)]
        self._size, self._frequencies = len(corpus), Counter(chain(*counts))
        self._mean_length = np.mean([own.total() for own in counts])

    def scores(self, query: str, texts: Sequence[str]) -> np.ndarray:
        idfs = {
            word: math.log((self._size + 1) / (self._frequencies[word] + 0.5))
            for word in _word_counts(query)
        }

        def score(counts: Counter[str]) -> float:
            damping = 1.2 * (0.25 + 0.75 * counts.total() / self._mean_length)
            return sum(idf * counts[word] / (counts[word] + damping) for word, idf in idfs.items())

        return np.array([score(_word_counts(text)) for text in texts])


def questions(split: Split, own_rivals: bool) -> list[Question]:
    """Each passage is one sentence among the sentences of unrelated articles.

    In a wrong passage that sentence is a rival: of all other articles' sentences, one of the most
    like the question. With `own_rivals`, the wrong sentences of the answer's article come first.
    """
    pairs, draw, found = read_split("wikiqa", split), random.Random(0), []
    groups, labels = rows_by_group(pairs), pairs.labels or ()
    articles = [[pairs.text_b[row] for row in rows] for rows in groups]
    words = {text: _word_counts(text).keys() for text in pairs.text_b}
    frequencies = Counter(chain(*words.values()))
    for rows, article in zip(groups, articles, strict=True):
        query, asked = pairs.text_a[rows[0]], _word_counts(pairs.text_a[rows[0]]).keys()
        others = [other for other in articles if set(other).isdisjoint(article)]
        rarities = {word: math.log(len(words) / (1 + frequencies[word])) for word in asked}
        shared = {text: sum(rarities[w] for w in words[text] & asked) for text in chain(*others)}
        rivals = [pairs.text_b[row] for row in rows if own_rivals and not labels[row]]
        rivals += sorted(shared, key=lambda text: -round(shared[text], 6))[:RIVALS]

        filler, *fillers = (_filler(others, draw) for _ in range(1 + RIVALS))
        for sentences, rival in zip(fillers, rivals, strict=False):
            sentences.insert(draw.randint(0, len(sentences)), rival)
        answer = next(pairs.text_b[row] for row in rows if labels[row])
        first, last = " ".join([answer, *filler]), " ".join([*filler[:-1], answer, filler[-1]])
        found.append(Question(query, first, last, [*map(" ".join, fillers)]))
    return found


def _filler(articles: list[list[str]], draw: random.Random) -> list[str]:
    """Sentences of which all but the last have `FILLER_WORDS`."""
    sentences: list[str] = []
    for sentence in chain(*draw.sample(articles, len(articles))):
        sentences.append(sentence)
        if sum(len(own.split()) for own in sentences[:-1]) >= FILLER_WORDS:
            break
    return sentences


def _word_counts(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", text.lower()))
