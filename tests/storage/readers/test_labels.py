import pytest

from nodelore.errors import InputError


@pytest.fixture
def labels(read):
    return lambda cells, **settings: read({"label": cells}, **settings).nodes["label"].to_list()


def test_names_are_kept_and_blanks_are_unlabelled(labels):
    assert labels([1.0, -1.0, float("nan"), 1.0]) == ["1", "-1", None, "1"]
    assert labels(["#1", "007", " ", "#1", "C++", "C#", "7"]) == ["#1", "007", None, "#1", "C++", "C#", "7"]


def test_near_duplicates_take_the_commonest_spelling(read, labels):
    graph = read({"label": ["data  base", "Data Base", "Data Base ", "x"]})
    assert graph.nodes["label"].to_list() == ["Data Base"] * 3 + ["x"]
    assert '"data  base" into "Data Base"' in " ".join(graph.notes)
    assert labels(["a", "a", "b"], classes=("A", "B")) == ["A", "A", "B"]


@pytest.mark.parametrize("placeholder", ["NULL", "\\N", "Uncategorized"])
def test_a_common_placeholder_must_be_explained(placeholder, labels):
    cells = [placeholder, "a", "a", "b"]
    with pytest.raises(InputError, match=r"25% of rows.*--unlabelled.*--classes"):
        labels(cells)
    assert labels(cells, unlabelled=(placeholder.lower(),))[0] is None
    assert labels(cells, classes=("a", "b"))[0] is None
    assert labels(cells, classes=(placeholder,)) == cells
    assert labels(cells + ["b"] * 16)[0] is None


@pytest.mark.parametrize(
    "cells",
    [
        [["a"], ["b"], ["b", "a"], [], ["a"]],
        ["['a']", "['b']", "['b', 'a']", "[]", "['a']"],
        *(["a", "b", f"b{joint}a", "", "a"] for joint in (", ", ";", " | ")),
    ],
)
def test_several_labels_in_a_cell(cells, labels):
    with pytest.raises(InputError, match=r'row 3: "b.*a".*--positive.*whole_labels'):
        labels(cells)
    assert labels(cells, positive="a") == ["a", "not a", "a", None, "a"]
    assert len(set(labels(cells, whole_labels=True))) == 4


def test_a_comma_within_one_name_is_not_several_labels(labels):
    cells = ["Patio, Lawn & Garden", "Paris, France", "Lyon, France", "France", "[draft]"] * 2
    assert labels(cells) == cells


@pytest.mark.parametrize(
    ("cells", "settings", "message"),
    [
        (["a", "A", None], {}, "only one class"),
        (list("abcd"), {}, "unique to each row"),
        (list("abcabc"), {"max_classes": 2}, "max_classes"),
        (["a|b", "b"], {"positive": "c"}, 'one of: "b", "a"'),
        (["a|b", "b"], {"positive": "b"}, "every labelled row"),
    ],
)
def test_labels_that_nothing_can_be_learned_from(cells, settings, message, labels):
    with pytest.raises(InputError, match=message):
        labels(cells, **settings)


def test_one_example_of_each_class_or_none_is_enough(labels):
    assert labels(["a", "b", None, None, None])[:2] == ["a", "b"]
    assert labels([None, None]) == [None, None]
