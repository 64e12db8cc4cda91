"""Choosing the task, and the labelled pairs to train, validate and test on."""

from dataclasses import replace

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Pairs, Splits, hold_out
from keras_mpcnn.data.benchmarks import BENCHMARKS
from keras_mpcnn.data.splits import hold_out_by_text
from keras_mpcnn.errors import argument
from keras_mpcnn.prepare import checks
from keras_mpcnn.prepare.clusters import announce_matches, splits_of_matches
from keras_mpcnn.prepare.leaks import is_learned, without_learned_pairs, without_shared_pairs
from keras_mpcnn.prepare.origins import Origin
from keras_mpcnn.prepare.routing import Routing, routing_splits
from keras_mpcnn.tasks import Task

MAX_HELD_OUT = 10_000


def task_and_splits(origin: Origin, routing: Routing | None) -> tuple[Task, Splits]:
    """Detect the task. Pairs with no labels, and texts of one cluster, are taken to match."""
    sources, options = origin.sources, origin.data_options
    if isinstance(sources.train, Pairs) and sources.train.labels is not None:
        splits = Splits(sources.train, sources.dev, sources.test)
    else:
        options = replace(options, task=options.task or "classification")
        announce_matches(sources.train)
        if routing:
            splits = routing_splits(routing, sources.test, embedder=None)
        else:
            share = min(options.dev_share, MAX_HELD_OUT / 3 / len(sources.train))
            dev, test = sources.dev or sources.dev_texts, sources.test or sources.test_texts
            splits = splits_of_matches(sources.train, dev, test, share, sources.init)
    if _is_strict(origin):
        splits = without_shared_pairs(splits)
    checks.warn_of_repeated_pairs(splits)
    task = origin.task(splits.train, options)
    log.info(f"The task is {task.describe()}.")
    checks.warn_of_unlearnable_labels(splits.train, task)
    checks.announce_symmetry(splits.train, task, origin.config(task))
    return task, splits


def with_dev(origin: Origin, task: Task, splits: Splits) -> Splits:
    """Hold out a dev set if there is none, and check that dev and test can be measured."""
    train, dev, test = task.grouped(splits.train), splits.dev, splits.test
    init, is_strict = origin.sources.init, _is_strict(origin)
    if dev is None:
        # Neither split goes by the seed, so runs with different seeds are measured alike.
        share = min(origin.data_options.dev_share, MAX_HELD_OUT / len(train))
        if is_strict:
            train, dev = hold_out_by_text(
                train, share, is_learned(init, train.text_a, train.text_b)
            )
        else:
            train, dev = hold_out(train, share, seed=0)
        dev = replace(dev, source=f"the part of {train.source} held out as dev")
        log.info(
            f"Holding out {len(dev):,} pairs as dev. To choose them yourself, pass "
            f"{argument('dev')}."
        )
    if is_strict:
        dev, test = without_learned_pairs(dev, init), test and without_learned_pairs(test, init)
    for pairs in filter(None, (dev, test)):
        task.check_measurable(pairs)
    checks.warn_of_one_class_dev(train, dev, task)
    return Splits(train, dev, test)


def _is_strict(origin: Origin) -> bool:
    """A named benchmark keeps its published splits, so that its figures compare with others'."""
    given = filter(None, (origin.sources.train, origin.sources.dev, origin.sources.test))
    is_benchmark = all(data.source.rpartition(" ")[0] in BENCHMARKS for data in given)
    return origin.data_options.strict_splits and not is_benchmark
