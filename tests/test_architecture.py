"""Data flows one way, and scoring loads no training framework."""

import ast
from pathlib import Path

import keras_mpcnn
from tests.support import python

WITHOUT_KERAS = """
version errors messages atomic config presets metrics neighbours data demo tasks text positives
checks trained evaluation model_card folder runtime teaching sources continuation prepared
preparation shortlist
""".split()  # noqa: SIM905
ORDER = [*WITHOUT_KERAS, "layers", "models", "keras_scorer", "training", "export", "report"]
ORDER += ["matcher", "tuning", "cli"]


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_a_module_imports_only_from_those_before_it():
    root = Path(keras_mpcnn.__file__).parent
    for path in set(root.rglob("*.py")) - set(root.glob("__*.py")):
        own = path.relative_to(root).parts[0].removesuffix(".py")
        for package, *inner in (name.split(".") for name in imports_of(path)):
            if package == "keras_mpcnn":
                assert ORDER.index(inner[0]) <= ORDER.index(own), f"{path} imports {inner[0]}"
            assert not (own in WITHOUT_KERAS and package in ("keras", "tensorflow")), path


def test_importing_the_package_and_its_commands_is_light():
    result = python("-c", "import sys, keras_mpcnn.cli; print(*sys.modules)")
    assert "keras_mpcnn.matcher" in result.stdout.split()
    assert not {"tensorflow", "keras", "scipy", "nltk", "onnx"} & set(result.stdout.split())
