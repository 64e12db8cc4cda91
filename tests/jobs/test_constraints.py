"""`same`, `labels` and `top_k`, which hold with any model."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_mpcnn import InputError, Matcher

DOG, BOAT = "the dog eats bread", "a red boat"


@pytest.fixture(scope="module")
def matcher(duplicates):
    return Matcher.load(duplicates.folder)


def rights(links):
    return [link["right_id"] for link in links]


def labelled(*rows):
    return [dict(zip(("text_a", "text_b", "label"), row, strict=True)) for row in rows]


@pytest.mark.parametrize("unique", ["none", "right"])
def test_a_link_stays_in_its_country_among_many_copies(matcher, unique):
    countries = [f"land {number}" for number in range(60)]
    left, right = ({"text": [DOG] * 60, "country": own} for own in (countries, countries[::-1]))
    links = matcher.link(left, right, same="country", unique=unique)
    assert rights(links) == [*range(59, -1, -1)]


def test_an_empty_cell_rules_nothing_out(matcher):
    left = {"text": [DOG, BOAT, "a cat sings"], "country": ["", "FR", "fr"]}
    right = {"text": [DOG, BOAT, "a cat sings"], "country": ["DE", None, "DE"]}
    assert rights(matcher.link(left, right, same="country")) == [0, 1, None]


@given(
    st.lists(st.tuples(st.sampled_from([DOG, BOAT]), st.sampled_from(["", "x", "y"])), min_size=1)
)
@settings(max_examples=30)
def test_no_cluster_has_two_values_and_copies_with_one_value_share_one(matcher, rows):
    table = [{"text": text, "country": country} for text, country in rows]
    clusters = matcher.dedupe(table, same="country")
    for row, cluster in zip(rows, clusters, strict=True):
        assert cluster == clusters[rows.index(row)]
        members = [own for own, its in zip(rows, clusters, strict=True) if its == cluster]
        assert len({country for _, country in members} - {""}) <= 1


def test_a_mistyped_column_is_named(matcher):
    with pytest.raises(InputError, match=r"same.*contry"):
        matcher.dedupe({"text": [DOG], "country": ["FR"]}, same="contry")


@pytest.mark.parametrize("unique", ["none", "right"])
def test_a_labelled_pair_is_linked_as_it_was_labelled(matcher, unique):
    left, right = [DOG, BOAT, "a cat sings"], [DOG, BOAT, "a cat sings", "someone reads"]
    labels = labelled((DOG, DOG, "no"), (BOAT, "Someone reads", "yes"))
    links = matcher.link(left, right, labels=labels, unique=unique)
    assert rights(links) == [None, 3, 2]
    assert links[1]["score"] == pytest.approx(matcher.predict([(BOAT, right[3])])[0], abs=1e-5)


def test_a_labelled_match_takes_its_right_row_from_a_better_one(matcher):
    links = matcher.link([DOG, BOAT], [DOG], labels=labelled((BOAT, DOG, 1)), unique="right")
    assert rights(links) == [None, 0]


def test_labels_join_and_part_clusters(matcher):
    texts = [DOG, f"{DOG} .", BOAT, f"{BOAT} ."]
    assert matcher.dedupe(texts, 0.5) == [0, 0, 1, 1]
    assert matcher.dedupe(texts, 0.5, labels=[(0, 1, 0)]) == [0, 1, 2, 2]
    assert matcher.dedupe(texts, 0.5, labels=[(0, 2, 1)]) == [0, 0, 0, 0]
    assert matcher.dedupe(texts, 0.5, labels=[(0, 2, 1), (1, 3, 0)]) == [0, 1, 0, 2]
    assert matcher.dedupe([DOG, DOG], labels=[(0, 1, 0)]) == [0, 1]


def test_labels_that_contradict_each_other_are_named(matcher, caplog):
    matcher.dedupe([DOG, BOAT, "a cat"], labels=[(0, 1, 1), (1, 2, 1), (0, 2, 0)])
    assert "Rows 0 and 2" in caplog.text


def test_a_label_that_is_no_answer_is_refused(matcher):
    with pytest.raises(InputError, match='"maybe" does not say whether'):
        matcher.dedupe([DOG, BOAT], labels=labelled((DOG, BOAT, "maybe")))


def test_runners_up_follow_the_match(matcher):
    right = [BOAT, "the dog eats", DOG, "a cat sings"]
    (link,) = matcher.link([DOG], right, top_k=3)
    hits = [hit["corpus_id"] for hit in matcher.rank(DOG, right, 3)]
    assert rights([link, *link["others"]]) == hits
    assert "others" not in matcher.link([DOG], right)[0]
    (unlinked,) = matcher.link(["the dog eats a apple"], right, threshold=1, top_k=2)
    assert (unlinked["right_id"], unlinked["score"]) == (None, unlinked["others"][0]["score"])
