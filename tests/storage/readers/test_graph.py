"""Columns, ids and links."""

from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest

from nodelore.errors import InputError
from nodelore.storage.readers import as_ids


def table(*names):
    return pl.DataFrame({name: [f"{name} {row % 2 if 'at' in name else row}" for row in range(4)] for name in names})


def test_obvious_columns_are_found_and_every_column_is_named(read):
    nodes = table("Abstract", "Paper ID", "TITLE", "Category", "venue")
    graph = read(nodes, {"weight": [1], "Dst": ["Paper ID 0"], "Src": ["Paper ID 1"]})
    assert graph.nodes.row(0)[:3] == ("Paper ID 0", "TITLE 0\nAbstract 0", "Category 0")
    assert graph.edges.rows() == [(1, 0)]
    assert graph.notes[:2] == [
        'nodes: using "Paper ID" as id, "TITLE" + "Abstract" as text, "Category" as label; ignoring "venue".',
        'edges: using "Src" as source, "Dst" as target; ignoring "weight".',
    ]


def test_the_standard_names_win(read):
    columns = read(table("_id", "id", "paper_id", "title", "text")).columns
    assert (columns["id"], columns["text"]) == ("id", ["text"])


def test_options_choose_and_join_columns(read):
    graph = read({"a": ["x", None], "b": [["y", "z"], ["w"]], "label": [1, 1]}, text=("B", "a"), label="")
    assert graph.nodes.select("text", "label").rows() == [("y z\nx", None), ("w", None)]


@pytest.mark.parametrize(
    ("names", "settings", "message"),
    [
        (["paper_id", "author_id", "text"], {}, '"paper_id", "author_id". Pick one with --id'),
        (["id", "text", "class", "topic"], {}, '"class", "topic". Pick one with --label'),
        (["paid", "text"], {}, '"paid", "text": choose with --id'),
        (["id", "blurb"], {}, "choose with --text"),
        (["id", "text"], {"label": "kind"}, 'no column "kind".*"id", "text" with --label'),
        (["id", "cat"], {"label": "cat", "text": ("cat",)}, "both text and label"),
        (["id", "text", "split"], {"split": "split", "group": "id"}, "only one kind"),
    ],
)
def test_a_doubtful_column_is_refused_with_the_candidates(names, settings, message, read):
    with pytest.raises(InputError, match=message):
        read(table(*names), **settings)


def test_the_id_rule():
    assert as_ids(pl.Series([1.0, 2.5, None, float("nan"), 1e15])).to_list() == ["1", "2.5", None, None, str(10**15)]
    assert as_ids(pl.Series([Decimal("7.00"), Decimal("7.50")])).to_list() == ["7", "7.50"]
    assert as_ids(pl.Series(["1.0", " a"], dtype=pl.Categorical)).to_list() == ["1.0", " a"]


@pytest.mark.parametrize("nodes", [[1, 2], [1.0, 2.0], ["1", "2"], ["1.0", "2.0"], ["#1", "2 "]])
@pytest.mark.parametrize("ends", [[1, 2], [1.0, 2.0], ["1", "2"]])
def test_ids_match_across_types(nodes, ends, read):
    assert read({"id": nodes}, {"source": ends[:1], "target": ends[1:]}).edges.rows() == [(0, 1)]


def test_ids_that_look_alike_stay_apart(read):
    nodes = {"id": ["007", "7", "2301.1", "2301.10", "a", "A", " a", "3"]}
    edges = {"source": [7, 7, 7, 7, 7], "target": ["007", "2301.10", "A", " a", "3.0"]}
    assert read(nodes, edges).edges["target"].to_list() == [0, 3, 5, 6]


def test_ids_that_spell_the_same_number_stay_apart(read):
    ids = ["7", "007", "+7", "0", "-0", "-7", "7 ", "9" * 30]
    for row, name in enumerate(ids):
        assert read({"id": [*ids, "1"]}, {"source": ["1"], "target": [name]}).edges.rows() == [(8, row)]


def test_ids_rounded_by_a_float_column_are_refused(read):
    with pytest.raises(InputError, match="rounded the id on row 2"):
        read({"id": [1.0, 1234567890123456789.0]})


def test_repeated_ids_merge_only_if_they_agree(read):
    graph = read({"id": list("abac"), "text": ["x", "y", "x ", "z"], "label": ["p", "q", "P", "q"], "n": [1, 2, 3, 4]})
    assert graph.nodes["id"].to_list() == list("abc") and "merged 1 repeated row" in " ".join(graph.notes)
    with pytest.raises(InputError, match='id "a" is on rows 1 and 3 with different text'):
        read({"id": list("aba")})
    with pytest.raises(InputError, match="rows 1 and 3 with different label"):
        read({"id": list("aba"), "text": list("xyx"), "label": list("pqq")})


def test_odd_links_are_counted_once_and_reported(read):
    graph = read({"id": list("abcd")}, {"source": [*"baacca", None], "target": list("abbcazb")})
    assert graph.edges.rows() == [(0, 1), (1, 0), (2, 0)]
    notes = " ".join(graph.notes)
    for expected in (
        '2 links to unknown ids: "", "z"',
        '1 self-link: "c"',
        "1 repeated link",
        "1 pair",
        'isolated: "d"',
    ):
        assert expected in notes


def test_mostly_unknown_ids_are_refused_unless_allowed(read):
    nodes, edges = {"id": list("ab")}, {"source": list("axy"), "target": list("baa")}
    with pytest.raises(InputError, match=r'2 of 3 links.*"x", "y".*allow_unknown_ids'):
        read(nodes, edges)
    assert read(nodes, edges, allow_unknown_ids=True).edges.rows() == [(0, 1)]


@pytest.mark.parametrize(
    "cell",
    ["#1042, #1077", "1042 1077", "[1042, 1077]", "['1042' '1077']", "1042;1077;", [1042, 1077], [1042.0, 1077.0]],
)
def test_a_column_of_neighbours(cell, read):
    graph = read({"id": [5, 1042, 1077], "see": [cell, None, cell[:0]]}, neighbours="see")
    assert graph.edges.rows() == [(0, 1), (0, 2)] and "dropped" not in " ".join(graph.notes)


def test_neighbours_may_hold_spaces_and_add_to_an_edge_file(read):
    nodes = {"id": ["New York", "New", "York"], "see": ["", "New York, York", "[]"]}
    assert read(nodes, {"u": ["York"], "v": ["New"]}, neighbours="see").edges.rows() == [(1, 0), (1, 2), (2, 1)]


def test_texts_that_are_missing_or_long(read):
    graph = read({"text": [None, "[SEP] " + "word " * 60_000, " "]})
    assert graph.nodes["text"].str.len_chars().to_list() == [0, 100_000, 0]
    assert "no text for 2 nodes" in " ".join(graph.notes) and "cut 1 text" in " ".join(graph.notes)


def test_split_values(read):
    graph = read({"split": ["Train", "valid", "validation", " DEV", "test", "", None], "text": list("abcdafg")})
    assert graph.nodes["split"].to_list() == ["train", "val", "val", "val", "test", None, None]
    assert '1 test node with the same text as a training node, which flatters the score: "n4"' in " ".join(graph.notes)
    assert read({"Subset": ["train", "test"]}).columns["split"] == "Subset"
    with pytest.raises(InputError, match='row 2 has "tset"'):
        read({"split": ["train", "tset"]})


@pytest.mark.parametrize(
    "value",
    [
        *(date(2024, 3, 15), datetime(2024, 3, 15), "2024-03-15", "2024/3/15", "15.03.2024", "3/15/2024"),
        *("15 March 2024", "Mar 15th, 2024", "15-Mar-2024", "2024-03-15T00:00:00.000Z", "2024-03-15 02:00+02:00"),
        *("Fri, 15 Mar 2024 00:00:00 GMT", "3/15/2024 12:00 AM"),
    ],
)
def test_dates(value, read):
    graph = read({"when": [value, None], "split": ["train", "test"]}, time="when")
    expected = datetime(2024, 3, 15, tzinfo=UTC).timestamp()
    assert graph.nodes.select("time", "split").rows() == [(expected, None), (None, None)]


def test_times_as_numbers_and_groups(read):
    graph = read({"year": ["2019", "NA", "2021.5"], "team": [1.0, 2.0, None]}, time="year", group="team")
    assert graph.nodes.select("time", "group").rows() == [(2019, "1"), (None, "2"), (2021.5, None)]


@pytest.mark.parametrize("value", ["01/02/2024", "01/02/24", "soon"])
def test_a_doubtful_date_is_refused(value, read):
    with pytest.raises(InputError, match=f'"{value}" in "when", on row 2.*time_format'):
        read({"when": ["2024-01-01", value]}, time="when")


def test_a_date_is_settled_by_its_column_or_by_a_format(read):
    day = 86_400
    assert read({"when": ["02/01/1970", "13/01/1970"]}, time="when").nodes["time"].to_list() == [day, 12 * day]
    assert read({"when": ["02/01/1970"]}, time="when", time_format="%m/%d/%Y").nodes["time"][0] == 31 * day
    with pytest.raises(InputError, match="not a date like the others"):
        read({"when": ["13/01/1970", "01/13/1970"]}, time="when")
