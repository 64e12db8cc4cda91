import json
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import keras_tuner
import numpy as np
import pytest

from keras_mpcnn import HyperModel, InputError, Matcher, tune
from keras_mpcnn._utils import atomic
from keras_mpcnn.config import Config
from keras_mpcnn.tuning import trial, tuner
from keras_mpcnn.tuning.search import winner_of
from keras_mpcnn.tuning.space import DEFAULT_SPACE, read_space
from tests.support import SMALL, graded_pairs, settings, stopped, write_csv

SPACES = Path(__file__).parents[2] / "tuning/spaces"
TRAIN, DEV, TEST = graded_pairs(100), graded_pairs(30, 1), graded_pairs(30, 2)
TINY = SMALL | {"epochs": 2}


@pytest.fixture
def space(tmp_path):
    path = tmp_path / "space.toml"
    path.write_text(
        "learning_rate = { min = 1e-3, max = 1e-1, log = true }\nwidths = [[1], [1, 2]]"
    )
    return path


@pytest.fixture
def command(vectors, space, tmp_path):
    data = [write_csv(tmp_path / f"{i}.csv", rows) for i, rows in enumerate((TRAIN, DEV, TEST))]
    splits = [data[0], "--dev", data[1], "--test", data[2]]
    return [
        "tune",
        *splits,
        "--preset",
        "smcnn",
        "--vectors",
        vectors,
        "--space",
        space,
        *settings(TINY),
    ]


@pytest.mark.slow
@pytest.mark.processes
def test_a_killed_search_resumes_and_another_is_refused(mpcnn, command, tmp_path, monkeypatch):
    out = tmp_path / "search"
    command += ["--out", out, "--trials", 4]
    assert stopped(command, "Trial 3:", signal.SIGKILL)[1] == -signal.SIGKILL
    refused = mpcnn(*command, "--set", "dropout=0.1")
    assert (refused.code, "a different search, which differs in: dropout" in refused.err) == (
        2,
        True,
    )

    looks, finished = [], trial.finish
    monkeypatch.setattr(
        trial, "finish", lambda *run, **notes: looks.append(run) or finished(*run, **notes)
    )
    result = mpcnn(*command, "--json")
    assert result.code == 0, result.err
    assert "Trial 1:" not in result.err
    assert "Trial 2:" not in result.err
    assert len(looks) == 1
    trials = result.json["trials"]
    assert [each["trial"] for each in trials] == [1, 2, 3, 4]
    assert trials[0]["options"] == {"learning_rate": 5e-4, "widths": [3]}
    assert result.json["dev"] == pytest.approx(winner_of(trials)["dev"], abs=1e-5)
    assert Matcher.load(out / "best").evaluate(TEST)["metrics"] == pytest.approx(
        result.json["test"], abs=1e-4
    )
    assert (out / "search.png").read_bytes().startswith(b"\x89PNG")
    assert sum(path.stat().st_size for path in (out / "trials").rglob("*.*")) < 50_000


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("writes", range(14))
def test_a_search_resumes_whichever_of_its_writes_was_the_last(
    writes, space, tmp_path, monkeypatch
):
    def new_tuner():
        return tuner.Tuner(
            SimpleNamespace(config=Config()), read_space(space), "random", 4, tmp_path
        )

    def write(*arguments):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        write_whole(*arguments)

    allowed, write_whole = iter(range(writes)), atomic.write
    monkeypatch.setattr(tuner.Tuner, "run_trial", lambda *_: {tuner.OBJECTIVE.name: 1.0})
    with monkeypatch.context() as stopping, pytest.raises(KeyboardInterrupt):
        stopping.setattr(atomic, "write", write)
        new_tuner().run()
    resumed = new_tuner()
    resumed.run()
    assert len(resumed.finished_trials()) == 3


@pytest.mark.slow
def test_a_diverged_trial_is_recorded(mpcnn, command, space, tmp_path):
    space.write_text("learning_rate = [1e30]")
    table = mpcnn(*command, "--out", tmp_path / "search", "--trials", 2).out.splitlines()
    assert "untuned, winner" in table[2]
    assert "diverged" in table[3]


@pytest.mark.slow
@pytest.mark.parametrize(("algorithm", "trials"), [("hyperband", 3), ("bayesian", 4)])
def test_other_algorithms(vectors, space, tmp_path, algorithm, trials, monkeypatch):
    monkeypatch.setattr(Matcher, "save", lambda *_: None)  # slow, and tested above
    options = {"preset": "smcnn", "vectors": vectors, **TINY}
    winner = tune(
        TRAIN, tmp_path / "search", DEV, trials=trials, space=space, algorithm=algorithm, **options
    )
    tried = [each["options"] for each in winner.metrics["trials"]]
    assert len({options["learning_rate"] for options in tried}) == trials
    assert ("epochs" in tried[-1]) == (algorithm == "hyperband")


def in_a_team(name, command, folder):
    oracle = ["env", "KERASTUNER_ORACLE_IP=127.0.0.1", "KERASTUNER_ORACLE_PORT=23458"]
    member = [sys.executable, Path(__file__).with_name("team_member.py")]
    return [*oracle, f"KERASTUNER_TUNER_ID={name}", *member, *command, "--out", folder / name]


@pytest.mark.slow
@pytest.mark.processes
def test_workers_start_before_the_first_trial_ends_and_a_dead_ones_trial_is_run(
    command, tmp_path, loopback_only
):
    names = ["chief", "steady", "dying"]
    result = loopback_only([in_a_team(name, [*command, "--trials", 5], tmp_path) for name in names])
    assert result.returncode == 0, result.stderr
    assert [result.stderr.count(f"Trial {number}: dev") for number in range(1, 6)] == [1] * 5
    assert "The worker dying has gone silent" in result.stderr
    assert "The worker steady" not in result.stderr
    assert [(tmp_path / name / "best").exists() for name in names] == [True, False, False]
    metrics = json.loads((tmp_path / "chief/best/metrics.json").read_text())
    assert len(metrics["trials"]) == 5
    assert metrics["dev"] == pytest.approx(winner_of(metrics["trials"])["dev"], abs=1e-4)


def test_a_chief_with_no_workers_left_runs_every_trial(monkeypatch):
    monkeypatch.setattr(tuner, "SILENCE_SECONDS", -1)
    hp = keras_tuner.HyperParameters()
    hp.Float("x", 0, 1)
    oracle = keras_tuner.oracles.RandomSearchOracle("loss", max_trials=3, hyperparameters=hp)
    oracle.verbose, oracle.save, oracle._save_trial = 0, lambda: None, lambda _: None
    abandoned, ran = oracle.create_trial("dead"), []
    for own in tuner.Chief(oracle).unattended_trials("chief"):
        ran.append(own)
        oracle.update_trial(own.trial_id, {"loss": 1.0})
        own.status = "COMPLETED"
        oracle.end_trial(own)
    assert (ran[0], len(ran), len(oracle.end_order)) == (abandoned, 3, 3)


def test_a_missing_variable_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("KERASTUNER_ORACLE_IP", "127.0.0.1")
    with pytest.raises(InputError, match="KERASTUNER_ORACLE_PORT is not"):
        tune(TRAIN, tmp_path / "search")


@pytest.mark.slow
def test_the_hypermodel_serves_any_tuner(vectors, space, tmp_path):
    hypermodel = HyperModel(TRAIN, DEV, space=space, preset="smcnn", vectors=vectors, **TINY)
    tuner = keras_tuner.GridSearch(
        hypermodel, hypermodel.objective, max_trials=2, directory=str(tmp_path)
    )
    tuner.search(verbose=0)
    matcher = hypermodel.matcher(tuner.get_best_hyperparameters()[0])
    dev = matcher.metrics["dev"]
    assert tuner.oracle.get_best_trials()[0].score == pytest.approx(
        dev["pearson"] + dev["spearman"]
    )
    for kept, again in zip(
        tuner.get_best_models()[0].get_weights(), matcher.model.get_weights(), strict=True
    ):
        np.testing.assert_array_equal(kept, again)


def test_the_sum_ranks_and_among_the_best_the_first_metric_decides():
    results = [(0.9, 0.7), (0.8, 0.85), (0.81, 0.8395)]
    trials = [{"diverged": False, "score": a + b, "dev": {"map": a, "mrr": b}} for a, b in results]
    assert winner_of([{"diverged": True}, *trials]) is trials[2]


def test_the_shipped_spaces():
    assert read_space(SPACES / "default.toml") == read_space(DEFAULT_SPACE)
    assert len(read_space(SPACES / "thesis.toml")) == 11


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("dropuot = [0.1]", "Did you mean dropout"),
        ("dropout = [0.1, 2]", "can't be 2"),
        ("dropout = 0.1", "neither a list"),
        ("l2 = { min = 0, max = 1, log = true }", "above 0"),
        ("vocab_size = [10, 20]", "prepared once"),
        ("dropout = [", "TOML"),
        ("", "names no option"),
    ],
)
def test_a_bad_space(space, line, message):
    space.write_text(line)
    with pytest.raises(InputError, match=rf"(?s)space\.toml.*{message}"):
        read_space(space)
