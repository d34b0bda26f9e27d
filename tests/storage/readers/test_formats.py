"""The same graph in every format, and as people save it, reads the same."""

import bz2
import csv
import functools
import gzip
import http.server
import io
import json
import lzma
import threading
import tracemalloc

import fsspec
import polars as pl
import pytest
import xlsxwriter

from nodelore.errors import InputError
from nodelore.storage.readers import fingerprint, read_table

HEADER = ["id", "text", "label"]
ROWS = [
    ["007", "Café crème, naïve résumé", "#food"],
    ["1e5", 'The Señor said "hello"; twice', "people"],
    ["2301.10", "One line\nand another, with, many, more, commas", "#food"],
    ["NA", "'Tis a 5\" disk in C:\\new", "people"],
    ["#9", "Größe über alles", None],
]
FRAME = pl.DataFrame(ROWS, HEADER, orient="row")
RECORDS = FRAME.to_dicts()
NODES = {"id": ["1", "2", "3"]}


def text(rows=(HEADER, *ROWS), **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return buffer.getvalue()


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def workbook(**sheets):
    def write(buffer):
        with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)

    return written(write)


SAVED = {
    "plain.csv": text(),
    "bom.csv": text().encode("utf-8-sig"),
    "windows.csv": text(delimiter=";").replace("\n", "\r\n").encode("cp1252"),
    "utf16.txt": text(delimiter="\t").encode("utf-16"),
    "utf16-without-bom.csv": text().encode("utf-16-le"),
    "mac.csv": text().replace("\n", "\r"),
    "semicolons.csv": text(delimiter=";"),
    "bars.csv": text(delimiter="|"),
    "tabs.tsv": text(delimiter="\t"),
    "all-quoted.csv": text(quoting=csv.QUOTE_ALL),
    "excel-hint.csv": "sep=;\n" + text(delimiter=";"),
    "title.csv": "Export of nodes\nMade on,1 May,by,me\n\n" + text(),
    "padded-title.csv": text([["Nodes", "", ""], ["", "", ""], HEADER, *ROWS]),
    "blank-rows.csv": text([HEADER, [], *ROWS[:2], ["", " ", ""], *ROWS[2:], [], []]),
    "spaced-names.csv": text([[" ID ", "Text ", " LABEL"], *ROWS]),
    "commented-header.csv": "# Saved by NumPy\n# " + text(),
    "trailing-delimiters.csv": text([HEADER, *([*row, ""] for row in ROWS)]),
    "short-row.csv": text([HEADER, *ROWS[:-1], ROWS[-1][:2]]),
    "concatenated.csv": text([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "pandas-index.csv": text([["", *HEADER], *([number, *row] for number, row in enumerate(ROWS))]),
    "fenced.csv": f"```csv\n{text()}```\n",
    "packed.csv.gz": gzip.compress(text().encode(), mtime=0),
    "packed.csv.bz2": bz2.compress(text().encode()),
    "packed.csv.xz": lzma.compress(text().encode()),
    "table.parquet": written(FRAME.write_parquet),
    "table.arrow": written(FRAME.write_ipc),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "lines.json": FRAME.write_ndjson().encode("utf-8-sig"),
    "records.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"count": 5, "results": RECORDS}),
    "columns.json": json.dumps(FRAME.to_dict(as_series=False)),
    "by-id.json": json.dumps({name: {"text": body, "label": label} for name, body, label in ROWS}),
    "pandas-default.json": FRAME.to_pandas().to_json(),
    "pandas-split.json": FRAME.to_pandas().to_json(orient="split"),
    "book.xlsx": workbook(Empty=[], Nodes=[["All our nodes"], [], HEADER, *ROWS[:2], [], *ROWS[2:]]),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(name, save, read):
    assert read(save(name, SAVED[name])).nodes.select(HEADER).rows() == FRAME.rows()


@pytest.mark.parametrize(
    "content",
    [
        "1\t2\n3\t1\n",
        "# Directed graph: it's \"small, very\n# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n1\t2\n3\t1\n",
        "% asym unweighted\n 1   2 0.5\n 3   1 7\n",
        "1 2 {}\n3 1 {'weight': 2}\n",
        "1,2\n3,1\n\n",
        "0,1\n1,2\n3,1\n",
        "1.0,2.0\n3.0,1.0\n",
        "TO;Weight;From\n2;0,5;1\n1;1,5;3\n",
        "paper, cites\n1, 2\n3, 1\n",
        '"src","dst"\n"1","2"\n"3","1"\n',
        '{"src": 1, "dst": "2"}\n{"src": "3", "dst": 1}\n',
        "[\n[1, 2], [3, 1]]",
    ],
)
def test_edge_lists(content, save, read):
    assert read(NODES, save("edges.txt", content)).edges.rows() == [(0, 1), (2, 0)]


def test_a_first_link_is_not_taken_for_a_header_or_a_comment(save, read):
    assert read({"id": ["#1", "from", "b"]}, save("e.csv", "#1,from\nb,#1\n")).edges.rows() == [(0, 1), (2, 0)]
    assert read({"id": list("tuv")}, save("e.csv", "this,that\nt,u\nu,v\n")).edges.height == 2
    assert read({"id": ["a", "b"]}, save("e.csv", "gone,a\na,b\nb,a\n")).edges.height == 2


def test_quotes_in_a_tsv_that_quotes_nothing_are_text(save):
    table = read_table(save("n.tsv", 'id\ttext\n1\t"Hi" he said\n2\t"Open\n3\tclosed"\n'))
    assert table["text"].to_list() == ['"Hi" he said', '"Open', 'closed"']


def test_prose_full_of_commas_does_not_hide_the_delimiter(save):
    assert read_table(save("n.csv", "id;text\n1;a, b, c, d, e\n")).rows() == [("1", "a, b, c, d, e")]


def test_a_tsv_longer_than_the_sniffed_sample_keeps_its_quoting(save):
    rows = [(str(number), "line, one\n" * 400 + "end") for number in range(300)]
    assert read_table(save("n.tsv", text([("a", "b"), *rows], delimiter="\t"))).rows() == rows


def test_quoting_can_be_turned_off(save, read):
    assert read(save("n.csv", 'id,text\n1,"Hi" he said\n'), quotes=False).nodes["text"][0] == '"Hi" he said'


def test_quotes_escaped_with_a_backslash(save):
    assert read_table(save("n.csv", 'id,text\n1,"a \\"b\\", c"\n2,d\n'))["text"].to_list() == ['a "b", c', "d"]


def test_a_guessed_encoding_is_noted_and_can_be_overridden(save, read):
    russian = "Съешь же ещё этих мягких французских булок, да выпей чаю"
    graph = read(save("n.csv", f"id;text\n1;{russian}\n".encode("cp1251")))
    assert graph.nodes["text"][0] == russian and "read as Windows-1251" in " ".join(graph.notes)
    path = save("n.csv", "id:text\n1:Zażółć\n".encode("cp1250"))
    assert read(path, encoding="cp1250", delimiter=":").nodes["text"][0] == "Zażółć"


def test_json_keeps_numbers_exact_and_flattens_objects(save, read):
    lines = ['{"id": 2301.10, "m": {"t": "a"}}', '{"id": 7.0, "m": {"t": "b"}}', '{"id": 12345678901234567891}']
    graph = read(save("n.jsonl", "\n".join(lines)), text=("m.t",))
    assert graph.nodes.select("id", "text").rows() == [("2301.10", "a"), ("7", "b"), ("12345678901234567891", "")]


def test_one_json_file_can_hold_nodes_and_links(save, read):
    path = save("g.json", json.dumps({"nodes": RECORDS, "links": [{"source": "007", "target": "NA"}]}))
    assert read(path, path).edges.rows() == [(0, 3)]
    assert "give the file again" in " ".join(read(path).notes)


def test_sheets(save, read):
    path = save("g.xlsx", workbook(Nodes=[["id", "text"], [1, "a"], [2.5, "b"]], Links=[["from", "to"], [1, 2.5]]))
    with pytest.raises(InputError, match=r'"Nodes", "Links". Pick one with --sheet'):
        read(path)
    with pytest.raises(InputError, match='no sheet "x"'):
        read(path, sheet="x")
    with pytest.raises(InputError, match="edge_sheet"):
        read(path, path, sheet="nodes")
    graph = read(path, path, sheet="nodes", edge_sheet="Links")
    assert (graph.nodes["id"].to_list(), graph.edges.rows()) == (["1", "2.5"], [(0, 1)])


def test_shards_join_in_natural_order(save, read, tmp_path):
    save("in/split=train/part-10.parquet", written(pl.DataFrame({"id": [3.0], "text": ["c"]}).write_parquet))
    save("in/split=train/part-2.csv", "text,id\nb,02\n")
    save("in/split=test/part-1.jsonl", '{"id": 1, "text": "a"}')
    for junk in ("_SUCCESS", ".part-1.crc", "README.txt", "part-3.csv"):
        save(f"in/{junk}", "not a table" * (junk != "part-3.csv"))
    rows = read(str(tmp_path / "in")).nodes.select("id", "split").rows()
    assert rows == [("1", "test"), ("02", "train"), ("3", "train")]
    assert read(str(tmp_path / "in/*/*.csv")).nodes["id"].to_list() == ["02"]


def test_errors_in_shards_name_the_shard(save, read, tmp_path):
    save("in/a.csv", "id,text\n1,a\n")
    save("in/b.csv", "id,text\n2,b\n1,c\n")
    with pytest.raises(InputError, match=r"rows 2 of a\.csv and 3 of b\.csv"):
        read(str(tmp_path / "in"))
    save("in/edges.csv", "source,target\n1,2\n")
    with pytest.raises(InputError, match=r"edges\.csv has the columns"):
        read(str(tmp_path / "in"))


def test_urls(save, tmp_path):
    path = save("nodes[1].csv", text())
    fsspec.filesystem("memory").pipe("/readers/nodes.csv", text().encode())
    assert read_table("memory://readers/nodes.csv").equals(read_table(path))
    save("nodes.csv", text())
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}"
            assert read_table(f"{url}/nodes.csv?key=secret").equals(read_table(path))
            assert fingerprint(f"{url}/nodes.csv?key=secret") == fingerprint(path)
            with pytest.raises(InputError, match=r"gone\.csv") as caught:
                read_table(f"{url}/gone.csv?key=secret")
            assert "secret" not in str(caught.value)
        finally:
            server.shutdown()


REFUSED = {
    "empty.csv": ("", "empty"),
    "blank.csv": (b"\xef\xbb\xbf,,\n\n", "empty"),
    "header-only.csv": ("id,text\n", "empty"),
    "empty.json": ("[]", "empty"),
    "long-row.csv": ("id,text,label\n1,a,x\n2,b, and c,\n3,d,y\n4,e,y\n", "row 3 has 4 cells"),
    "cut-short.csv": ('id,text\n1,"a\nb"\n2,"c, d\n3,e\n', "row 3 has a quote"),
    "no-id.csv": ("id,text\n1,a\n\n ,b\n", "row 4 has no id"),
    "twice.csv": ("id,text,text\n1,a,b\n", "Rename"),
    "broken.jsonl": ('{"id": 1}\n{"id": 2,\n', "line [23]"),
    "scalar.jsonl": ('{"id": 1}\n\n7\n', "row 3"),
    "deep.json": ("[" * 100_000, "nested"),
    "page.csv": ("<!DOCTYPE html><title>Sign in</title>", "web page"),
    "image.csv": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "not text"),
    "cut.parquet": (SAVED["table.parquet"][:-20], "damaged"),
    "cut.csv.gz": (SAVED["packed.csv.gz"][:-20], "unpacked"),
    "cut.xlsx": (SAVED["book.xlsx"][:-40], "workbook"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(name, save, read):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=f"^{name}.*{cause}"):
        read(save(name, content))


@pytest.mark.parametrize("form", ["id,text\n1,a\n2,{}\n", 'id,text\n1,a\n2,"x,\n{}"\n'])
@pytest.mark.parametrize("words", [300_000, 600_000])
def test_a_huge_cell_is_refused(form, words, save, read):
    with pytest.raises(InputError, match=r"(row|line) [34].*max_cell_mb"):
        read(save("n.csv", form.format("word " * words)), max_cell_mb=1)


def test_a_gzip_bomb_is_refused_in_bounded_memory(save, read):
    path = save("n.csv.gz", gzip.compress(b"0" * 2**20) * 50)
    tracemalloc.start()
    with pytest.raises(InputError, match="max_unpacked_mb"):
        read(path, max_unpacked_mb=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 25 * 2**20


def test_a_sheet_with_a_far_stray_cell_is_refused(save, read):
    def write(buffer):
        with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
            sheet = book.add_worksheet()
            sheet.write("A1", "id")
            sheet.write("CW1000000", "stray")

    with pytest.raises(InputError, match="CW1000000"):
        read(save("n.xlsx", written(write)))
