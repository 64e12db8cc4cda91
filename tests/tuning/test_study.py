import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from keras_mpcnn.presets import configure
from keras_mpcnn.tuning import studies
from keras_mpcnn.tuning.space import read_study
from keras_mpcnn.tuning.study_report import paired, summarize
from tests.support import SMALL, graded_pairs, settings, write_csv

pytestmark = pytest.mark.slow

STUDIES = Path(__file__).parents[2] / "tuning/studies"
VARIANTS = {
    "pooling": ["mpcnn", "max", "max/min", "all"],
    "widths": ["mpcnn", "single", "single + infinite"],
    "per-dimension": ["mpcnn", "holistic only"],
    "comparisons": ["mpcnn", "omit vertical", "omit horizontal", "vertical holistic"],
    "units": ["mpcnn", "cosine", "Euclidean", "absolute difference"],
    "lite": ["mpcnn", "lite", "smcnn-comp"],
    "wide": ["lite", "wide"],
    "attention": ["lite", "basic", "idf"],
    "seeds": ["mpcnn"],
    "widest-filter": ["lite, wide", *(f"widths up to {width}" for width in range(1, 7))],
    "accurate-filters": ["accurate", "no filters"],
}
OWN_STUDY = """
data = "pairs.csv"
preset = "smcnn"
trials = 3

[variants.plain]

[variants."<b>$wide$ | 宽</b>"]
wide = true
"""


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One folder for all studies, which then train each baseline once."""
    return tmp_path_factory.mktemp("studies")


@pytest.mark.parametrize("name", VARIANTS)
def test_the_variants_of_a_shipped_study_are_different_models(name):
    study = read_study(STUDIES / f"{name}.toml", {}, {})
    assert [variant.name for variant in study.variants] == VARIANTS[name]
    configs = {repr(configure(v.preset, study.options_of(v, {}))) for v in study.variants}
    assert len(configs) == len(VARIANTS[name]) - (name == "widest-filter")  # 3 is its baseline


# The other studies' models are built in tests/layers/test_published_models.py.
@pytest.mark.parametrize("name", ["lite", "attention", "per-dimension"])
@pytest.mark.long
def test_the_thesis_studies_run(mpcnn, vectors, shared, name):
    data = write_csv(shared / "pairs.csv", graded_pairs(40))
    where = ["--out", shared / "out", "--data", data, "--vectors", vectors]
    small = ["--trials", 1, "--epochs", 1, *settings(SMALL)]
    results = mpcnn("study", STUDIES / f"{name}.toml", *where, *small, "--json").json
    assert [variant["name"] for variant in results["variants"]] == VARIANTS[name]
    errors = {variant["metrics"]["mse"]["values"][0] for variant in results["variants"]}
    assert len(errors) == len(VARIANTS[name])


def test_a_users_study_is_paired_resumes_and_reports(mpcnn, vectors, tmp_path, monkeypatch):
    write_csv(tmp_path / "pairs.csv", graded_pairs(100))
    (tmp_path / "own.toml").write_text(OWN_STUDY, encoding="utf-8")
    test, out = write_csv(tmp_path / "test.csv", graded_pairs(30, 1)), tmp_path / "out"
    command = [
        "study",
        tmp_path / "own.toml",
        "--out",
        out,
        "--test",
        test,
        "--vectors",
        vectors,
        "--epochs",
        2,
        *settings(SMALL),
    ]
    recipes, try_training = [], studies.try_training

    def interrupted_once(prepared, callbacks):
        recipes.append(prepared.config.training)
        if len(recipes) == 4:
            raise KeyboardInterrupt
        return try_training(prepared, callbacks)

    monkeypatch.setattr(studies, "try_training", interrupted_once)
    first = mpcnn(*command)
    assert first.code == 130
    assert first.err.index("Estimated time") < first.err.index("Trial 1, plain")
    resumed = mpcnn(*command, "--json")
    assert "3 of 6 runs to do" in resumed.err
    del recipes[3]
    assert recipes[::2] == recipes[1::2]
    assert len({(recipe.seed, recipe.learning_rate, recipe.l2) for recipe in recipes}) == 3

    plain, wide = (variant["metrics"]["pearson"] for variant in resumed.json["variants"])
    assert wide["delta"] == pytest.approx(np.median(np.subtract(wide["values"], plain["values"])))
    assert json.loads((out / "study.json").read_bytes())["variants"] == resumed.json["variants"]
    assert "&lt;b&gt;$wide$ | 宽" in (out / "study.html").read_text(encoding="utf-8")
    assert r"\<b\>\$wide\$ \| 宽" in (out / "study.md").read_text(encoding="utf-8")


def test_the_statistics_leave_out_diverged_runs():
    summary = paired([0.8, None, 0.7, 0.9, 0.6], [0.7, 0.5, None, 0.6, 0.6])
    interval = stats.ttest_1samp([0.8, 0.7, 0.9, 0.6], 0).confidence_interval(0.95)
    assert summary["interval"] == pytest.approx(interval)
    assert summary["delta"] == pytest.approx(0.1)


def test_the_interval_of_a_correlation_does_not_pass_1():
    runs = [{"dev": {"pearson": r, "mse": r}, "parameters": 1} for r in (0.8, 0.95)]
    (variant,) = summarize({"only": runs}, "dev")
    assert variant["dev"]["pearson"]["interval"][1] == 1
    assert variant["dev"]["mse"]["interval"] == [0, pytest.approx(1.828, abs=1e-3)]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("wide = true", "wdie = true", "Did you mean wide"),
        ("wide = true", 'infinite_width = "per_dimension"\nvertical = ["cosine"]', "filters=16"),
        ("trials = 3", "trails = 3", "no setting 'trails'"),
        ("trials = 3", 'trials = "many"', "trials can't be"),
        ('"smcnn"', '"smcn"', "no preset"),
    ],
)
def test_a_mistake_is_caught_before_any_training(mpcnn, vectors, tmp_path, right, wrong, message):
    write_csv(tmp_path / "pairs.csv", graded_pairs(40))
    (tmp_path / "own.toml").write_text(OWN_STUDY.replace(right, wrong), encoding="utf-8")
    result = mpcnn("study", tmp_path / "own.toml", "--out", tmp_path / "out", "--vectors", vectors)
    assert (result.code, message in result.err) == (2, True)
    assert not list(tmp_path.glob("out/*"))
