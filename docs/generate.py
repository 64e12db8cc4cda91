"""Write commands.md from the command line's parser, and api.md from the docstrings.

Run it with `make docs`. A test fails if either page is out of date.
"""

import argparse
import inspect
import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras_mpcnn
from keras_mpcnn import sklearn
from keras_mpcnn.cli import build_parser
from keras_mpcnn.report.page import Page
from keras_mpcnn.serve import create_app

NOTICE = "<!-- Written by `make docs`. Change the {} and run that again. -->"
SHARED_BY = 4  # a flag that this many commands have is described once

COMMANDS_INTRODUCTION = """\
# Commands

`mpcnn COMMAND --help` prints the same. The [reference](reference.md) has each command's JSON, the
exit codes and the environment variables."""

API_INTRODUCTION = """\
# Python API

Import these names from `keras_mpcnn`, `create_app` from `keras_mpcnn.serve`, and the two estimators
from `keras_mpcnn.sklearn`. [Large tables](large-tables.md#on-spark) has `keras_mpcnn.spark`. All
other modules may change between releases.

The tests run every example. In them, `matcher` is a model of similarity from 1 to 5 that is saved
in the folder `model`, and `ranker` is the folder of a ranking model."""

LAYERS_INTRODUCTION = """\
## Layers

These are in `keras_mpcnn.layers`. Each one's docstring has its arguments, shapes and an example."""


def pages() -> dict[str, str]:
    """The text of each generated page, by its file's name."""
    parts = {"commands.md": commands_page(), "api.md": api_page()}
    return {name: "\n\n".join(blocks) + "\n" for name, blocks in parts.items()}


def commands_page() -> Iterator[str]:
    yield from (NOTICE.format("parsers in keras_mpcnn/cli"), COMMANDS_INTRODUCTION)
    parsers = list(command_parsers(build_parser()))
    rows_of = {parser: [argument_row(a) for a in arguments(parser)] for parser in parsers}
    counts = Counter(row for rows in rows_of.values() for row in rows)
    shared = [row for row, count in counts.items() if count >= SHARED_BY and "--" in row[0][:3]]
    for parser, rows in rows_of.items():
        required = [spelling(action) for action in arguments(parser) if action.required]
        yield f"## {parser.prog}"
        yield f"{parser.description}\n\n```text\n{' '.join([parser.prog, *required])} [flags]\n```"
        yield table(("argument", "meaning"), [row for row in rows if row not in shared])
        if names := [row[0].strip("`,").split()[0].strip(",") for row in rows if row in shared]:
            yield filled(
                f"It also takes these [shared flags](#shared-flags): `{'`, `'.join(names)}`."
            )
    yield "## Shared flags"
    yield "Give a column by its name, or by its number from 1. One that is left out is detected."
    yield table(("flag", "meaning"), shared)


def command_parsers(parser: argparse.ArgumentParser) -> Iterator[argparse.ArgumentParser]:
    groups = [a.choices for a in arguments(parser) if isinstance(a.choices, dict) and a.nargs]
    if not groups:
        yield parser
    for group in groups:
        for command in group.values():
            yield from command_parsers(command)


def arguments(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    return [action for action in parser._actions if action.dest != "help"]


def spelling(action: argparse.Action) -> str:
    value = "|".join(action.choices) if action.choices else action.metavar or action.dest.upper()
    return " ".join(
        filter(None, [", ".join(action.option_strings), action.nargs != 0 and str(value)])
    )


def argument_row(action: argparse.Action) -> tuple[str, str]:
    return f"`{spelling(action)}`", (action.help or "") % vars(action)


def public_objects() -> dict[str, Any]:
    """Every public class, function, method and property, except the layers, by its full name."""
    first = ["Matcher", "read_pairs", "Pairs", "tune", "study"]
    names = dict.fromkeys([*first, *keras_mpcnn.__all__])
    top = {n: getattr(keras_mpcnn, n) for n in names} | {"Page": Page, "create_app": create_app}
    found = {}
    for name, value in top.items():
        found[name] = value
        for member, raw in vars(value).items() if inspect.isclass(value) else ():
            if member[0] != "_" and (inspect.isroutine(raw) or isinstance(raw, property)):
                found[f"{name}.{member}"] = getattr(value, member)
    return found | {name: getattr(sklearn, name) for name in sklearn.__all__}


def public_layers() -> dict[str, type]:
    from keras_mpcnn import layers

    return {name: getattr(layers, name) for name in layers.__all__}


def api_page() -> Iterator[str]:
    yield from (NOTICE.format("docstrings"), API_INTRODUCTION)
    for name, value in public_objects().items():
        yield f"{'###' if '.' in name else '##'} {name}"
        if not (isinstance(value, property) or value in (Page, keras_mpcnn.InputError)):
            yield f"```text\n{signature(name, value)}\n```"
        for title, text in sections(value).items():
            yield section_as_markdown(title, text)
    yield LAYERS_INTRODUCTION
    rows = [
        (
            f"[`{name}`](../{layer.__module__.replace('.', '/')}.py)",
            sections(layer)[""].splitlines()[0],
        )
        for name, layer in public_layers().items()
    ]
    yield table(("layer", "what it does"), rows)


def signature(name: str, value: Any) -> str:
    """The call without its type annotations, which Python's versions spell differently."""
    parameters = inspect.signature(value).parameters.values()
    plain = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return filled(f"{name}{inspect.Signature(plain)}", subsequent_indent="    ")


def sections(value: Any) -> dict[str, str]:
    """A docstring's parts by their titles, such as "Args". The opening text has the title ""."""
    opening, *rest = re.split(r"(?m)^([A-Z][a-z ]+):\n(?=    )", inspect.getdoc(value) or "")
    texts = (textwrap.dedent(text).strip() for text in rest[1::2])
    return {"": opening.strip()} | dict(zip(rest[::2], texts, strict=True))


def entries(section: str) -> dict[str, str]:
    """The names and descriptions of a section such as "Args"."""
    found = re.findall(r"(?ms)^([*\w]+): (.*?)(?=^\S|\Z)", section)
    return {name: " ".join(text.split()) for name, text in found}


def section_as_markdown(title: str, text: str) -> str:
    if title in ("Args", "Attributes"):
        header = ("argument" if title == "Args" else "attribute", "meaning")
        return table(header, [(f"`{name}`", meaning) for name, meaning in entries(text).items()])
    if title == "Example":
        return f"```pycon\n{text}\n```"
    return with_links(filled(f"**{title}:** {text}") if title else text)


def with_links(text: str) -> str:
    return re.sub(r"docs/(\w+\.md)", r"[\g<0>](\1)", text)


def table(header: tuple[str, str], rows: list[tuple[str, str]]) -> str:
    def cell(text: str) -> str:
        return with_links(text).replace("|", r"\|")

    return "\n".join(f"| {cell(a)} | {cell(b)} |" for a, b in [header, ("---", "---"), *rows])


def filled(text: str, **options: Any) -> str:
    return textwrap.fill(text, 100, break_on_hyphens=False, break_long_words=False, **options)


if __name__ == "__main__":
    for filename, page in pages().items():
        Path(__file__).with_name(filename).write_text(page, encoding="utf-8")
