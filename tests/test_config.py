import re
from pathlib import Path

import numpy as np
import pytest

from keras_mpcnn import InputError, Matcher
from keras_mpcnn.config import Config
from keras_mpcnn.presets import configure


@pytest.mark.parametrize(
    ("name", "spelled", "value"),
    [
        ("widths", "1,2", (1, 2)),
        ("widths", "[3]", (3,)),
        ("widths", 3, (3,)),
        ("poolings", ["max", "MIN"], ("max", "min")),
        ("vertical", "none", ()),
        ("attention", "none", "none"),
        ("symmetric", "False", False),
        ("learning_rate", "1e-4", 1e-4),
        ("filters", np.int64(50), 50),
        ("epochs", "auto", None),
        ("positive_label", "None", "None"),
    ],
)
def test_spellings(name, spelled, value):
    assert configure("default", {name: spelled}, "similarity").options()[name] == value


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"filtres": 3}, "Did you mean filters"),
        ({"filters": "many"}, "a whole number"),
        ({"filters": 2.5}, "a whole number"),
        ({"dropout": 1}, "at least 0 and below 1"),
        ({"learning_rate": "nan"}, "at least"),
        ({"attention": "fancy"}, "one of none, basic"),
        ({"widths": ""}, "is empty"),
        ({"preset": "heavy"}, "Choose from default"),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises(InputError, match=message):
        Matcher(**arguments)


def test_symmetry_follows_the_task_and_yields_to_the_user():
    kinds = ["similarity", "binary", "multiclass", "ranking"]
    assert [configure("default", {}, kind).model.symmetric for kind in kinds] == [1, 1, 0, 0]
    assert not configure("default", {"symmetric": False}, "binary").model.symmetric


def test_the_docs_list_exactly_the_options():
    page = (Path(__file__).parents[1] / "docs/options.md").read_text(encoding="utf-8")
    assert re.findall(r"^\| `(\w+)` \|", page, re.MULTILINE) == list(Config().options())


def test_a_run_that_began_without_spelling_keeps_its_filters():
    """Searches and studies of earlier releases go on with `spelling` off, and must match."""
    filters = [configure("default", {"spelling": on}).model.filters for on in (False, True)]
    assert filters == [128, 96]
