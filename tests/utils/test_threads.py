import threading
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from keras_mpcnn._utils import threads as threads_module
from keras_mpcnn._utils.batching import in_batches
from keras_mpcnn._utils.threads import cpu_quota, in_threads, using_threads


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


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/jobs/a", {"jobs/cpu.max": "20000 100000", "jobs/a/cpu.max": "400000 100000"}, 1),
        ("0::/jobs/a", {"jobs/b/cpu.max": "100000 100000"}, None),
        (
            "2:cpu,cpuacct:/docker/a",
            {"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"},
            3,
        ),
        ("1:cpu:/a", {"cpu/a/cpu.cfs_quota_us": "100000", "cpu/a/cpu.cfs_period_us": "50000"}, 2),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
    ],
)
def test_the_quota_of_a_container(tmp_path, groups, files, cores):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert cpu_quota(tmp_path) == cores


def test_numpy_keeps_to_the_threads_and_gets_its_own_back(monkeypatch):
    monkeypatch.setattr(threads_module, "_MACHINE_CORES", 64)
    if not (pools := threads_module._blas_pools()):
        pytest.skip("the threads of this NumPy's BLAS can't be set")
    with threadpool_limits(2):
        with using_threads(1):
            assert {pool.num_threads for pool in pools} == {1}
        assert {pool.num_threads for pool in pools} == {2}
