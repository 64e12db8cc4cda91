from html.parser import HTMLParser

import numpy as np
import pytest

from keras_mpcnn.report.explanation import explanation_page
from keras_mpcnn.tasks import Binary, Multiclass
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
    assert all(own["src"].startswith("data:") for _, own in page.tags if "src" in own)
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
