"""The static page of export/browser, in Chromium."""

import json
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from onnx import load, save
from onnx.helper import set_model_props
from playwright.sync_api import expect

from keras_mpcnn import Matcher
from keras_mpcnn._utils.messages import collected_warnings
from tests.support import ROOT, passage

expect.set_options(timeout=60_000)

RUNTIME = "node_modules/onnxruntime-web/dist"
WASM, LOADER = (f"{RUNTIME}/ort-wasm-simd-threaded.{suffix}" for suffix in ("wasm", "mjs"))
TOKENIZERS = "node_modules/@huggingface/tokenizers/dist/tokenizers.min.mjs"


@pytest.fixture
def site(tmp_path):
    """The page, with only the files of node_modules that export/README.md says it needs."""
    source = ROOT / "export/browser"
    scripts = [path.name for path in source.glob("*.js")]
    for name in [
        "index.html",
        "style.css",
        *scripts,
        f"{RUNTIME}/ort.wasm.min.mjs",
        LOADER,
        WASM,
        TOKENIZERS,
    ]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).symlink_to(source / name)
    return tmp_path


@pytest.fixture
def host():
    """The server's request handler, which a test may misconfigure."""

    class Host(SimpleHTTPRequestHandler):
        extensions_map = {".js": "text/javascript", ".mjs": "text/javascript"}  # noqa: RUF012
        forbids_sniffing = has_fallback_page = False

        def send_head(self):
            if self.has_fallback_page and not Path(self.translate_path(self.path)).exists():
                self.path = "/"
            return super().send_head()

        def end_headers(self):
            if self.forbids_sniffing:
                self.send_header("X-Content-Type-Options", "nosniff")
            super().end_headers()

    return Host


@pytest.fixture
def page(browser, site, host):
    """A phone's browser, with the site at its root. It must ask for nothing from anywhere else."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(host, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        root = f"http://127.0.0.1:{server.server_port}/"
        page = browser.new_page(base_url=root, viewport={"width": 360, "height": 740})
        page.requests = []
        page.context.on("request", lambda request: page.requests.append(request.url))
        yield page
        page.close()
        server.shutdown()
        assert all(url.startswith((root, site.as_uri())) for url in page.requests)


def start(page, site, onnx, **metadata):
    """Open the page on a model, with some of its metadata changed or, for None, left out."""
    model = load(onnx)
    entries = {entry.key: entry.value for entry in model.metadata_props}
    entries |= {key: value and json.dumps(value) for key, value in metadata.items()}
    set_model_props(model, {key: value for key, value in entries.items() if value})
    save(model, site / "model.onnx")
    page.goto("/")
    expect(page.locator("#app")).to_be_visible()


def compare(page, a, b):
    page.get_by_label("First text").fill(a)
    page.get_by_label("Second text").fill(b)
    return settled(page)


def result(page):
    """The result's text, without the invisible marks around labels."""
    return page.get_by_label("Scores").inner_text().replace("\u2068", "").replace("\u2069", "")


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
    expect(page.locator("#decision")).to_contain_text("threshold")
    loading = len(page.requests)
    for a, b in pairs:
        assert compare(page, a, b) == pytest.approx(matcher.predict([(a, b)]), abs=1e-4)
    assert len(page.requests) == loading


def test_it_runs_the_accurate_model(page, site, accurate, accurate_onnx):
    path, tolerance = accurate_onnx
    start(page, site, path)
    for a, b, _ in accurate.dev[:4]:
        expected = accurate.matcher.predict([(a, b)])
        assert compare(page, a, b) == pytest.approx(expected, abs=tolerance)
    for words, is_cut in ((2040, False), (2060, True)):
        compare(page, "a dog", "red dog " * (words // 2))
        assert ("2,048 tokens" in result(page)) == is_cut


def test_it_runs_a_model_that_keeps_its_hub_tokenizer(page, site, keeps_its_tokenizer):
    shutil.copy(keeps_its_tokenizer / "model.onnx", site)
    page.goto("/")
    expect(page.get_by_role("alert")).to_contain_text("vocabulary.json is missing")
    shutil.copy(keeps_its_tokenizer / "vocabulary.json", site)
    page.reload()
    page.get_by_text("Compare two").click()
    pair = "the Dog sings привет", "a dog eats zebras"
    expected = Matcher.load(keeps_its_tokenizer).predict([pair])
    assert compare(page, *pair) == pytest.approx(expected, abs=1e-4)


def test_it_runs_the_reranker_and_a_waiting_result_does_not_look_current(page, site, reranker):
    start(page, site, reranker.folder / "model.onnx")
    settled(page)
    candidates = [passage(30, seed) for seed in range(60)]
    page.get_by_label("Candidates, one to a line").fill("\n".join(candidates))
    expect(page.locator("#timing")).to_have_text("Scoring…")
    expect(page.get_by_label("Scores")).to_have_css("opacity", "0.35")
    hits = reranker.matcher.rank("How do I reset my password?", candidates)
    assert settled(page) == pytest.approx([hit["score"] for hit in hits], abs=1e-4)
    assert page.evaluate("document.documentElement.scrollHeight") < 2 * 740


@pytest.mark.parametrize(
    ("fault", "cause", "remedy"),
    [
        ("cut", "was cut off", "Check the connection"),
        ("stalls", "stalled", "Check the connection"),
        ("closed", "did not answer", "Check the connection"),
        ("forbidden", "answered 403", "Let the server give out"),
    ],
)
def test_it_names_the_fault_of_a_download(page, site, host, fault, cause, remedy):
    def answer(self):
        if self.path != "/model.onnx":
            SimpleHTTPRequestHandler.do_GET(self)
        elif fault != "closed":
            self.send_response(403 if fault == "forbidden" else 200)
            self.send_header("Content-Length", "9999")
            self.end_headers()
            self.wfile.write(bytes(999))
            finished.wait(60 if fault == "stalls" else 0.5)

    host.do_GET, finished, script = answer, threading.Event(), (site / "download.js").read_text()
    (site / "download.js").unlink()
    (site / "download.js").write_text(script.replace("STALL_SECONDS = 20", "STALL_SECONDS = 3"))
    page.goto("/")
    expect(page.get_by_role("alert")).to_contain_text(cause)
    finished.set()
    assert remedy in page.locator("#remedy").inner_text()


def test_it_ranks_from_the_keyboard_and_text_stays_text(page, site, matcher, onnx):
    start(page, site, onnx)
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
    for trained, meaning in (
        (similarity, "on a scale from 1 to 5"),
        (multiclass, "the likeliest of 3"),
    ):
        page.reload()
        page.locator("#file").set_input_files(trained.folder / "model.onnx")
        expect(page.locator("#meaning")).to_contain_text(meaning)
    assert page.locator("#bars .text").all_text_contents() == ["apart", "near", "same"]
    assert "undefined" not in page.locator("#meaning").inner_text()


def test_its_own_ranking_example_has_a_clear_winner(page, site, onnx):
    start(page, site, onnx)
    page.get_by_text("Rank candidates").click()
    first, second, *_ = settled(page)
    assert "password" in page.locator("#bars .text").first.inner_text()
    assert first - second > 0.5


def test_a_ranking_model_opens_on_ranking(page, site, ranking):
    start(page, site, ranking.folder / "model.onnx")
    query, candidates = "red dog sings", ["a cat eats bread", "the red dog sings"]
    page.get_by_label("Question").fill(query)
    page.get_by_label("Candidates, one to a line").fill("\n".join(candidates))
    hits = ranking.matcher.rank(query, candidates)
    assert settled(page) == pytest.approx([hit["score"] for hit in hits], abs=1e-4)
    assert "the probability of the label “1” (relevant)" in result(page)


@pytest.mark.parametrize(
    ("gap", "relation", "label"), [(1e-3, "is below", "different"), (-1e-3, "reaches", "duplicate")]
)
def test_the_label_follows_the_threshold(page, site, matcher, onnx, gap, relation, label):
    pair = "My parcel never showed up", "Where is my refund?"
    start(page, site, onnx, threshold=float(matcher.predict([pair])[0]) + gap)
    compare(page, *pair)
    text = result(page)
    assert "is the probability of the label “duplicate”" in text
    assert f"That {relation} the threshold of " in text
    assert f"so the label is “{label}”" in text
    assert f"threshold of {page.locator('#score').inner_text()}," not in text


def test_it_warns_where_python_does(page, site, matcher, onnx):
    start(page, site, onnx)
    texts = [
        "My parcel never showed up",
        "internationally " * 2000,  # many characters, but few enough tokens
        "a long text " * 700,
        "qzjxkvw " * 600,  # few words, but too many tokens
        "لا يعمل التطبيق",
        "لا يعمل Google Play Store",
        "パスワードを忘れました",
        "не помню пароль",
        "Le café naïve 👍🏽",
        "密码" * 1100,
    ]
    seen = set()
    for text in texts:
        compare(page, "hello", text)
        with collected_warnings() as warnings:
            matcher.predict([("hello", text)])
        expected = tuple(part in str(warnings) for part in ("2,048 tokens", "a script"))
        assert tuple(part in result(page) for part in ("2,048 tokens", "a script")) == expected, (
            text
        )
        assert ("In the second text" in result(page)) == any(expected)
        assert page.locator("#second").bounding_box()["height"] < 250
        seen.add(expected)
    assert len(seen) == 4


def test_the_warnings_follow_the_metadata(page, site, onnx):
    start(page, site, onnx, scripts=["CJK", "CYRILLIC", "DIGIT"], max_tokens=None)
    page.get_by_text("Rank candidates").click()
    candidates = ["не помню пароль", "パスワードを忘れました", "שלום", "한국어", "long " * 2100]
    page.get_by_label("Candidates, one to a line").fill("\n".join(candidates))
    settled(page)
    assert "In 1 candidate, the model's limit of 128 tokens" in result(page)
    assert "In 2 candidates, most letters" in result(page)


def failure(page, site, similarity, address="/"):
    """What the page says when it can't start, although its model is sound."""
    shutil.copy(similarity.folder / "model.onnx", site)
    page.goto(address)
    expect(page.get_by_role("alert")).to_contain_text("This page could not start")
    expect(page.locator("#file")).to_be_hidden()
    return page.get_by_role("alert").inner_text()


@pytest.mark.parametrize("has_fallback_page", [False, True])
@pytest.mark.parametrize("missing", [WASM, LOADER, "node_modules", "page.js", "readability.js"])
def test_it_names_a_missing_file(page, site, host, similarity, missing, has_fallback_page):
    host.has_fallback_page = has_fallback_page
    (site / missing).rename(site / "elsewhere")
    said = failure(page, site, similarity)
    assert all(part in said for part in (missing, "is missing"))
    assert ("npm install" in said) == missing.startswith("node_modules")


@pytest.mark.parametrize("suffix", [".js", ".mjs"])
def test_it_names_a_wrong_mime_type(page, site, host, similarity, suffix):
    host.extensions_map[suffix] = "text/plain"
    said = failure(page, site, similarity)
    assert all(part in said for part in (f"{suffix} with the MIME type text/plain", "javascript"))


def test_it_runs_whatever_the_type_of_the_wasm_file(page, site, host, similarity):
    host.extensions_map[".wasm"] = "application/octet-stream"
    start(page, site, similarity.folder / "model.onnx")
    pair = "a red dog", "the red cat"
    assert compare(page, *pair) == pytest.approx(similarity.matcher.predict([pair]), abs=1e-4)
    expect(page.locator("#unstarted")).to_be_hidden()


def test_it_does_not_blame_the_model_for_a_damaged_runtime(page, site, similarity):
    (site / WASM).unlink()
    (site / WASM).write_bytes(b"\0asm")
    assert "damaged" in failure(page, site, similarity)


def test_it_says_that_it_needs_a_server(page, site, similarity):
    said = failure(page, site, similarity, (site / "index.html").as_uri())
    assert all(part in said for part in ("file://", "http.server"))


def test_it_has_advice_when_no_script_runs_at_all(page, host):
    host.extensions_map[".js"], host.forbids_sniffing = "text/plain", True
    page.goto("/")
    expect(page.get_by_text("text/javascript")).to_be_visible()
    expect(page.get_by_role("status")).to_be_hidden()
