from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from nodelore.errors import InputError
from nodelore.storage.formats import decode, encode
from nodelore.storage.readers import to_tables

NODES = {"id": [1, 2, 3], "text": ["a", "b", "c"], "label": ["x", "x", "y"]}
EDGES = {"source": [1], "target": [3]}
EXPECTED = [("1", "a", "x"), ("2", "b", "x"), ("3", "c", "y")]


@pytest.fixture
def rows(read):
    def rows(*given):
        graph = read(*(t if t is None else decode(".parquet", encode(".parquet", t)) for t in to_tables(*given)))
        return graph.nodes.select("id", "text", "label").rows(), graph.edges.rows()

    return rows


@pytest.mark.parametrize("kind", [pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table])
def test_tables(kind, rows):
    assert rows(kind(NODES), kind(EDGES)) == (EXPECTED, [(0, 2)])


def test_paths_and_lists(rows):
    assert to_tables(Path("a.csv"), "s3://b/c") == ("a.csv", "s3://b/c")
    assert rows(pl.DataFrame(NODES).to_dicts(), [(1, 3)]) == (EXPECTED, [(0, 2)])


def test_pandas_indexes_and_mixed_columns(rows):
    assert rows(pd.DataFrame(NODES).set_index("id"))[0] == EXPECTED
    assert rows(pd.DataFrame(NODES, index=[1, 2, 3]).drop(columns="id"))[0] == EXPECTED
    mixed = pd.DataFrame({"id": [1, "02", 3.0], "text": ["a", np.nan, np.array(["b", "c"])], "label": [pd.NA] * 3})
    assert rows(mixed)[0] == [("1", "a", None), ("02", "", None), ("3", "b c", None)]


def test_row_numbers_are_not_taken_for_keys_that_count_from_one(rows):
    with pytest.raises(InputError, match="choose with --id"):
        rows(pd.DataFrame(NODES).rename(columns={"id": "paper"}), pd.DataFrame(EDGES))


def test_an_undirected_graph_has_each_link_both_ways(rows):
    graph = nx.Graph([(1, 3)])
    graph.add_nodes_from((int(name), {"text": text, "label": label}) for name, text, label in EXPECTED)
    assert sorted(rows(graph)[1]) == [(0, 1), (1, 0)]


def test_networkx(rows):
    graph = nx.MultiDiGraph()
    graph.add_nodes_from((int(name), {"text": text, "label": label}) for name, text, label in EXPECTED)
    graph.add_edges_from([(3, 1), (3, 1)], weight=2)
    assert rows(graph) == (EXPECTED, [(2, 0)])
    with pytest.raises(InputError, match="its own edges"):
        to_tables(graph, "edges.csv")


def test_anything_else_is_refused():
    with pytest.raises(InputError, match="nodes has the type int"):
        to_tables(7)


def test_a_pandas_column_is_refused_with_what_to_pass():
    with pytest.raises(InputError, match=r"type Series.*list of dicts"):
        to_tables(pd.Series(["some", "texts"]))
