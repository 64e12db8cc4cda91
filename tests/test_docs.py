"""The examples of the README and the docs, on small stand-ins for their files and downloads.

Every `python` block runs, and every `mpcnn` line of an `sh` block. So do the docstrings' examples.
"""

import doctest
import inspect
import os
import re
import shlex
import shutil

import keras
import keras_tuner
import numpy as np
import pytest

import keras_mpcnn
from docs import generate
from keras_mpcnn import layers
from keras_mpcnn.cli import build_parser
from keras_mpcnn.config import DEFAULT_VECTORS
from keras_mpcnn.frontends.cross_encoder import CrossEncoder
from keras_mpcnn.text.readability import MULTILINGUAL_VECTORS
from keras_mpcnn.training import cross_validation
from keras_mpcnn.training.state import TrainingState
from tests.doc_tables import write_tables
from tests.support import ROOT, graded_pairs, write_csv, write_teacher
from tests.tiny_bert import write_bert, write_cross_encoder

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), ROOT / "export/README.md"]
PUBLIC = generate.public_objects() | generate.public_layers()


def examples(page):
    blocks = re.findall(r"(?ms)^ *```(\w*)\n(.*?)^ *```", page.read_text(encoding="utf-8"))
    for language, code in blocks:
        assert language, f"{page.name} has a block with no language"
        if language == "python":
            yield code
        elif language == "sh":
            commands = (shlex.split(line, comments=True) for line in code.splitlines())
            yield from (command[1:] for command in commands if command[:1] == ["mpcnn"])


@pytest.fixture
def files(tmp_path, monkeypatch, bert, similarity, ranking, accurate):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPCNN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(TrainingState, "is_finished", lambda progress, _: progress.epochs > 0)
    monkeypatch.setattr(cross_validation, "_MAX_EPOCHS", 1)
    for source, name in (
        (bert, DEFAULT_VECTORS),
        (accurate.folder, "demo-model-accurate"),
        (similarity.folder, "model"),
        (ranking.folder, "ranker"),
    ):
        shutil.copytree(source, name)
    write_bert(tmp_path / MULTILINGUAL_VECTORS, unigram=True)
    write_cross_encoder(tmp_path / CrossEncoder.default_source)
    write_teacher(tmp_path / "minilm")

    for seed, name in enumerate(["pairs.csv", "dev.csv", "test.csv", "new.csv"]):
        write_csv(tmp_path / name, graded_pairs(60, seed))
    rows = graded_pairs(30, 9)
    write_csv(tmp_path / "answers.csv", ranking.dev)
    write_csv(tmp_path / "matches.csv", [row[:2] for row in rows], ["question1", "question2"])
    tickets = [(text, number) for number, row in enumerate(rows) for text in row[:2]]
    write_csv(tmp_path / "tickets.csv", tickets, ["body", "incident"])
    for name in ("texts.txt", "faq.txt"):
        (tmp_path / name).write_text("\n".join(row[0] for row in rows), encoding="utf-8")
    (tmp_path / "tuning").symlink_to(ROOT / "tuning")
    write_tables(tmp_path)


@pytest.mark.slow
@pytest.mark.examples
@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.stem)
def test_the_examples_run(page, files, mpcnn):
    names = {}
    for example in examples(page):
        if isinstance(example, str):
            exec(example, names)
        else:
            result = mpcnn(*example)
            assert result.code == 0, f"{example}: {result.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: os.path.relpath(page, ROOT))
def test_the_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert not [p.name for p in (ROOT / "docs").glob("*.md") if f"(docs/{p.name})" not in readme]


def test_the_generated_pages_are_up_to_date():
    for name, text in generate.pages().items():
        assert (ROOT / "docs" / name).read_text("utf-8") == text, "Run `make docs`."


def test_the_reference_has_the_json_of_every_command():
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    parsers = generate.command_parsers(build_parser())
    names = [p.prog.removeprefix("mpcnn ") for p in parsers if "--json" in p.format_usage()]
    assert len(names) > 10
    assert not [name for name in names if f"`{name}`" not in reference]


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_its_arguments_its_result_and_an_example(name):
    value = PUBLIC[name]
    sections = generate.sections(value)
    assert sections[""]
    if not name.startswith("HyperModel."):  # a tuner calls these, in the class's example
        assert ">>>" in sections["Example"]
    if isinstance(value, property) or value is keras_mpcnn.InputError:
        return
    signature = inspect.signature(value)
    documented = generate.entries(sections.get("Args") or sections.get("Attributes", ""))
    if value is not keras_mpcnn.ModelConfig:  # its arguments are in docs/options.md
        ignored = {"self", "args", "kwargs"}
        assert {n.lstrip("*") for n in documented} - ignored == set(signature.parameters) - ignored
    if name in layers.__all__ or not (
        inspect.isclass(value) or signature.return_annotation is None
    ):
        assert sections["Returns"]


@pytest.mark.slow
@pytest.mark.examples
def test_the_docstrings_examples_run(files):
    names = {name: value for name, value in PUBLIC.items() if "." not in name}
    names |= {"keras": keras, "keras_tuner": keras_tuner, "layers": layers, "np": np}
    names["matcher"] = keras_mpcnn.Matcher.load("model")
    runner, failures = doctest.DocTestRunner(verbose=False), []
    for name, value in PUBLIC.items():
        docstring = inspect.getdoc(value)
        test = doctest.DocTestParser().get_doctest(docstring, names, name, None, None)
        runner.run(test, out=failures.append)
    assert runner.tries > len(PUBLIC)
    assert not failures, "\n".join(failures)
