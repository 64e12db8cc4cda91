"""The pages of `explain`, `report`, `study`, `link` and `dedupe`, as Chromium lays them out."""

import json
from dataclasses import replace

import numpy as np
import pytest

from keras_mpcnn.data import Pairs
from keras_mpcnn.data.demo import demo_splits
from keras_mpcnn.report.evaluation_page import evaluation_page
from keras_mpcnn.tasks import Multiclass
from keras_mpcnn.tuning.study_report import write_report
from tests.support import ROOT, untrained

PHONE, DESKTOP = 360, 1100
FAMILY = "👨\u200d👩\u200d👧\u200d👦"

# Whatever sticks out of the window, be it in a box that scrolls.
OUTSIDE = """() => [...document.querySelectorAll("main *")].filter((element) => {
  const { left, right } = element.getBoundingClientRect();
  return left < 0 || right > innerWidth;
}).map((element) => element.outerHTML.slice(0, 80))"""

# An element's letters and digits from left to right, as they are drawn.
DRAWN_ORDER = """(element) => {
  const [walker, found] = [document.createTreeWalker(element, NodeFilter.SHOW_TEXT), []];
  for (let node; (node = walker.nextNode()); ) {
    for (const { 0: letter, index } of node.data.matchAll(/[\\p{L}\\d]/gu)) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + 1);
      found.push([range.getBoundingClientRect().left, letter]);
    }
  }
  return found.sort((a, b) => a[0] - b[0]).map(([, letter]) => letter).join("");
}"""


@pytest.fixture
def show(browser):
    page = browser.new_page()

    def show(html, width):
        page.set_viewport_size({"width": width, "height": 740})
        page.set_content(html)
        return page

    yield show
    page.close()


@pytest.fixture(params=["binary", "similarity", "ranking", "multiclass", "accurate"])
def model(request):
    """A matcher, and labelled pairs on which it makes errors."""
    if request.param == "binary":
        return request.getfixturevalue("matcher"), demo_splits().dev
    trained = request.getfixturevalue(request.param)
    labels = [label for _, _, label in trained.dev]
    rows = zip(trained.dev, labels[1:] + labels[:1], strict=True)
    return trained.matcher, [(a, f"{b} {'w' * 70}", label) for (a, b, _), label in rows]


def test_a_report_fits_a_phone_and_a_desktop(show, model):
    matcher, pairs = model
    html = matcher.report(pairs).html
    for width in (PHONE, DESKTOP):
        page = show(html, width)
        assert page.evaluate(OUTSIDE) == []
        assert "baseline" in page.locator(".verdict").inner_text()
        cells = page.locator(".rows tbody tr").first.locator("td").all()
        assert len(cells) >= 4
        assert all(cell.is_visible() for cell in cells)
        images = page.locator("img").evaluate_all("all => all.map(i => [i.width, i.naturalWidth])")
        assert len(images) >= 2
        assert all(drawn >= 0.7 * natural > 0 for drawn, natural in images)


def test_an_explanation_fits_a_phone_and_says_what_its_score_is(show, model):
    matcher, _ = model
    page = show(matcher.explain(f"a dog {'w' * 70}", "the dog " * 100).html, PHONE)
    assert page.evaluate(OUTSIDE) == []
    card = page.locator(".card").last.inner_text()
    assert ("similarity" if matcher.task == "similarity" else "probability of the label") in card
    has_threshold = matcher.task != "similarity" and len(matcher.labels) == 2
    assert ("threshold" in card) == page.locator(".threshold").is_visible() == has_threshold


@pytest.mark.parametrize("job", ["link", "dedupe"])
def test_a_page_of_matches_fits_marks_differences_and_keeps_text_as_text(
    show, duplicates, tmp_path, job
):
    markup = "<img src=x onerror=alert(1)>"
    texts = [f"the dog eats {markup}", f"the dog eats {markup} slow", f"a boat {'w' * 90}", "a cat"]
    table = {"id": [f"<b>{number}</b>" for number in range(4)], "text": texts}
    tables = [table, {"text": [f"{texts[0]} slow", "a red boat"]}] if job == "link" else [table]
    getattr(duplicates.matcher, job)(*tables, threshold=0.5, report=tmp_path / "page.html")
    for width in (PHONE, DESKTOP):
        page = show((tmp_path / "page.html").read_text(), width)
        assert page.evaluate(OUTSIDE) == []
        assert page.locator("img").evaluate_all("all => all.map(i => i.naturalWidth > 0)") == [True]
        above, below = page.locator(".pairs").all()
        assert markup in above.inner_text()
        assert "<b>0</b>" in above.inner_text()
        assert above.locator("mark").all_inner_texts() == ["slow"]
        assert "boat" in below.inner_text()
        assert page.locator(".members li").count() == 2 * (job == "dedupe")


@pytest.mark.parametrize("classes", [2, 4, 30])
def test_a_confusion_matrix_of_any_size_fits(show, tokenizer, classes):
    labels = tuple(f"card_payment_not_recognised_{number}" for number in range(classes))
    model = untrained("lite", {}, tokenizer, Multiclass(labels))
    scorer = model.described_by(replace(model.trained, metrics={"history": []})).scorer
    scorer.model_and_baseline = lambda _: [np.eye(classes)[::-1]] * 2
    html = evaluation_page(scorer, Pairs(labels, labels, labels)).html
    for width in (PHONE, 700, DESKTOP):
        page = show(html, width)
        assert page.evaluate(OUTSIDE) == []
        assert page.locator(".confusion .error:not(.zero):visible").count() == classes


def test_a_study_fits_a_phone(show, tmp_path):
    write_report(json.loads((ROOT / "tests/formats/study-1/study.json").read_bytes()), tmp_path)
    html = (tmp_path / "study.html").read_text(encoding="utf-8")
    assert show(html, PHONE).evaluate(OUTSIDE) == []


@pytest.mark.parametrize(
    "text", ["لا يعمل Google Play Store", "I typed שלום עולם twice", "הזמנה 14.2 של iPhone 15"]
)
def test_words_are_drawn_in_the_order_of_the_typed_text(show, matcher, text):
    page = show(matcher.explain(text, text).html, DESKTOP)
    typed = page.locator(".typed").first.evaluate(DRAWN_ORDER)
    assert typed != "".join(filter(str.isalnum, text))  # the browser did have to reorder it
    assert {row.evaluate(DRAWN_ORDER) for row in page.locator(".words").all()} == {typed}


def test_arabic_that_opens_with_a_latin_name_runs_from_the_right(show, similarity):
    page = show(similarity.matcher.explain("iPhone لا يعمل", "I typed שלום twice").html, DESKTOP)
    first, second = (text.evaluate(DRAWN_ORDER) for text in page.locator(".typed").all())
    assert (first[-6:], second[:6]) == ("iPhone", "Ityped")


def test_each_emoji_is_one_word(show, matcher):
    page = show(matcher.explain(f"from 🇯🇵👍🏽 {FAMILY}", "🇵🇯 👍🏽").html, DESKTOP)
    first = page.locator(".words").first
    assert first.locator(".word").all_text_contents() == ["from", "🇯🇵", "👍🏽", FAMILY]
    assert first.locator(".same").all_text_contents() == ["👍🏽"]
