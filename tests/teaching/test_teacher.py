import tracemalloc
from itertools import islice

import numpy as np
import onnx
import pytest
from onnx import helper

from keras_mpcnn import InputError, Matcher
from keras_mpcnn.frontends.foreign_encoder import ForeignEncoder
from keras_mpcnn.frontends.front_end import Pretrained
from keras_mpcnn.frontends.word_vectors import WordVectors
from keras_mpcnn.jobs.sources import read_sources
from keras_mpcnn.prepare import Settings, prepare
from keras_mpcnn.store.weights import VECTORS
from keras_mpcnn.teaching import distillation
from keras_mpcnn.teaching.teacher import open_teacher
from tests.support import (
    SMALL,
    class_pairs,
    graded_pairs,
    ranked_pairs,
    settings,
    write_csv,
    write_teacher,
)
from tests.tiny_bert import reference_cosine, reference_logits, write_cross_encoder

TEXTS = [text for a, b, _ in graded_pairs(150, seed=5) for text in (a, b)]
QUICK = SMALL | {"learning_rate": 0.01, "teacher_pairs": 3000}


class Overlap:
    """A teacher that knows the answer, and remembers what it was asked."""

    def __init__(self):
        self.asked = []

    def __call__(self, pairs):
        self.asked += pairs
        return [10 * len({*a.split()} & {*b.split()}) / len(f"{a} {b}".split()) for a, b in pairs]


def prepared(vectors, *data, **aids):
    return prepare(read_sources(*data, **aids), Settings("default", str(vectors), QUICK))


@pytest.mark.slow
def test_a_teacher_makes_up_for_few_labels(vectors, capsys):
    few, dev = graded_pairs(24), graded_pairs(150, 1)
    alone = Matcher(vectors=vectors, epochs=1, **QUICK).fit(few, dev)
    assert "a teacher would help" in capsys.readouterr().err
    taught = Matcher(vectors=vectors, epochs=1, **QUICK)
    taught.fit(few, dev, teacher=Overlap(), unlabelled=[row[:2] for row in graded_pairs(2500, 5)])
    assert "a teacher would help" not in capsys.readouterr().err
    assert taught.metrics["dev"]["mse"] < alone.metrics["dev"]["mse"] / 2
    assert (len(taught.metrics["history"]), taught.metrics["teacher"]) == (1, "a function")


@pytest.mark.parametrize(
    "make", [graded_pairs, ranked_pairs, lambda n, seed: class_pairs(n, "xyz", seed)]
)
def test_every_task_gets_targets_that_follow_the_teacher_and_never_dev_or_test(make, vectors):
    train, dev, test = make(60, 0), make(20, 1), make(20, 2)
    teacher, unlabelled = Overlap(), [row[:2] for row in make(20, 3) + dev + test]
    distillation = prepared(
        vectors, train, dev, test, teacher=teacher, unlabelled=unlabelled
    ).distillation

    seen = {text for pair in teacher.asked for text in pair}
    assert not seen & {text for row in dev + test for text in row[:2]}
    assert set(unlabelled[:20]) <= set(teacher.asked)
    np.testing.assert_allclose(distillation.targets.sum(axis=1), 1, atol=1e-5)
    scores = Overlap()(list(zip(distillation.pairs.text_a, distillation.pairs.text_b, strict=True)))
    expected_class = distillation.targets @ np.arange(distillation.targets.shape[1])
    assert np.corrcoef(scores, expected_class)[0, 1] > 0.7


def test_a_dev_pair_is_not_taught_even_when_training_has_both_of_its_texts(vectors, capsys):
    train = graded_pairs(12)
    dev = [(train[i][0].upper(), train[i + 1][1], 1 + i % 4) for i in range(11)]
    distillation = prepared(
        vectors, train, dev, teacher=Overlap(), unlabelled=[train[1][1], "a"]
    ).distillation
    taught = set(
        map(frozenset, zip(distillation.pairs.text_a, distillation.pairs.text_b, strict=True))
    )
    assert len(taught) > 150
    assert not taught & {frozenset((a.lower(), b)) for a, b, _ in dev}
    assert "1 of its texts are also in dev or test" in capsys.readouterr().err


@pytest.mark.slow
def test_texts_alone_give_a_model_from_0_to_1(mpcnn, teacher_folder, vectors, tmp_path):
    prose = [text.replace(" ", ", ", row % 3) for row, text in enumerate(TEXTS)]
    (tmp_path / "texts.txt").write_text("\n".join(prose), encoding="utf-8")
    options = ["--vectors", vectors, "--teacher", teacher_folder, "--epochs", 2, *settings(QUICK)]
    result = mpcnn("train", tmp_path / "texts.txt", "--out", tmp_path / "model", *options, "--json")
    assert result.json["task"] == "similarity"
    assert result.json["dev"]["pearson"] > 0.7
    same, apart = Matcher.load(tmp_path / "model").predict(
        [("the red dog sings fast", "the red dog sings"), ("the red dog sings", "a man eats bread")]
    )
    assert 1 >= same > 0.5 > apart >= 0
    assert str(teacher_folder.parent) not in (tmp_path / "model/README.md").read_text()


def test_unlabelled_files_hold_texts_or_pairs(tmp_path):
    rows = graded_pairs(30)
    (tmp_path / "texts.txt").write_text("one text, with a comma\nanother\na third\n")
    write_csv(tmp_path / "texts.csv", [(i, a) for i, (a, _, _) in enumerate(rows)], ["id", "body"])
    write_csv(tmp_path / "pairs.csv", [(a, b, "?") for a, b, _ in rows])
    read = [
        read_sources(rows, teacher=Overlap(), unlabelled=tmp_path / name).unlabelled
        for name in ("texts.txt", "texts.csv", "pairs.csv")
    ]
    assert read[0].texts == ["one text, with a comma", "another", "a third"]
    assert read[1].texts == read[2].text_a == [a for a, _, _ in rows]


def test_each_distinct_text_is_embedded_once(teacher_folder, cache, monkeypatch):
    embedded, run = [], ForeignEncoder.embed
    monkeypatch.setattr(ForeignEncoder, "embed", lambda self, t: embedded.extend(t) or run(self, t))
    a, b = ["a man", "a man", "the dog eats"], ["a woman", "a man", "a man"]
    first, second = (open_teacher(teacher_folder).scores(a, b) for _ in range(2))
    np.testing.assert_allclose(first, [0.5, 1, 0], atol=1e-3)
    np.testing.assert_array_equal(first, second)
    assert sorted(embedded) == ["a man", "a woman", "the dog eats"]

    next(cache.rglob("*.sqlite")).write_text("damaged " * 100)
    with pytest.raises(InputError, match="cache can't be used"):
        open_teacher(teacher_folder).scores(a, b)


def test_words_that_the_teacher_finds_alike_move_together(tokenizer):
    draw = np.random.default_rng(0)
    vectors = draw.normal(size=(tokenizer.size, 16)).astype("float32")
    meanings = {word: draw.normal(size=24) for word in tokenizer.pieces}
    meanings["cat"] = meanings["dog"]
    blended = WordVectors.taught(
        Pretrained(tokenizer, {VECTORS: vectors}),
        lambda words: np.array([*map(meanings.get, words)]),
    ).weights[VECTORS]
    cat, dog, ending = map(tokenizer.piece_ids.get, ("cat", "dog", "##ing"))
    assert blended[cat] @ blended[dog] > vectors[cat] @ vectors[dog] + 2
    np.testing.assert_allclose(blended[ending], vectors[ending], atol=2e-3)
    np.testing.assert_allclose(*np.linalg.norm([blended, vectors], axis=2), rtol=1e-3)


@pytest.mark.slow
def test_minilm_knows_a_paraphrase():
    scores = open_teacher("minilm").scores(["A man plays guitar"] * 2, ["A guy makes music", "Tax"])
    assert scores[0] > scores[1] + 0.3


def test_mining_takes_near_texts_and_a_pool_at_a_time(monkeypatch):
    monkeypatch.setattr(distillation, "POOL", 1000)
    texts, sizes = [str(number) for number in range(1_000_000)], []

    def on_a_line(some):
        sizes.append(len(some))
        angles = np.array(some, float) / len(texts)
        return np.column_stack([np.cos(angles), np.sin(angles)])

    tracemalloc.start()
    pairs = list(islice(distillation.mined_pairs(texts, on_a_line), 8000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sizes == [1000, 1000]
    assert peak < 60e6
    assert np.median(np.abs(np.diff(np.array(pairs, int)))) < 0.01 * len(texts)


@pytest.mark.parametrize(
    ("aids", "message"),
    [
        ({"unlabelled": TEXTS}, "only to a teacher"),
        ({"teacher": 3}, "The teacher is a int"),
        ({"teacher": lambda pairs: [1.0]}, "one number for each pair"),
        ({"teacher": lambda pairs: [np.nan] * len(pairs)}, "no finite score"),
        ({"teacher": lambda pairs: [0.5] * len(pairs)}, "nothing to learn"),
        ({"teacher": "."}, "has no tokenizer.json"),
    ],
)
def test_a_bad_teacher_is_named(aids, message, vectors):
    with pytest.raises(InputError, match=message):
        prepared(vectors, graded_pairs(40), **aids)


@pytest.mark.slow
@pytest.mark.long
def test_a_taught_run_resumes_to_the_same_result_and_only_with_its_teacher(vectors, tmp_path):
    import keras

    def fit(teacher, **more):
        matcher = Matcher(vectors=vectors, epochs=2, **QUICK | {"teacher_pairs": 300})
        return matcher.fit(graded_pairs(60), teacher=teacher, **more)

    def interrupt(*_):
        raise KeyboardInterrupt

    stop = keras.callbacks.LambdaCallback(on_epoch_end=interrupt)
    with pytest.raises(KeyboardInterrupt):
        fit(Overlap(), checkpoint=tmp_path / "run", callbacks=[stop])
    with pytest.raises(InputError, match="the teacher"):
        fit(None, checkpoint=tmp_path / "run", resume=True)
    resumed = fit(Overlap(), checkpoint=tmp_path / "run", resume=True)
    assert resumed.metrics["dev"] == fit(Overlap()).metrics["dev"]


@pytest.mark.slow
def test_a_model_of_ours_teaches_with_its_own_probabilities(accurate, vectors):
    rows = class_pairs(60, ["no", "yes"], 7)
    taught = prepared(vectors, rows, teacher=accurate.folder).distillation
    expected = accurate.matcher.predict(taught.pairs)
    np.testing.assert_allclose(taught.targets[:, 1], expected, atol=1e-4)

    graded = prepared(vectors, graded_pairs(60, 7), teacher=accurate.folder).distillation
    grades = graded.targets @ np.arange(5)
    assert np.corrcoef(grades, accurate.matcher.predict(graded.pairs))[0, 1] > 0.99


def test_a_cross_encoder_teaches_by_reading_both_texts_together(tmp_path, vectors):
    folder = write_cross_encoder(tmp_path / "cross")
    pairs = [row[:2] for row in graded_pairs(20)] + [("a dog", ""), ("", "£5 for a dog")]
    expected = [reference_logits(folder, *pair)[0] for pair in pairs]
    scores = open_teacher(folder).scores(*zip(*pairs, strict=True))
    np.testing.assert_allclose(scores, expected, atol=1e-4)
    assert np.isfinite(open_teacher(folder).scores(["a dog " * 500], ["a cat"])).all()

    taught = prepared(vectors, TEXTS[:30], teacher=folder).train.pairs
    (logit,) = reference_logits(folder, taught.text_a[0], taught.text_b[0])
    assert taught.labels[0] == pytest.approx(1 / (1 + np.exp(-logit)), abs=1e-4)


def test_a_classifier_is_no_teacher(tmp_path):
    with pytest.raises(InputError, match=r"(?s)nli: it gives 3 classes.*as a function"):
        open_teacher(write_cross_encoder(tmp_path / "nli", classes=3))
    folder = write_teacher(tmp_path / "ner")
    (folder / "config.json").write_text('{"architectures": ["BertForTokenClassification"]}')
    with pytest.raises(InputError, match="ner: it was trained for TokenClassification"):
        open_teacher(folder)


def test_a_teachers_do_lower_case_is_honoured(tmp_path):
    folder = write_teacher(tmp_path / "cased")
    assert open_teacher(folder).scores(["DOG"], ["dog"]) == pytest.approx([0], abs=1e-3)
    (folder / "sentence_bert_config.json").write_text('{"do_lower_case": true}')
    assert open_teacher(folder).scores(["DOG"], ["dog"]) == pytest.approx([1], abs=1e-3)


def test_a_teachers_positions_external_weights_pooling_and_prefix_are_honoured(tmp_path):
    folder = write_teacher(tmp_path / "e5-tiny")
    model = onnx.load(folder / "onnx/model.onnx")
    positions = helper.make_tensor_value_info("position_ids", onnx.TensorProto.INT64, [None, None])
    model.graph.input.append(positions)
    external = {"save_as_external_data": True, "location": "model.onnx_data"}
    onnx.save(model, folder / "onnx/model.onnx", **external)
    # "query" and ":" are both unknown to it, and outweigh the one word 2 to 1.
    assert open_teacher(folder).scores(["dog"], ["cat"]) == pytest.approx([0.8], abs=1e-3)

    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    assert open_teacher(folder).scores(["dog"], ["cat"]) == pytest.approx([1], abs=1e-3)
    (folder / "modules.json").write_text('[{"type": "models.Dense", "path": "2_Dense"}]')
    with pytest.raises(InputError, match="e5-tiny: its embedding passes through a Dense module"):
        open_teacher(folder)


def test_a_bert_teaches_from_the_files_that_the_accurate_model_reads(bert):
    """It has no ONNX file, so no second copy of a model can be needed."""
    assert not list(bert.rglob("*.onnx"))
    pairs = [("a red dog", "the dog sings"), ("a boat", "music in the park")]
    scores = open_teacher(bert).scores(*zip(*pairs, strict=True))
    np.testing.assert_allclose(scores, [reference_cosine(bert, *pair) for pair in pairs], atol=2e-3)
