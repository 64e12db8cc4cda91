import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import ROOT

expect.set_options(timeout=60_000)


@pytest.fixture
def site(tmp_path):
    for path in (ROOT / "export/browser").iterdir():
        if path.name != "model.onnx":
            (tmp_path / path.name).symlink_to(path)
    return tmp_path


@pytest.fixture
def page(site):
    """A phone's browser, with the site at its root. It must ask for nothing from anywhere else."""
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        root = f"http://127.0.0.1:{server.server_port}/"
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(base_url=root, viewport={"width": 360, "height": 740})
        page.requests = []
        page.context.on("request", lambda request: page.requests.append(request.url))
        yield page
        server.shutdown()
        assert all(url.startswith(root) for url in page.requests)


def shown(page):
    return [
        float(value) for value in page.eval_on_selector_all("data", "all => all.map(d => d.value)")
    ]


def settled(page):
    """The scores, once the page has caught up with the typing."""
    expect(page.get_by_label("Scores")).to_have_attribute("aria-busy", "false")
    return shown(page)


def test_it_scores_as_one_types(page, site, matcher, onnx, pairs):
    shutil.copy(onnx, site / "model.onnx")
    page.goto("/")
    expect(page.get_by_role("status")).to_contain_text("the model…")
    expect(page.locator("#meaning")).to_contain_text("threshold")
    loading = len(page.requests)
    for a, b in pairs:
        page.get_by_label("First text").fill(a)
        page.get_by_label("Second text").fill(b)
        assert settled(page)[1] == pytest.approx(matcher.predict([(a, b)])[0], abs=1e-4)
    assert len(page.requests) == loading


def test_it_ranks_from_the_keyboard_and_text_stays_text(page, site, matcher, onnx):
    shutil.copy(onnx, site / "model.onnx")
    page.goto("/")
    expect(page.locator("#app")).to_be_visible()
    query, candidates = "I forgot my password", [f"<img src=x>{'w' * 90}", "I can't log in"]
    for key in ("Tab", "ArrowRight"):
        page.keyboard.press(key)
    for text in (query, "\n".join(candidates)):
        for key in ("Tab", "ControlOrMeta+a"):
            page.keyboard.press(key)
        page.keyboard.type(text)
    hits = matcher.rank(query, candidates)
    assert settled(page) == pytest.approx([hit["score"] for hit in hits], abs=1e-4)
    assert page.locator("#bars .text").all_text_contents() == [hit["text"] for hit in hits]
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_it_says_why_a_model_did_not_load_and_takes_another(page, site, similarity, multiclass):
    page.goto("/")
    expect(page.get_by_role("alert")).to_contain_text("404")
    (site / "model.onnx").write_bytes((similarity.folder / "model.onnx").read_bytes()[:9999])
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("not a whole ONNX file")
    for trained, meaning in ((similarity, "on a scale from 1 to 5"), (multiclass, "Label: ")):
        page.reload()
        page.locator("#file").set_input_files(trained.folder / "model.onnx")
        expect(page.locator("#meaning")).to_contain_text(meaning)
    assert page.locator("#bars .text").all_text_contents() == ["apart", "near", "same"]
    assert "undefined" not in page.locator("#meaning").inner_text()
