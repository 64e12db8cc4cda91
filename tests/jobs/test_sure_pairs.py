import pytest

from keras_mpcnn.jobs import sure_pairs
from tests.support import retyped, shops


def texts(rows):
    return [" ".join([*row.values()][1:]) for row in rows]


def sure(found):
    return {frozenset((own.text, m)) for own in found if own.is_sure for m in own.matches}


@pytest.mark.parametrize(("rows", "shared"), [(5, 3), (50, 50), (600, 90), (2000, 20)])
def test_the_sure_pairs_of_two_tables_are_their_matches(rows, shared):
    left = shops(rows)
    right = [*retyped(left[:shared]), *shops(rows - shared, seed=1)]
    matches = {*map(frozenset, zip(texts(left[:shared]), texts(right), strict=False))}
    found = sure(sure_pairs.across(texts(left), texts(right)))
    assert matches <= found
    assert len(found) <= 1.2 * shared


def test_tables_that_share_nothing_have_no_sure_pair():
    assert not sure(sure_pairs.across(texts(shops(1000)), texts(shops(1000, seed=1))))
    assert not sure(sure_pairs.within(texts(shops(1000))))


def test_a_small_table_is_found_in_a_large_one_on_either_side():
    large = shops(6000)
    sides = texts(large), texts(retyped(large[:8]))
    assert len(sure(sure_pairs.across(*sides))) == len(sure(sure_pairs.across(*sides[::-1]))) == 8


def test_a_row_of_one_table_has_all_its_duplicates_before_the_gap():
    rows = shops(100)
    once = retyped(rows[:20])
    table = texts([*rows, *once, *retyped(once)])
    (own,) = (own for own in sure_pairs.within(table) if own.text == table[0])
    assert (own.is_sure, {*own.matches}) == (True, {table[100], table[120]})
    assert len(own.near_misses) == 3


@pytest.mark.parametrize("table", [["only one"], ["???", "!!!"], ["abc", "xyz"]])
def test_rows_with_no_neighbours(table):
    assert not sure(sure_pairs.within(table))
    assert not sure(sure_pairs.across(table, ["nothing alike"]))
