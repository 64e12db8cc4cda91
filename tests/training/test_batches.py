import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_mpcnn import read_pairs
from keras_mpcnn.presets import configure
from keras_mpcnn.tasks import detect_task
from keras_mpcnn.text.examples import Examples
from keras_mpcnn.training.batches import Batches
from keras_mpcnn.training.loss import loss_inputs, pair_loss
from tests.support import graded_pairs, ranked_pairs


def batches_of(rows, tokenizer, **options):
    pairs = read_pairs(rows)
    task = detect_task(pairs, configure("default", {}).data)
    return Batches(
        Examples.of(pairs, task.targets(pairs), tokenizer),
        task,
        configure("default", options, task.kind),
    )


def units(batches, epoch, replicas=1):
    return [[unit for share in step for unit in share] for step in batches.plan(epoch, replicas)]


def rows(batches, epoch, replicas=1):
    return [
        [row for unit in step for row in unit.rows_b] for step in units(batches, epoch, replicas)
    ]


@settings(max_examples=20)
@given(st.integers(30, 200), st.integers(1, 40), st.integers(1, 4))
def test_an_epoch_has_each_row_once_on_any_number_of_devices(tokenizer, count, size, replicas):
    batches = batches_of(graded_pairs(count), tokenizer, batch_size=size)
    steps = rows(batches, 0, replicas)
    assert len(steps) == batches.steps
    assert sorted(row for step in steps for row in step) == list(range(count))
    assert steps == rows(batches, 0) != rows(batches, 1)


def test_one_long_text_widens_one_batch(tokenizer):
    batches = batches_of([("dog " * 500, "cat", 1.5), *graded_pairs(300)], tokenizer, batch_size=16)
    steps = batches.dataset(0, 1, [0]).take(batches.steps)
    widths = sorted(ids[0].shape[1] for ids, _, _ in steps)
    assert widths[-1] == tokenizer.max_tokens
    assert widths[-2] <= 9
    assert widths[len(widths) // 2] < 9


def test_a_large_group_keeps_its_relevant_row_and_gets_foreign_negatives(tokenizer):
    data = ranked_pairs(12)
    batches = batches_of(data, tokenizer, group_size=4, random_negatives=3)
    everything = [unit for step in units(batches, 0) for unit in step]
    assert sorted(unit.rows_a[0] // 6 for unit in everything) == list(range(12))
    assert sum(len(unit.rows_a) for unit in everything) > 12 * 6
    for unit in everything:
        assert len(set(unit.rows_a // 6)) == 1
        assert [data[row][2] for row in unit.rows_b[:4]] == [1, 0, 0, 0]
        assert all(unit.rows_b[4:] // 6 != unit.rows_a[0] // 6)
    for _, wanted, _ in batches.dataset(0, 1, [0]).take(batches.steps):
        assert set(np.bincount(wanted[:, 2].numpy().astype(int), wanted[:, 1])) == {1}


@settings(max_examples=20)
@given(
    st.lists(st.tuples(st.integers(0, 2), st.booleans(), st.floats(-5, 5)), min_size=1, max_size=9)
)
def test_the_loss_is_cross_entropy_plus_a_softmax_over_each_group(table):
    groups, relevant, odds = map(np.array, zip(*table, strict=True))
    chances = 1 / (1 + np.exp(np.where(relevant, -odds, odds)))
    listwise = [
        -np.log(np.exp(odds[own & relevant]) / np.exp(odds[own]).sum()).mean()
        if any(own & relevant)
        else 0
        for own in (groups == group for group in set(groups))
    ]
    wanted = loss_inputs(np.eye(2)[relevant.astype(int)], groups, len(table) / len(listwise))
    logits = np.column_stack([np.ones_like(odds), 1 + odds]).astype("float32")
    expected = -np.log(chances).mean() + np.mean(listwise)
    assert np.mean(pair_loss(wanted, logits)) == pytest.approx(expected, abs=1e-4)


def test_the_squared_error_is_that_of_the_expected_grade():
    wanted = loss_inputs(np.array([[0, 0.25, 0.75]]), np.array([0]), 0)
    logits = np.log([[0.5, 0.25, 0.25]]).astype("float32")
    added = pair_loss(wanted, logits, squared_error=2) - pair_loss(wanted, logits)
    assert float(added[0]) == pytest.approx(2 * (1.75 - 0.75) ** 2, abs=1e-5)
