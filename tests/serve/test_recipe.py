"""`make test-server` installs export/server and uses it. This keeps its list in step with ours."""

import tomllib

from tests.support import ROOT


def test_its_requirements_are_among_the_packages_own():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extra = set(project["optional-dependencies"]["serve"])
    lines = (ROOT / "export/server/requirements.txt").read_text("utf-8").splitlines()
    listed = {line for line in lines if not line.startswith("#")}
    assert extra < listed < extra | set(project["dependencies"])
