"""Data flows one way, scoring loads no training framework, and each rule has one home."""

import ast
import re
from pathlib import Path

import keras_mpcnn
from keras_mpcnn.store.weights import Layer
from tests.support import python

ROOT = Path(keras_mpcnn.__file__).parent
MODULES = {path: path.relative_to(ROOT).parts[0].removesuffix(".py") for path in ROOT.rglob("*.py")}

WITHOUT_KERAS = """
version errors _utils config presets data tasks text store runtime retrieval teaching jobs prepare
""".split()  # noqa: SIM905
# A front end makes its own layers, and imports Keras only inside those methods.
ORDER = [*WITHOUT_KERAS[:-3], "layers", "frontends", *WITHOUT_KERAS[-3:], "modeling", "training"]
ORDER += ["export", "report", "fitted", "matcher", "tuning", "sklearn", "spark", "serve", "cli"]

# Besides the public API, a command may read and write tables, check outputs, and format results.
FOR_COMMANDS = re.compile(
    r"(cli|serve|data|_utils|errors|version|config|presets)\b|store\.destinations|tasks\.tables"
    r"|export\.request\.FORMATS|tuning\.study_report\.study_text"
)


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def private_imports_of(path):
    inner = (
        n.removeprefix("keras_mpcnn.") for n in imports_of(path) if n.startswith("keras_mpcnn.")
    )
    return [name for name in inner if name not in keras_mpcnn.__all__]


def test_a_package_imports_only_from_those_before_it():
    for path, package in MODULES.items():
        if not package.startswith("__"):
            for name in private_imports_of(path):
                assert ORDER.index(name.split(".")[0]) <= ORDER.index(package), f"{path}: {name}"
        if package in WITHOUT_KERAS:
            assert not {name.split(".")[0] for name in imports_of(path)} & {"keras", "tensorflow"}


def test_the_top_level_is_small_and_its_docstring_lists_every_package():
    assert len(list(ROOT.glob("*.py"))) <= 8
    packages = [path.parent.name for path in ROOT.glob("[a-z]*/__init__.py")]
    assert not [name for name in packages if f"\n    {name} " not in keras_mpcnn.__doc__]


def test_commands_go_through_the_public_api():
    for path in (ROOT / "cli").glob("*.py"):
        assert not [name for name in private_imports_of(path) if not FOR_COMMANDS.match(name)], path


def test_only_modeling_finds_a_layer_by_its_name():
    assert {package for path, package in MODULES.items() if "get_layer(" in path.read_text()} == {
        "modeling"
    }


def test_only_front_ends_ask_which_one_a_model_has():
    question = re.compile(
        r"(?<!frontends)\.(transformer|is_untrained|context_layers|cross_encoder)\b(?![,)])"
    )
    asking = {package for path, package in MODULES.items() if question.search(path.read_text())}
    assert asking == {"config", "frontends", "store"}


def test_a_stored_weights_name_is_spelled_in_one_place():
    spelled = re.compile(rf"""["']({"|".join(Layer)})/""")
    spelling = [path.name for path in MODULES if spelled.search(path.read_text())]
    assert spelling == ["models.py"]  # the migration of a name that is no longer stored


def test_only_the_command_line_spells_flags_in_its_messages():
    def messages(path):
        tree = ast.parse(path.read_bytes())
        for node in ast.walk(tree):
            is_log = isinstance(node, ast.Call) and ast.unparse(node.func).startswith("log.")
            if is_log or isinstance(node, ast.Raise):
                yield ast.unparse(node)

    for path, package in MODULES.items():
        if package != "cli":
            assert not [text for text in messages(path) if re.search(r"[ '\"]--[a-z]", text)], path


def test_importing_the_package_and_its_commands_is_light():
    script = "import sys, keras_mpcnn.cli as c; c.build_parser(); print(*sys.modules)"
    loaded = set(python("-c", script).stdout.split())
    assert "keras_mpcnn.matcher" in loaded
    assert not {"tensorflow", "keras", "scipy", "nltk", "onnx"} & loaded
