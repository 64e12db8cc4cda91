"""The named benchmarks, each read the way that its published results were measured."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data.benchmark_files import benchmark_file, local_copy
from keras_mpcnn.data.formats import open_table
from keras_mpcnn.data.formats.castor import read_lines
from keras_mpcnn.data.options import ROLES, ReadOptions
from keras_mpcnn.data.pairs import Label, Pairs
from keras_mpcnn.data.rows import to_pairs
from keras_mpcnn.data.splits import hold_out
from keras_mpcnn.data.table import Row, Source, Table, counted

Reader = Callable[[ReadOptions], Pairs]


def _sick(split: str, options: ReadOptions) -> Pairs:
    part = {"train": "train", "dev": "trial", "test": "test_annotated"}[split]
    options = options.with_defaults("sentence_A", "sentence_B", "relatedness_score")
    return _tabbed(f"sick {split}", f"sick/SICK_{part}.txt", options)


def _msrvid(split: str, options: ReadOptions) -> Pairs:
    folder = "test-gold" if split == "test" else "train"
    texts = read_lines(benchmark_file(f"msrvid/{folder}/STS.input.MSRvid.txt"))
    scores = read_lines(benchmark_file(f"msrvid/{folder}/STS.gs.MSRvid.txt"))
    source = Source("msrvid test" if split == "test" else "msrvid train and dev")
    if len(texts) != len(scores):
        raise source.error("its texts and its scores differ in number.\nGet whole copies.")
    lines = map("\t".join, zip(texts, scores, strict=True))
    pairs = to_pairs(Table(source, ROLES[:3], _split_at_tabs(lines)), options)
    if split != "test":
        pairs = hold_out(pairs, share=0.2, seed=0)[split == "dev"]
        log.info(f"msrvid {split}: {len(pairs):,} of those rows (dev is a fixed 20%)")
    return replace(pairs, source=f"msrvid {split}")


def _stsb(split: str, options: ReadOptions) -> Pairs:
    header = ["genre", "source", "year", "id", "score", "sentence1", "sentence2"]
    options = options.with_defaults("sentence1", "sentence2", "score")
    return _tabbed(f"stsb {split}", f"stsb/sts-{split}.csv", options, header)


def _trecqa(split: str, options: ReadOptions) -> Pairs:
    name = f"trecqa {split}"
    if folder := local_copy("trecqa/train-all" if split == "train" else f"trecqa/clean-{split}"):
        return _detected(name, folder, options)
    rows = _trecqa_rows(read_lines(benchmark_file(f"trecqa/{split.upper()}.xml")))
    pairs = to_pairs(Table(Source(name), ROLES, rows), options)
    if split != "train":
        return _questions_with({0.0, 1.0}, pairs, "that lack a right or a wrong answer")
    log.warning(
        "trecqa train: this is the small TRAIN set. Published results use TRAIN-ALL, which is "
        "read from $MPCNN_DATA/trecqa/train-all if you have it."
    )
    return pairs


def _wikiqa(split: str, options: ReadOptions) -> Pairs:
    options = options.with_defaults("Question", "Sentence", "Label", "QuestionID")
    pairs = _tabbed(f"wikiqa {split}", f"wikiqa/WikiQA-{split}.tsv", options)
    return _questions_with({1.0}, pairs, "with no relevant answer")


def _msrp(split: str, options: ReadOptions) -> Pairs:
    options = options.with_defaults("#1 String", "#2 String", "Quality")
    return _tabbed(f"msrp {split}", f"msrp/msr_paraphrase_{split}.txt", options)


def _snli(split: str, options: ReadOptions) -> Pairs:
    file = f"snli/snli_1.0_{split}.jsonl"
    path = local_copy(file)
    if not path and split == "train" and (path := local_copy("snli/snli_1.0_train_slice.jsonl")):
        log.warning(f"snli train: {path} is only a slice of the 550,152 training pairs.")
    options = options.with_defaults("sentence1", "sentence2", "gold_label")
    return _detected(f"snli {split}", path or benchmark_file(file), options)


def _readers(read: Callable[[str, ReadOptions], Pairs], *splits: str) -> dict[str, Reader]:
    return {split: partial(read, split) for split in splits or ("train", "dev", "test")}


BENCHMARKS = {
    "sick": _readers(_sick),
    "msrvid": _readers(_msrvid),
    "stsb": _readers(_stsb),
    "trecqa": _readers(_trecqa),
    "wikiqa": _readers(_wikiqa),
    "msrp": _readers(_msrp, "train", "test"),
    "snli": _readers(_snli),
}


def _detected(name: str, path: Path, options: ReadOptions) -> Pairs:
    with open_table(path, options) as table:
        return replace(to_pairs(table, options), source=name)


def _tabbed(name: str, file: str, options: ReadOptions, header: list[str] | None = None) -> Pairs:
    """None of these files quotes its texts, so there is nothing to detect."""
    rows = _split_at_tabs(read_lines(benchmark_file(file)))
    table = Table(Source(name, options.skip_bad_rows), header or next(rows)[1], rows)
    return to_pairs(table, options)


def _split_at_tabs(lines: Iterable[str]) -> Iterator[Row]:
    return enumerate((line.split("\t") for line in lines), 1)


def _trecqa_rows(lines: list[str]) -> Iterator[Row]:
    """The files only look like XML. The line after a tag holds a text's words, between tabs."""
    group = question = ""
    for number, (tag, line) in enumerate(pairwise(lines), 2):
        text = " ".join(line.lower().split())
        if block := re.match(r"<QApairs id='(.*)'>", tag):
            group = block[1]
        elif tag == "<question>":
            question = text
        elif tag in ("<positive>", "<negative>"):
            yield number, [question, text, int(tag == "<positive>"), group]


def _questions_with(labels: set[Label], pairs: Pairs, others: str) -> Pairs:
    if pairs.groups is None or pairs.labels is None:
        return pairs
    found = defaultdict(set)
    for group, label in zip(pairs.groups, pairs.labels, strict=True):
        found[group].add(label)
    wanted = {group for group in found if labels <= found[group]}
    kept = pairs.take(row for row, group in enumerate(pairs.groups) if group in wanted)
    log.info(
        f"{pairs.source}: left out {counted(len(found) - len(wanted), 'question')} {others}, "
        f"which leaves {len(wanted):,} with {counted(len(kept), 'row')}"
    )
    return kept
