"""Finding the right one of 8 long passages, beside BM25, and what a text's length costs."""

import logging
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.experiments import kept, kept_model, parser
from benchmarks.passage_sets import Bm25, Question, questions
from benchmarks.processes import measure
from keras_mpcnn import Matcher, Pairs
from keras_mpcnn._utils.formatting import markdown_table

PRESETS = ("default", "accurate", "reranker")
_TRAINING_RIVALS = 3
_LENGTHS = (1_000, 10_000, 100_000, 1_000_000)  # characters

Score = Callable[[str, Sequence[str]], np.ndarray]


@cache
def test_sets() -> list[list[Question]]:
    """Rivals from other articles, and from the answer's own. The filler is the same in both."""
    return [questions("test", own_rivals) for own_rivals in (False, True)]


def firsts(score: Score, count: int | None) -> dict[str, list[float]]:
    """For each set, how often the right passage wins: with the answer first, and last."""
    hits = []
    for others, own in [*zip(*test_sets(), strict=True)][:count]:
        passages = [others.answer_first, others.answer_last, *others.wrong, *own.wrong]
        scores = score(others.text, passages)
        hits.append(
            [right > wrong.max() for wrong in np.split(scores[2:], 2) for right in scores[:2]]
        )
    return {"hits": np.mean(hits, axis=0).tolist()}


def scorer_of(matcher: Matcher) -> Score:
    return lambda query, passages: matcher.predict([(query, passage) for passage in passages])


def as_pairs(some: Sequence[Question]) -> Pairs:
    """With a label for each whole passage."""
    rows = [
        (own.text, passage, int(not place))
        for number, own in enumerate(some)
        for place, passage in enumerate(
            [(own.answer_first, own.answer_last)[number % 2], *own.wrong[:_TRAINING_RIVALS]]
        )
    ]
    text_a, text_b, labels = zip(*rows, strict=True)
    return Pairs(text_a, text_b, labels, groups=text_a)


def on_sentences(out: Path, preset: str) -> Matcher:
    return kept_model(out / preset, lambda: Matcher(preset).fit("wikiqa"))


def accuracy(out: Path, preset: str) -> None:
    """The reranker gets the first 100 questions, since each has 7,000 words of passages."""
    count = 100 if preset == "reranker" else None
    bm25 = Bm25([text for own in test_sets()[0] for text in (own.answer_first, *own.wrong)])
    contenders = {"BM25": lambda: bm25.scores, preset: lambda: scorer_of(on_sentences(out, preset))}
    if preset == "default":
        splits = (as_pairs(questions(split, True)) for split in ("train", "dev"))
        contenders["trained on passages"] = lambda: scorer_of(Matcher().fit(*splits))
    rows = [["", "other articles: first", "last", "the same article: first", "last"]]
    for name, make in contenders.items():
        result = kept(out / f"{name}-{count}.json", partial(lambda m: firsts(m(), count), make))
        rows.append([name, *(f"{share:.3f}" for share in result["hits"])])
    print(markdown_table(rows))


def cost(out: Path) -> None:
    """The fast model on one pair, as its second text grows."""
    matcher, text = (
        on_sentences(out, "default"),
        " ".join(own.answer_last for own in test_sets()[0]),
    )
    rows, query = [["characters", "ms", "the command's peak MB"]], test_sets()[0][0].text
    matcher.predict([(query, text[:1000])])
    for length in _LENGTHS:
        pair = query, (text * 2)[:length]
        started = time.perf_counter()
        matcher.predict([pair])
        seconds = time.perf_counter() - started
        (path := out / "long.tsv").write_text("text_a\ttext_b\n" + "\t".join(pair), "utf-8")
        peak = measure("predict", out / "default", "--input", path)[1]
        rows.append([f"{length:,}", f"{1000 * seconds:,.0f}", peak])
    print(markdown_table(rows))


if __name__ == "__main__":
    arguments = parser(__doc__, [*PRESETS, "cost"], "passages").parse_args()
    logging.getLogger("keras_mpcnn").setLevel(logging.ERROR)
    for part in arguments.only or [*PRESETS, "cost"]:
        cost(arguments.out) if part == "cost" else accuracy(arguments.out, part)
