"""Describes the public surface as JSON.

To pin a release, run `python -m tests.surface.surface`, and delete the names that no doc shows.
"""

import argparse
import contextlib
import inspect
import io
import json
import shutil
import tempfile
from pathlib import Path

import onnx

import keras_mpcnn
from keras_mpcnn import layers
from keras_mpcnn.cli import build_parser, main

FORMATS = Path(__file__).parents[1] / "formats"
TINY = "--vectors vectors.txt --epochs 1 --set filters=4"
COMMANDS = {
    "train": f"train classes.csv --out trained --preset smcnn --test held.csv {TINY}",
    "evaluate": "evaluate model-1 classes.csv",
    "predict": "predict model-1 one two",
    "rank": "rank model-1 dog --candidates corpus.txt",
    "search": "search model-1 dog --corpus corpus.txt",
    "dedupe": "dedupe model-1 corpus.txt",
    "export": "export model-1 --out ids.onnx --input ids",
    "export --encoder": "export model-1 --out encoder.onnx --encoder",
    "data check": "data check pairs.csv --vectors vectors.txt",
    "data convert": "data convert pairs.csv",
    "tune": f"tune pairs.csv --out search-1 --preset smcnn-comp --space space.toml --trials 2 {TINY}",  # noqa: E501
    "study": f"study study.toml --out study-1 {TINY}",
    "explain": "explain model-1 dog cat --out page.html",
    "report": "report model-1 classes.csv --out page.html",
}


def signatures():
    """Each public function, class and method, with its parameters as [name, kind, default]."""

    def parameters(function):
        found = inspect.signature(function).parameters.values()
        return [
            [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)] for p in found
        ]

    described = {}
    for module in (keras_mpcnn, layers):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            described[path] = [] if name == "InputError" else parameters(value)
            for member in vars(value) if inspect.isclass(value) else ():
                if not member.startswith("_"):
                    attribute = getattr(value, member)
                    is_method = inspect.isroutine(attribute)
                    described[f"{path}.{member}"] = parameters(attribute) if is_method else []
    return described


def flags(parser=None, command="mpcnn"):
    """Each argument of each command, with what a script that passes it depends on."""
    described, position = {}, 0
    for action in (parser or build_parser())._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, inner in action.choices.items():
                described |= flags(inner, f"{command} {name}")
            continue
        position += not action.option_strings
        for name in action.option_strings or [f"argument {position}"]:
            described[f"{command} {name}"] = {
                "takes_value": action.nargs != 0,
                "required": action.required,
                "choices": list(action.choices or ()),
                "default": str(action.default),
            }
    return described


def outputs(folder):
    """Run every command in `folder`. Gives the keys of its JSON, and the names in each export."""
    shutil.copytree(FORMATS / "inputs", folder, dirs_exist_ok=True)
    for name in ("model-1", "search-1", "study-1"):
        shutil.copytree(FORMATS / name, folder / name)
    rows = json.loads((FORMATS / "scores-1.json").read_bytes())["dev"]
    lines = ["sentence1,sentence2,label", *(",".join(row) for row in rows)]
    (folder / "classes.csv").write_text("\n".join(lines), encoding="utf-8")
    held = [lines[0], *(f"then {line}" for line in lines[1:])]
    (folder / "held.csv").write_text("\n".join(held), encoding="utf-8")

    described = {}
    for name, command in COMMANDS.items():
        with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as printed:
            assert main([*command.split(), "--json"]) == 0, command
        described[name] = sorted(set(_keys(json.loads(printed.getvalue()))))
    for name in ("trained/model.onnx", "ids.onnx", "encoder.onnx"):
        model = onnx.load(folder / name)
        described[name] = [
            *(f"input {_typed(value)}" for value in model.graph.input),
            *(f"output {i} {_typed(value)}" for i, value in enumerate(model.graph.output)),
            *(f"metadata {entry.key}" for entry in model.metadata_props),
        ]
    described["ids.vocabulary.json"] = sorted(
        json.loads((folder / "ids.vocabulary.json").read_bytes())
    )
    described["options"] = sorted(
        json.loads((folder / "trained/config.json").read_bytes())["options"]
    )
    return described


def _keys(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from _keys(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from _keys(item, f"{path}.{key}")


def _typed(value):
    tensor = value.type.tensor_type
    return (
        f"{value.name} {onnx.TensorProto.DataType.Name(tensor.elem_type)} {len(tensor.shape.dim)}d"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        parts = {"signatures": signatures(), "flags": flags(), "outputs": outputs(Path(scratch))}
    lines = (
        f'"{part}": {{\n'
        + ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in own.items())
        for part, own in parts.items()
    )
    print("{\n" + "\n},\n".join(lines) + "\n}\n}")
