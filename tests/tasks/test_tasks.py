from dataclasses import replace

import numpy as np
import pytest

from keras_mpcnn import InputError, Pairs, read_pairs
from keras_mpcnn.config import DataConfig
from keras_mpcnn.tasks import Binary, detect_task, task_from_json
from keras_mpcnn.tasks.fitting import baseline_probabilities, fit_baseline
from tests.support import ROOT

FAULTS = ROOT / "tests/data/samples/faults"


def labelled(labels, groups=None, text_a=None):
    texts = [f"text {row}" for row in range(len(labels))]
    return Pairs(text_a or texts, texts, labels, groups)


def detect(pairs, **options):
    return detect_task(pairs, DataConfig(**options))


@pytest.mark.parametrize(
    ("pairs", "kind"),
    [
        (labelled([1, 2, 3, 4]), "similarity"),
        (labelled([0, 1, 2, 2]), "multiclass"),
        (labelled(list("wxyz")), "multiclass"),
        (labelled([0, 1, 0, 1]), "binary"),
        (labelled([0, 1, 0, 1], groups=list("ppqq")), "ranking"),
        (labelled([0, 1, 0, 1], text_a=list("qqqq")), "ranking"),
    ],
)
def test_detection(pairs, kind):
    task = detect(pairs)
    assert task.kind == kind
    assert task_from_json(task.to_json()) == task


@pytest.mark.parametrize(
    ("grades", "anchors"),
    [
        ([1, 2.5, 3.7, 5], (1, 2, 3, 4, 5)),
        ([0.2, 1, 2, 4.6], (0, 1, 2, 3, 4, 5)),
        ([0, 0.3, 0.55, 1], (0, 0.2, 0.4, 0.6, 0.8, 1)),
        ([-100, 7, 31, 100], (-100, -60, -20, 20, 60, 100)),
    ],
)
def test_a_target_has_its_grade_as_its_expectation(grades, anchors):
    task = detect(labelled(grades))
    targets = task.targets(labelled(grades))
    assert task.labels == anchors
    assert (np.count_nonzero(targets, axis=1) <= 2).all()
    np.testing.assert_allclose(targets.sum(axis=1), 1, atol=1e-6)
    np.testing.assert_allclose(task.scores(targets), grades, atol=1e-4)


@pytest.mark.parametrize(
    ("positives", "negatives"),
    [
        (["yes", " Yes", "YES "], ["no", "No"]),
        (["TRUE", "true"], ["false", "FALSE"]),
        (["duplicate", "Duplicate"], ["not duplicate", "Not Duplicate "]),
        (["entailment"], ["not_entailment"]),
        (["relevant"], ["irrelevant"]),
        (["answer"], ["non-answer"]),
        (["same"], ["different"]),
        (["Y"], ["N"]),
        (["1"], ["-1"]),
    ],
)
@pytest.mark.parametrize("positive_is_rare", [True, False])
def test_the_positive_class(positives, negatives, positive_is_rare, capsys):
    labels = positives + negatives + (negatives if positive_is_rare else positives) * 3
    pairs = read_pairs([(f"first {i}", f"second {i}", label) for i, label in enumerate(labels)])
    assert detect(pairs).classes(pairs).tolist() == [label in positives for label in labels]
    assert "could be the positive" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "labels"), [("ticks.csv", ("✗", "✓")), ("y-and-yes.csv", ("n", "y"))]
)
def test_two_classes_as_people_mark_them(name, labels):
    assert detect(read_pairs(FAULTS / name)) == Binary(labels)


@pytest.mark.parametrize(("match", "other"), [("cat", "dog"), ("dog", "cat")])
def test_an_unclear_positive_class_is_the_one_whose_pairs_are_alike(match, other, capsys):
    ticks = read_pairs(FAULTS / "ticks.csv")
    pairs = replace(ticks, labels=[match if tick == "✓" else other for tick in ticks.labels])
    assert detect(pairs).labels == (other, match)
    assert "positive_label" in capsys.readouterr().err
    assert detect(pairs, positive_label=other.upper()).labels == (match, other)


@pytest.mark.parametrize("has_groups", [False, True])
def test_texts_that_stand_on_both_sides_are_not_ranked(has_groups):
    rows = [(f"Text {a}", f"text {b}", (a + b) % 2) for a in range(8) for b in range(a + 1, a + 6)]
    text_a, text_b, labels = zip(*rows, strict=True)
    pairs = Pairs(text_a, text_b, labels, text_a if has_groups else None)
    assert detect(pairs).kind == "binary"
    assert detect(pairs, task="ranking").kind == "ranking"


def test_a_query_may_equal_its_candidate_but_duplicates_are_never_ranked():
    queries = ["text 0"] * 4
    assert detect(labelled([1, 0, 0, 0], text_a=queries)).kind == "ranking"
    assert detect(labelled(["duplicate", *["different"] * 3], text_a=queries)).kind == "binary"
    named = replace(labelled([1, 0, 0, 0], text_a=queries), columns={"label": "is_duplicate"})
    assert detect(named).kind == "binary"


def test_another_file_may_spell_a_class_otherwise():
    task = Binary(("not duplicate", "duplicate"))
    assert task.classes(labelled(["Duplicate.", "NOT_DUPLICATE"])).tolist() == [1, 0]
    with pytest.raises(InputError, match="'maybe' is not one of the model's"):
        task.classes(labelled(["maybe"]))


def test_zero_and_one_stand_for_no_and_yes():
    assert Binary(("no", "yes")).classes(labelled([1, 0])).tolist() == [1, 0]
    assert Binary((0, 1)).classes(labelled(["TRUE", "false"])).tolist() == [1, 0]


@pytest.mark.parametrize("labels", [["Yes", "no"], [1, 0], ["true", "FALSE"], ["Y", "N"]])
def test_yes_and_no_stand_for_any_two_classes_and_that_is_announced(labels, capsys):
    task = Binary(("different", "duplicate"))
    assert task.classes(labelled(labels)).tolist() == [1, 0]
    task.check_labels(labelled(labels))
    assert "as 'duplicate' and" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("pairs", "options", "message"),
    [
        (labelled([1, 1]), {}, "constant"),
        (Pairs(["a"], ["b"]), {}, "no labels"),
        (labelled([0, 1, 2]), {"task": "ranking"}, "needs two labels"),
        (labelled(["low", "high"]), {"task": "similarity"}, "needs numbers"),
        (labelled([f"id{i}" for i in range(200)]), {}, "200 different labels"),
        (labelled(["a", "b"]), {"positive_label": "c"}, "which no row has"),
    ],
)
def test_refusals(pairs, options, message):
    with pytest.raises(InputError, match=message):
        detect(pairs, **options)


def test_the_baseline_keeps_the_cosines_correlation_and_threshold():
    cosines = np.array([-0.9, 0.1, 0.3, 0.35, 0.99])
    graded, binary = labelled([1, 1.2, 4, 5, 4.9]), labelled([0, 0, 0, 1, 1])
    expectations = {"pearson": np.corrcoef(cosines, graded.labels)[0, 1], "accuracy": 1}
    for pairs in (graded, binary):
        task = detect(pairs)
        outputs = baseline_probabilities(task, cosines, fit_baseline(task, cosines, pairs))
        value = task.metrics(outputs, pairs)[task.main_metric]
        assert value == pytest.approx(expectations[task.main_metric])
