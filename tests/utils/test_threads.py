import threading
import time

import numpy as np
import pytest

from keras_mpcnn._utils.threads import in_threads
from keras_mpcnn.runtime.batching import in_batches


def test_items_run_side_by_side_and_come_back_in_order():
    both = threading.Barrier(2, timeout=10)

    def work(item):
        both.wait()
        time.sleep(0.01 * (item % 2 == 0))
        return item

    assert [*in_threads(work, range(10), 2)] == [*range(10)]


def test_a_failure_is_raised_and_the_rest_is_not_started():
    started = []

    def work(item):
        started.append(item)
        return 1 / item

    with pytest.raises(ZeroDivisionError):
        [*in_threads(work, range(1000), 2)]
    assert len(started) < 10


@pytest.mark.parametrize("threads", [1, 3])
def test_batches_in_threads_put_each_result_in_its_row(threads):
    lengths = np.random.default_rng(0).integers(1, 90, 500)
    results = in_batches(lambda rows: rows[:, None], lengths, 2000, 1, threads)
    assert results.ravel().tolist() == [*range(500)]
