import polars as pl
import pytest

from nodelore.errors import InputError
from nodelore.storage.readers import read_new

COLUMNS = {"id": "key", "text": ["a", "b"], "label": "kind", "split": "split", "source": "x", "target": "y"}


class Unlistable(dict):
    def __iter__(self):
        raise AssertionError("the cost must not depend on the number of known ids")


KNOWN = Unlistable({"1": 0, "2": 1})


def pairs(new):
    return list(zip(new.source.tolist(), new.target.tolist(), strict=True))


def test_a_full_export_gives_the_new_nodes_and_their_links(save):
    nodes = save("n.csv", "KEY,a,b,kind,split\n1,old,one,p,?\n8,new,one,NULL,?\n9,,two,p|q,?\n8,new,one,,?\n")
    new = read_new(nodes, save("e.csv", "y,w,x\n2,0,1\n8,0,2\n9,0,8\n77,0,9\n"), COLUMNS, KNOWN)
    assert [list(column) for column in (new.ids, new.texts, new.labels)] == [
        ["8", "9"],
        ["new\none", "two"],
        ["NULL", "p|q"],
    ]
    assert pairs(new) == [(0, 1), (3, 0)]
    assert "skipped 1 node" in " ".join(new.notes) and '"77"' in " ".join(new.notes)


def test_labels_are_optional_and_other_edge_names_are_found():
    nodes = pl.DataFrame({"key": [8], "a": ["x"], "b": ["y"]})
    new = read_new(nodes, pl.DataFrame({"to": [8], "from": [1.0]}), COLUMNS, KNOWN)
    assert (new.labels.to_list(), pairs(new)) == ([None], [(1, 0)])


def test_neighbours_of_known_rows_can_reach_a_new_node():
    nodes = pl.DataFrame({"id": ["2", "8"], "text": ["x", "y"], "see": ["#8, #1", "#1"]})
    assert pairs(read_new(nodes, None, {"id": "id", "text": ["text"], "neighbours": "see"}, KNOWN)) == [(0, 1), (2, 0)]


def test_nothing_new_is_no_error(save):
    new = read_new(save("n.csv", "key,a,b\n"), save("e.csv", "x,y\n"), COLUMNS, KNOWN)
    assert (len(new.ids), pairs(new)) == (0, [])


def test_a_missing_text_column_is_refused():
    with pytest.raises(InputError, match='no column "b"'):
        read_new(pl.DataFrame({"key": [8], "a": ["x"]}), None, COLUMNS, KNOWN)
