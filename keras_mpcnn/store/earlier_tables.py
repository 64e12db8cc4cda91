"""Telling a table that a command wrote, and can write again, from one that holds a person's work.

Labels may be in a column of any name. So a table is taken to be a person's unless it ends with the
columns that a command adds, and those hold what a command would put there.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from keras_mpcnn.data import Label, ReadOptions
from keras_mpcnn.data.cells import as_number, as_text, is_blank
from keras_mpcnn.data.formats import open_table
from keras_mpcnn.data.names import hints_at_label
from keras_mpcnn.data.table import NoRowsError
from keras_mpcnn.errors import InputError

Rows = Iterable[list[Any]]


def is_earlier_output(path: Path, inputs: Iterable[object], classes: Sequence[Label] = ()) -> bool:
    """Whether the table at `path` is empty, or as a command left it.

    `inputs` are those of the command that would replace it. `classes` are the labels that this
    command writes after each score, if it writes any.
    """
    try:
        with _opened(path) as (header, rows):
            match [*map(_bare, header)]:
                case ["text_a", "text_b", "label", *cells] if all(map(_is_of_a_side, cells)):
                    return all(is_blank(row[2]) for row in rows)
                case [*copied, "cluster", "representative", "score"]:
                    is_ours = _follow_their_representatives(rows)
                case [*copied, "score"]:
                    is_ours = _are_computed(row[-1] for row in rows)
                case [*copied, "score", "label"]:
                    is_ours = _follow_their_scores(rows, [*map(as_text, classes)])
                case _:
                    return False
        return is_ours and _are_copies(_filled_labels(path, len(copied)), inputs)
    except NoRowsError:
        return _has_no_pair(path)
    except InputError:
        return False


@contextmanager
def _opened(path: Path, header: bool | None = True) -> Iterator[tuple[list[str], Rows]]:
    with open_table(path, ReadOptions(header=header)) as table:
        width = len(table.header)
        yield table.header, (cells + [""] * (width - len(cells)) for _, cells in table.rows)


def _has_no_pair(path: Path) -> bool:
    """What was taken for a header with no rows may be a person's only row."""
    try:
        with _opened(path, header=False) as (_, rows):
            return all(len(row) < 2 or row == ["text_a", "text_b", "label"] for row in rows)
    except InputError as error:
        return isinstance(error, NoRowsError)


def _is_of_a_side(name: str) -> bool:
    return name.startswith(("left_", "right_"))


def _follow_their_representatives(rows: Rows) -> bool:
    """A person who moves a row to another cluster leaves it with the wrong representative."""
    pairs = {(as_text(row[-3]), as_text(row[-2])) for row in rows}
    clusters, representatives = ({pair[side] for pair in pairs} for side in (0, 1))
    return len(pairs) == len(clusters) == len(representatives) and all(map(str.isdecimal, clusters))


def _are_computed(scores: Iterable[Any]) -> bool:
    """Nobody types a grade with seven decimals. Only copies get a round score, and all the same."""
    seen = set()
    for score in (as_number(as_text(score)) for score in scores if not is_blank(score)):
        if score is None or score != round(score, 6):
            return score is not None
        seen.add(score)
    return len(seen) < 2


def _follow_their_scores(rows: Rows, classes: list[str]) -> bool:
    """Whether each row has one of the classes, and a threshold on the score divides two classes."""
    highest_negative, lowest_positive = -1.0, 2.0
    for *_, cell, label in rows:
        if (score := as_number(as_text(cell))) is None or as_text(label) not in classes:
            return False
        if as_text(label) == classes[0]:
            highest_negative = max(highest_negative, score)
        else:
            lowest_positive = min(lowest_positive, score)
    return len(classes) > 2 or highest_negative < lowest_positive


def _filled_labels(path: Path, columns: int | None = None) -> set[str]:
    """The names of the labels among the first `columns`, without those that are still empty."""
    with _opened(path, header=True if columns else None) as (header, rows):
        empty = {at for at, name in enumerate(header[:columns]) if hints_at_label(_bare(name))}
        filled: set[int] = set()
        for row in rows:
            filled |= {at for at in empty if not is_blank(row[at])}
            if not (empty := empty - filled):
                break
        return {_bare(header[at]) for at in filled}


def _are_copies(labels: set[str], inputs: Iterable[object]) -> bool:
    """Whether an output has these labels from its inputs, and not from a person's later edit."""
    for source in (Path(str(source)).expanduser() for source in inputs if source):
        if not (labels and source.is_file()):  # a pipe can be read only once
            return True
        with suppress(InputError):  # such as lines of text
            labels = labels - _filled_labels(source)
    return not labels


def _bare(name: str) -> str:
    """The name without the prefixes that a command gives a column whose name is taken."""
    return re.sub("^(predicted_|match_)+", "", name)
