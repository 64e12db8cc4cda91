"""The examples of the README and the docs, on small stand-ins for their files and downloads.

Every `python` block runs, and every `mpcnn` line of an `sh` block.
"""

import os
import re
import shlex
import shutil

import pytest

from keras_mpcnn.cli import build_parser
from keras_mpcnn.config import DEFAULT_VECTORS
from keras_mpcnn.training.state import TrainingState
from tests.doc_tables import write_tables
from tests.support import ROOT, graded_pairs, write_csv, write_teacher

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), ROOT / "export/README.md"]


def examples(page):
    blocks = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"))
    for language, code in blocks:
        assert language, f"{page.name} has a block with no language"
        if language == "python":
            yield code
        elif language == "sh":
            commands = (shlex.split(line, comments=True) for line in code.splitlines())
            yield from (command[1:] for command in commands if command[:1] == ["mpcnn"])


@pytest.fixture
def files(tmp_path, monkeypatch, vectors, similarity, ranking):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPCNN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(TrainingState, "is_finished", lambda progress, _: progress.epochs > 0)
    for source, name in (
        (vectors, DEFAULT_VECTORS),
        (similarity.folder, "model"),
        (ranking.folder, "ranker"),
    ):
        shutil.copytree(source, name)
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


def test_the_reference_has_every_command_and_public_name():
    import keras_mpcnn

    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    commands = re.findall(r"(?m)^    (\w+)", build_parser().format_help())
    methods = [f".{name}" for name in vars(keras_mpcnn.Matcher) if not name.startswith("_")]
    assert len(commands) > 10
    assert not [n for n in (*commands, *methods, *keras_mpcnn.__all__) if n not in reference]
