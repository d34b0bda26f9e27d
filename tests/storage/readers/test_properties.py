"""Seeded properties of ingestion, against plain Python."""

import csv
import io
import json

import polars as pl
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st

from nodelore.errors import InputError

seeded = settings(
    max_examples=30,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.explicit, Phase.generate],  # shrinking a failure takes minutes
)
IDS = st.lists(
    st.from_regex(r"[0-9]{1,3}|[0-9]\.[1-9]0?|1e5|NA|null|[aA,;é]{1,3}", fullmatch=True), min_size=1, unique=True
)
TEXTS = st.lists(st.sampled_from([*"ab ,;|\t\n\"'\\#é中", "word", "[SEP]"]), max_size=12).map(
    lambda s: f"x{''.join(s)}x"
)
LABELS = st.sampled_from([None, "", "cat", "Cat", "CAT ", "dog", "DOG", "NULL", "cat|dog", "['cat', 'dog']", "owl"])


def as_file(rows, form):
    if form == "jsonl":
        return "\n".join(json.dumps(dict(zip(rows[0], row, strict=True))) for row in rows[1:])
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=form).writerows(rows)
    return buffer.getvalue()


@seeded
@given(IDS, st.sampled_from([",", ";", "\t", "jsonl"]), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.data())
def test_any_graph_survives_being_saved(save, read, ids, form, encoding, data):
    nodes = [(name, data.draw(TEXTS)) for name in ids]
    end = st.sampled_from([*ids, "unknown"])
    links = data.draw(st.lists(st.tuples(end, end), min_size=1))
    graph = read(
        save("nodes", as_file([("id", "text"), *nodes], form).encode(encoding)),
        save("edges", as_file([("source", "target"), *links], form).encode(encoding)),
        allow_unknown_ids=True,
    )
    assert graph.nodes.select("id", "text").rows() == nodes
    assert graph.edges.rows() == sorted(
        {(ids.index(a), ids.index(b)) for a, b in links if "unknown" not in (a, b) and a != b}
    )


@seeded
@given(
    st.lists(LABELS, min_size=1, max_size=6), st.lists(LABELS, min_size=8, max_size=8), st.sampled_from([None, "dog"])
)
@example(["cat", "dog", "dog"], ["CAT "] * 7 + ["NULL"], None)
def test_test_labels_decide_nothing(read, others, tested, positive):
    def outcome(test_labels):
        ids = [f"n{row}" for row in range(len(others))] + list("abcdefgg")
        labels = pl.Series(others + test_labels, dtype=pl.String)
        nodes = {"id": ids, "text": ids, "label": labels, "split": ["train"] * len(others) + ["test"] * 8}
        try:
            return read(nodes, positive=positive).nodes["label"].to_list()[: len(others)]
        except InputError as error:
            return str(error)

    assert outcome(tested) == outcome([None] * 8)


@seeded
@given(
    st.sampled_from([b"", b"id,text,label\n", b'{"id": 1, "text": ', b"\xff\xfe", b"PAR1"]),
    st.lists(st.sampled_from([*(bytes([byte]) for byte in b'a1,;\t\n\r" #[]{}:\\\0\xe9'), b"id", b"null"])).map(
        b"".join
    ),
)
def test_any_bytes_give_a_graph_or_a_clear_refusal(save, read, start, rest):
    path = save("table", start + rest)
    for tables in ([path], [{"id": ["a", "1"]}, path]):
        try:
            read(*tables)
        except InputError as error:
            assert str(error).startswith("table")
