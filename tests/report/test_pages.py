import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from keras_mpcnn.data import Pairs
from keras_mpcnn.report import explanation, plots
from keras_mpcnn.report.evaluation_page import evaluation_page
from keras_mpcnn.report.explanation import CLOSE, explanation_page
from keras_mpcnn.tasks import Binary, Multiclass, Similarity
from tests.support import untrained, write_csv

AWKWARD = '<script>alert("x")</script> <img src=x> $a_b$ & {{ 1 }} שלום 这是'


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def inert(html):
    """The page's text, having checked that it runs nothing and fetches nothing."""
    page = Parsed(html)
    assert not {"script", "link", "iframe"} & {tag for tag, _ in page.tags}
    assert all(found["src"].startswith("data:") for _, found in page.tags if "src" in found)
    return page.text


def test_explain_shows_whole_words_and_which_matched(mpcnn, similarity, tmp_path):
    texts = "The dog isn't singing", f"a DOG eats {AWKWARD}"
    result = mpcnn(
        "explain", similarity.folder, *texts, "--out", tmp_path / "a.html", "--json"
    ).json
    assert result["score"] == pytest.approx(similarity.matcher.predict([texts])[0], abs=1e-4)
    first = result["texts"][0]
    assert [word["word"] for word in first["words"]] == ["The", "dog", "isn't", "singing"]
    assert [w["closest"] for w in first["words"] if w["match"] == "same"] == ["DOG"]
    assert [row["width"] for row in first["activations"]] == [1, 2, 3]
    assert [sum(row["shares"]) for row in first["activations"]] == pytest.approx([1, 1, 1])
    text = inert((tmp_path / "a.html").read_text(encoding="utf-8"))
    assert AWKWARD in text
    assert "##" not in text
    assert result["attention"] is None


@pytest.mark.parametrize("wide", [True, False])
def test_the_strongest_window_is_where_the_filters_fire(tokenizer, wide):
    model = untrained("lite", {"wide": wide, "widths": [2]}, tokenizer, Binary((0, 1)))
    vectors = np.zeros((tokenizer.size, 8), "float32")
    vectors[tokenizer.encode("red dog")] = np.eye(8)[:2]
    model.model.get_layer("embedding").vectors.assign(vectors)
    kernel = np.eye(8, dtype="float32")[:2, :, None].repeat(8, axis=2)  # "red", then "dog"
    model.model.get_layer("holistic").kernels["max_2"].assign(kernel)
    (row,) = explanation_page(model, "a dog the red dog eats", "a").data["texts"][0]["activations"]
    assert row["strongest"] == {"words": ["red", "dog"], "share": pytest.approx(1)}
    assert row["shares"] == pytest.approx([0, 0, 0, 0.5, 0.5, 0])


@pytest.mark.parametrize(
    ("preset", "options"),
    [("lite-plus", {}), ("mpcnn", {"attention": "abcnn", "per_dim_filters": 1})],
)
def test_attention_and_awkward_texts(tokenizer, preset, options):
    model = untrained(preset, options, tokenizer, Multiclass((AWKWARD, "b", "c")))
    page = explanation_page(model, "a singing dog", "the dog")
    assert np.shape(page.data["attention"]) == (3, 2)
    assert np.argmax(page.data["attention"]) == 5
    assert AWKWARD in inert(page.html)
    assert "no words" in inert(explanation_page(model, "", "\ud83d").html)
    assert "longer than the model reads" in explanation_page(model, "dog " * 99, "a").html


@pytest.mark.parametrize(
    ("model", "heading"),
    [("similarity", "Scores against labels"), ("ranking", "Ranks"), ("multiclass", "Confusion")],
)
def test_a_report_has_its_plot_and_the_worst_pair(mpcnn, model, heading, request, tmp_path):
    trained = request.getfixturevalue(model)
    same = "the red dog sings fast"
    wrong = {
        "similarity": [(f"{same} <b>", same, 1)],
        "multiclass": [(f"{same} <b>", same, "apart")],
        "ranking": [(same, same, 0), (same, "<b>", 1)],
    }
    data = write_csv(tmp_path / "<i>.csv", trained.dev + wrong[model])
    result = mpcnn("report", trained.folder, data, "--out", tmp_path / "report.html", "--json")
    assert result.json == mpcnn("evaluate", trained.folder, data, "--json").json
    text = inert((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert all(part in text for part in (heading, "Learning curves", "<i>.csv", "<b>", "Baseline"))
    assert str(tmp_path) not in text


def test_a_page_draws_itself_in_a_notebook_and_replaces_no_model(mpcnn, similarity):
    page = similarity.matcher.report(similarity.dev)
    ((tag, attributes),) = Parsed(page._repr_html_()).tags
    assert (tag, attributes["srcdoc"]) == ("iframe", page.html)
    result = mpcnn(
        "explain", similarity.folder, "a", "b", "--out", similarity.folder / "config.json"
    )
    assert (result.code, "part of a model" in result.err) == (2, True)


def prose(page):
    return " ".join(inert(page.html).split())


@pytest.fixture(scope="module")
def binary(tokenizer):
    return untrained("default", {}, tokenizer, Binary(("different", "duplicate")))


def test_every_mark_follows_the_legend(binary):
    first, second = explanation_page(
        binary, "I can pay, in THE 𐐀 park", "we can't pay on the 𐐁 street!"
    ).data["texts"]
    for text, other in ((first, second), (second, first)):
        others = [word["word"].lower() for word in other["words"]]
        for word in text["words"]:
            unless_same = "close" if word["cosine"] >= CLOSE else "none"
            assert word["match"] == ("same" if word["word"].lower() in others else unless_same)
    (can,), (cannot,) = (t["words"] for t in explanation_page(binary, "can", "can't").data["texts"])
    assert (can["match"], cannot["match"]) == ("close", "close")
    assert can["cosine"] == pytest.approx(cannot["cosine"])


@pytest.mark.parametrize(
    ("gap", "relation", "label"), [(2e-4, "is below", "different"), (-2e-4, "reaches", "duplicate")]
)
def test_explain_tells_a_score_from_a_threshold_beside_it(binary, gap, relation, label):
    (score,) = binary.scorer.scores(["a dog"], ["the cat"])
    task = replace(binary.trained.task, threshold=float(score + gap))
    model = binary.described_by(replace(binary.trained, task=task))
    found = re.search(
        rf"Score (\S+) This is the probability of the label “duplicate”\. It {relation} the "
        rf"threshold of (\S+), so the label is “{label}”",
        prose(explanation_page(model, "a dog", "the cat")),
    )
    assert np.sign(float(found[2]) - float(found[1])) == np.sign(gap)


def test_explain_warns_of_a_foreign_text(binary):
    text = prose(explanation_page(binary, "a dog", "لا يعمل"))
    assert "The second text is mostly in a script" in text
    assert "The first text is" not in text


def test_explain_without_filters_and_on_a_signed_scale(tokenizer, monkeypatch):
    model = untrained("lite", {}, tokenizer, Similarity((-1.0, 0.0, 1.0)))
    inspect = explanation.inspect_pair
    monkeypatch.setattr(explanation, "inspect_pair", lambda *a: replace(inspect(*a), windows={}))
    text = prose(explanation_page(model, "a dog", "the cat"))
    assert "on a scale from -1 to 1" in text
    assert "filters" not in text


def scripted_report(binary, rows, model_errors, baseline_errors):
    """A report on a model that was never trained, which errs on so many of the first rows."""
    labels = np.arange(rows) % 2
    outputs = [np.eye(2)[labels ^ (np.arange(rows) < n)] for n in (model_errors, baseline_errors)]
    metrics = {"history": [], "dev": None, "best_epoch": 0}
    scorer = binary.described_by(replace(binary.trained, metrics=metrics)).scorer
    scorer.model_and_baseline = lambda _: outputs
    pairs = Pairs(["a"] * rows, ["привет"] * rows, [scorer.task.labels[i] for i in labels])
    return prose(evaluation_page(scorer, pairs))


@pytest.mark.parametrize(
    ("errors", "verdict", "is_uncertain"),
    [
        ((10, 40), "The model beats the baseline: the model's accuracy is 0.900", False),
        ((10, 12), "The model beats the baseline", True),
        ((12, 10), "The baseline beats the model", True),
        ((40, 10), "The baseline beats the model", False),
        ((10, 10), "The model ties with the baseline", False),
    ],
)
def test_a_report_says_who_won(binary, errors, verdict, is_uncertain):
    text = scripted_report(binary, 100, *errors)
    assert verdict in text
    assert ("may be chance" in text) == is_uncertain
    assert f"the wrong label to {errors[0]} of 100 pairs" in text


def test_a_report_of_one_pair_and_no_training(binary):
    text = scripted_report(binary, 1, 1, 0)
    assert all(part in text for part in ("1 pair ·", "1 of 1 pair.", "not trained", "Worst errors"))
    assert "1 text is mostly in a script" in text
    assert binary.front_end.baseline_description in text
    assert "Learning curves" not in text


def test_the_starting_model_is_epoch_0_and_no_legend_covers_a_line():
    history = [
        {"epoch": e, "loss": 1 / e, "dev": {"map": 0.5, "mrr": 0.6, "f1": 0}} for e in (1, 2)
    ]
    start = {"map": 0.7, "mrr": 0.8, "f1": 0}
    curves = plots.learning_curves({"history": history, "best_epoch": 0, "start": start})
    (dev,) = curves["The dev metrics by epoch"].axes
    assert dev.lines[0].get_xydata().tolist() == [[0, 0.7], [1, 0.5], [2, 0.5]]
    assert dev.get_xlim()[0] < dev.lines[-1].get_xdata()[0] == 0

    precision = plots.precision_recall(np.linspace(0, 1, 6), np.arange(6) % 2, 0.5)
    for figure in (curves | precision).values():
        figure.draw_without_rendering()
        legend = figure.legends[0].get_window_extent()
        assert not legend.overlaps(figure.axes[0].bbox)
        assert 0 <= legend.x0 < legend.x1 <= figure.bbox.x1


def test_labels_on_another_scale_do_not_pass_for_errors(similarity):
    same = "the red dog sings fast"
    rows = [(a, b, 20 * grade) for a, b, grade in similarity.dev] + [(f"{same} <b>", same, 20)]
    text = prose(similarity.matcher.report(rows))
    assert "beyond the model's scale of 1 to 5" in text
    assert f"true label score {len(rows)} {same} <b>" in text  # the first row of the errors
    assert "beyond the model's scale" not in prose(similarity.matcher.report(similarity.dev))


@pytest.mark.parametrize("name", ["similarity", "ranking", "multiclass"])
def test_a_report_gives_the_line_and_the_whole_text_of_an_error(name, request, tmp_path):
    trained = request.getfixturevalue(name)
    query, long = "zebra dog sings", "a cat " * 100 + "the end"
    labels = trained.matcher.labels
    rows = [*trained.dev[:12], (query, long, labels[-1]), (query, query, labels[0])]
    html = trained.matcher.report(write_csv(tmp_path / "pairs.csv", rows)).html
    assert long in html
    assert re.search(r'data-name="line">14<|line 14, score', html)


def test_two_unknown_tokens_are_no_close_match(accurate):
    (word,) = accurate.matcher.explain("😀", "🚗").data["texts"][0]["words"]
    assert (word["match"], word["cosine"]) == ("none", 0)
