"""A program written against a release keeps working. Each JSON file here pins one release.

Only what a manual shows is pinned, and the ways to call it.
The surface may grow. A failure here is a break: mend the code, and leave these files as they are.
"""

import json
from pathlib import Path

import pytest

from tests.surface import surface

RELEASES = {p.stem: json.loads(p.read_bytes()) for p in Path(__file__).parent.glob("*.json")}
each_release = pytest.mark.parametrize("release", RELEASES.values(), ids=RELEASES)


def is_variadic(parameter):
    return parameter[1].startswith("VAR_")


@each_release
def test_every_call_still_fits_its_signature(release):
    current = surface.signatures()
    assert not release["signatures"].keys() - current.keys()
    for name, before in release["signatures"].items():
        now = current[name]
        positional = [p for p in before if p[1].startswith("POSITIONAL")]
        assert now[: len(positional)] == positional, name
        assert not [p for p in before if p not in now], name
        assert not [p for p in now if p not in before and p[2] is None and not is_variadic(p)], name


@each_release
def test_every_command_line_still_parses(release):
    current, commands = surface.flags(), {name.partition(" -")[0] for name in release["flags"]}
    assert not release["flags"].keys() - current.keys()
    for name, now in current.items():
        if before := release["flags"].get(name):
            assert (now["takes_value"], now["default"]) == (
                before["takes_value"],
                before["default"],
            )
            assert now["required"] <= before["required"], name
            assert not now["choices"] or set(before["choices"]) <= set(now["choices"]), name
        elif name.partition(" -")[0].partition(" argument")[0] in commands:
            assert not now["required"], name


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    return surface.outputs(tmp_path_factory.mktemp("surface"))


@pytest.mark.slow
@each_release
def test_json_keys_onnx_names_and_options_remain(release, outputs):
    for name, before in release["outputs"].items():
        assert not set(before) - set(outputs[name]), name
        inputs = [[n for n in names if n.startswith("input ")] for names in (before, outputs[name])]
        assert inputs[0] == inputs[1], name
