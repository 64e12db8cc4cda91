from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from keras_mpcnn.data import Pairs, Splits, hold_out, read_pairs, read_split, read_splits
from keras_mpcnn.data.splits import hold_out_by_text
from keras_mpcnn.errors import InputError


def distinct_pairs(labels, groups=None):
    return Pairs([f"a{row}" for row in range(len(labels))], ["b"] * len(labels), labels, groups)


def rows(pairs):
    return list(zip(pairs.text_a, pairs.text_b, pairs.labels, pairs.groups, strict=True))


def unordered_texts(pairs):
    return {frozenset([a.lower().strip(), b.lower().strip()]) for a, b, *_ in rows(pairs)}


def by_text(pairs, share, seed=None):
    return hold_out_by_text(pairs, share, np.zeros(len(pairs), bool))


TEXTS = st.sampled_from(["a", "A", "a ", *"bcdefgh"])
either_way = pytest.mark.parametrize("split", [hold_out, by_text])


@either_way
@given(
    st.lists(st.tuples(TEXTS, TEXTS, st.integers(0, 3), st.integers(0, 30)), min_size=1),
    st.floats(0.01, 0.99),
    st.integers(0, 9),
)
def test_nothing_leaks_and_nothing_is_lost(split, table, share, seed):
    pairs = Pairs(*zip(*table, ("apart", "from all", 0, -1), strict=True))
    rest, held = split(pairs, share, seed)
    assert len(rest) > 0 < len(held)
    assert Counter(rows(rest) + rows(held)) == Counter(rows(pairs))
    assert set(rest.groups).isdisjoint(held.groups)
    assert unordered_texts(rest).isdisjoint(unordered_texts(held))


@either_way
@given(st.lists(st.sampled_from("xxxxxyyz")), st.floats(0.01, 0.99))
def test_every_class_is_trained_on_and_held_out_if_it_has_two_rows(split, labels, share):
    repeated = {label for label, count in Counter(labels).items() if count > 1}
    assume(repeated)
    rest, held = split(distinct_pairs(labels), share, seed=0)
    assert (set(rest.labels), set(held.labels)) == (set(labels), repeated)


def test_classes_are_held_out_in_proportion_and_by_the_seed():
    pairs = distinct_pairs(["no"] * 900 + ["yes"] * 100)
    assert Counter(hold_out(pairs, 0.1, seed=1)[1].labels) == {"no": 90, "yes": 10}
    assert hold_out(pairs, 0.1, seed=1) == hold_out(pairs, 0.1, seed=1) != hold_out(pairs, 0.1, 2)


def test_scores_and_groups_are_held_out_in_their_share():
    assert len(hold_out(distinct_pairs(range(500)), 0.2, seed=0)[1]) == 100
    questions = distinct_pairs([1, 0, 0, 0, 0] * 100, [row // 5 for row in range(500)])
    assert len(set(hold_out(questions, 0.2, seed=0)[1].groups)) == 20


def test_a_pair_falls_on_the_same_side_whatever_the_other_rows_and_their_order():
    pairs = distinct_pairs([0, 1] * 1000)
    held = set(by_text(pairs, 0.1)[1].text_a)
    assert 170 < len(held) < 230
    some = pairs.take(range(700, 0, -1))
    swapped = Pairs(some.text_b, [text.upper() for text in some.text_a], some.labels)
    assert {text.lower() for text in by_text(swapped, 0.1)[1].text_b} == held & set(some.text_a)


def test_a_query_keeps_its_side_when_it_gains_candidates_and_another_number():
    def held(candidates, first_number):
        table = [
            (f"q{query}", f"c{query} {row}", int(row == 0), first_number + query)
            for query in range(200)
            for row in range(candidates)
        ]
        return set(by_text(Pairs(*zip(*table, strict=True)), 0.1)[1].text_a)

    assert held(2, 0) == held(5, 1000)


def test_what_was_learned_is_not_held_out():
    pairs = distinct_pairs([0, 1] * 100)
    held = hold_out_by_text(pairs, 0.5, np.arange(200) < 150)[1]
    assert set(held.text_a) <= set(pairs.text_a[150:])


def test_too_little_to_split():
    with pytest.raises(InputError, match="at least 2 distinct pairs"):
        hold_out(Pairs(["a", "B"], ["b", "A"], [1, 1]), 0.1, seed=0)
    with pytest.raises(InputError, match=r"at least 2 groups.*\n.*dev="):
        hold_out(distinct_pairs([0, 1], ["q", "q"]), 0.1, seed=0)


def test_a_file_has_only_a_training_split(samples, expected):
    assert read_splits(samples / "same/clean.csv") == Splits(expected)
    assert read_split(samples / "same/clean.csv", "test") == expected


def test_castor_folders(saved, tmp_path):
    for split, ids in {"train": "7\n7\n", "test": "1\n2\n"}.items():
        files = {"a.toks": f"{split}\nb\n", "b.toks": "c\r\nd", "sim.txt": "1\n0\n", "id.txt": ids}
        for name, content in files.items():
            saved(content, f"castor/{split}/{name}")
    train = Pairs(["train", "b"], ["c", "d"], [1, 0], ["7", "7"])
    test = Pairs(["test", "b"], ["c", "d"], [1, 0])
    assert read_splits(tmp_path / "castor") == Splits(train, None, test)
    assert read_pairs(tmp_path / "castor/test") == test
    with pytest.raises(InputError, match="no dev split, only train and test"):
        read_split(tmp_path / "castor", "dev")

    saved("1\n", "castor/train/sim.txt")
    assert read_split(tmp_path / "castor", "test") == test
    with pytest.raises(InputError, match=r"a.toks has 2 lines and sim.txt has 1"):
        read_pairs(tmp_path / "castor")
