"""Each loader, on small made-up files in the publisher's layout and with its traps, served from loopback."""

import gzip
import io
import json
import os
import sys
import tarfile
import types
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import torch

from nodelore.configs.data import DataSettings
from nodelore.errors import InputError
from nodelore.storage.datasets import DATASETS, dataset_fingerprint, read_dataset
from nodelore.storage.datasets.classes import ARXIV, ARXIV_GROUPS, PRODUCT_GROUPS, PRODUCTS
from nodelore.storage.datasets.download import Remote


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, gzip.compress(content.encode()) if name.endswith(".csv.gz") else content)
    return buffer.getvalue()


def graph_file(**fields):
    from torch_geometric.data import Data

    buffer = io.BytesIO()
    torch.save(Data(**fields), buffer)
    return buffer.getvalue()


def lines(values):
    return "".join(f"{value}\n" for value in values)


@pytest.fixture
def served(publisher, monkeypatch):
    """Read a benchmark whose downloads are these files."""

    def served(name, files, sample=None, **settings):
        publisher.files = {key: value if isinstance(value, bytes) else value.encode() for key, value in files.items()}
        remotes = tuple(Remote(remote.name, f"{publisher.url}/{remote.name}") for remote in DATASETS[name].remotes)
        monkeypatch.setitem(DATASETS, name, replace(DATASETS[name], remotes=remotes, sample=sample))
        return read_dataset(DataSettings(dataset=name, **settings))

    return served


CORA = {
    "cora_orig/cora.content": lines(f"{30 + n}\t0\t1\t{['Case_Based', 'Theory'][n % 2]}" for n in range(10)),
    "cora_orig/cora.cites": "30\t31\n32\t30\n",
    "cora_orig/mccallum/cora/papers": "30\told.ps\t[1]\n30\thttp:##a.ps\t[2]\n31\tftp:##B.ps.Z\t[3]\n32\n33\tgone\t\n",
    "cora_orig/mccallum/cora/extractions/old.ps": "Title: Old",
    "cora_orig/mccallum/cora/extractions/http_##a.ps": b"Note: Title: no\nTitle: A  b \nAbstract: C\xff\n",
    "cora_orig/mccallum/cora/extractions/ftp_##b.ps.Z": "Title: D\nAbstract-found: 0\n",
}


@pytest.mark.parametrize("run", [0, 3])
def test_cora(served, run):
    graph = served("cora", {"cora_orig.zip": zipped(CORA)}, dataset_split=run)
    assert graph.nodes.select("id", "text", "label").rows()[:3] == [
        ("30", "Title: A b\nAbstract: C\ufffd", "Case Based"),
        ("31", "Title: D", "Theory"),
        ("32", "", "Case Based"),
    ]
    assert graph.edges.rows() == [(0, 2), (1, 0)]
    order = np.arange(10)
    np.random.RandomState(run).shuffle(order)
    assert graph.nodes["split"].gather(order).to_list() == ["train"] * 6 + ["val"] * 2 + ["test"] * 2
    assert "not the published 2,708" in graph.notes[-1]


def test_citeseer(served):
    texts = "\n".join(f"p{n}\nText\x0c{n}\n{['IR', 'HCI'][n % 2]}" for n in range(10))
    graph = served("citeseer", {"citeseer_texts.txt": texts, "citeseer.cites": "p0\tp1\np2\tp2\np3\tgone\n"})
    assert graph.nodes.row(1)[:3] == ("p1", "Text\x0c1", "Human-Computer Interaction")
    assert graph.edges.rows() == [(1, 0)]


def test_pubmed(served):
    nodes = lines(f"{n}\tlabel={n % 3 + 1}\tw-rat=0.1\tsummary=w-rat" for n in range(10))
    files = {
        "PubMed_orig/data/Pubmed-Diabetes.NODE.paper.tab": f"NODE\tpaper\ncat=1,2,3:label\tnumeric:w-rat:0.0\n{nodes}",
        "PubMed_orig/data/Pubmed-Diabetes.DIRECTED.cites.tab": "DIRECTED\tcites\nNO_FEATURES\n7\tpaper:2\t|\tpaper:1\n",
        "PubMed_orig/pubmed.json": json.dumps([{}, {"PMID": "2", "TI": "T", "AB": "A"}, {"PMID": "1", "TI": "U"}]),
    }
    graph = served("pubmed", {"PubMed_orig.zip": zipped(files)})
    assert graph.nodes["text"].to_list()[:3] == ["", "Title: U", "Title: T\nAbstract: A"]
    assert (graph.nodes["label"][0], graph.edges.rows()) == ("Diabetes Mellitus, Experimental", [(2, 1)])


def test_wikics(served):
    def mask(*rows):
        return [row in rows for row in range(6)]

    data = {
        "features": [[0.5]] * 6,
        "labels": [0, 1, 0, 1, 0, 1],
        "links": [[2, 0], [], [], [], [], [1]],
        "train_masks": [mask(2, 3), mask(0, 1)],
        "val_masks": [mask(0), mask(2)],
        "test_mask": mask(4, 5),
    }
    pages = [{"id": 900 + n, "title": "File_system", "tokens": ["disk", "block"], "outlinks": [902]} for n in range(6)]
    files = {"data.json": json.dumps(data), "metadata.json": json.dumps({"labels": {0: "A", 1: "B"}, "nodes": pages})}
    graph = served("wikics", files, dataset_split=1)
    assert graph.nodes.row(0)[:3] == ("900", "File system\ndisk block", "A")
    assert graph.nodes["split"].to_list() == ["train", "train", "val", None, "test", "test"]
    assert graph.edges.rows() == [(0, 2), (5, 1)]
    with pytest.raises(InputError, match="has 2 splits"):
        served("wikics", files, dataset_split=2)


def arxiv_2023(**fields):
    papers = lines(f'2301.{n}0,"T, {n}",{"A" * (n > 0)},{n}' for n in range(10))
    edges = torch.tensor([[9, 9], [0, 1], [0, 1], [4, 2]])[1:].T  # a view, with an offset and strides
    graph = graph_file(x=torch.zeros(10, 3), y=torch.tensor([37, 24] * 5), edge_index=edges, **fields)
    return {"paper_info.csv": f"arxiv_id,title,abstract,node_id\n{papers}", "graph.pt": graph}


def test_arxiv_2023(served):
    graph = served("arxiv-2023", arxiv_2023())
    assert graph.nodes.row(0)[:3] == ("2301.00", "Title: T, 0", "Databases")
    assert graph.edges.rows() == [(0, 1), (4, 2)]
    assert served("arxiv-2023", {}, coarse=True).nodes["label"][0] == "Data & Databases"


def test_a_pickle_is_never_run(served, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    assert served("arxiv-2023", arxiv_2023(extra=MakesAFolder())).nodes.height == 10
    assert not (tmp_path / "ran").exists()


def ogbn_arxiv(tarred=True):
    texts = lines(["200971\tno\tnode", *(f'{2**31 + n}\t"T{n}\tA{n}' for n in reversed(range(6)))]).encode()
    if tarred:
        buffer, member = io.BytesIO(), tarfile.TarInfo("titleabs.tsv")
        member.size = len(texts)
        with tarfile.open(fileobj=buffer, mode="w") as archive:
            archive.addfile(member, io.BytesIO(texts))
        texts = buffer.getvalue()
    files = {
        "mapping/nodeidx2paperid": "node idx,paper id\n" + lines(f"{n},{2**31 + n}" for n in range(6)),
        "raw/edge": "1,2\n2,5\n3,1\n4,1\n",
        "raw/node-label": lines([16, 16, 30, 16, 30, 30]),
        "raw/node_year": lines([2016, 2016, 2017, 2017, 2018, 2019]),
        **{f"split/time/{part}": lines(rows) for part, rows in (("train", range(4)), ("valid", [4]), ("test", [5]))},
    }
    archive = zipped({f"arxiv/{name}.csv.gz": content for name, content in files.items()})
    return {"arxiv.zip": archive, "titleabs.tsv.gz": gzip.compress(texts)}


@pytest.mark.parametrize("tarred", [True, False])
def test_ogbn_arxiv(served, tarred):
    graph = served("ogbn-arxiv", ogbn_arxiv(tarred))
    assert graph.nodes.row(5)[:4] == (str(2**31 + 5), 'Title: "T5\nAbstract: A5', "Computation and Language", "test")
    assert graph.edges.rows() == [(1, 2), (2, 5), (3, 1), (4, 1)]


def test_odins_subgraphs_take_the_nearest_nodes(served):
    assert [DATASETS[f"ogbn-arxiv-{size}"].sample for size in (3000, 6000, 10000)] == [3000, 6000, 10000]
    graph = served("ogbn-arxiv-3000", ogbn_arxiv(), sample=4)
    assert graph.nodes["id"].to_list() == [str(2**31 + n) for n in (1, 2, 3, 4)]
    assert graph.edges.rows() == [(0, 1), (2, 0), (3, 0)]


@pytest.mark.parametrize("rows", [{"_row": [0, 3], "_rowptr": None}, {"_row": None, "_rowptr": [0, 1, 1, 1, 2, 2]}])
def test_products(served, monkeypatch, rows):
    module = types.ModuleType("sparse_stand_in")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    for name in ("SparseTensor", "SparseStorage"):
        setattr(module, name, type(name, (), {"__module__": module.__name__}))
    matrix = module.SparseTensor()
    matrix.storage = module.SparseStorage()
    vars(matrix.storage).update({key: v and torch.tensor(v) for key, v in (rows | {"_col": [1, 2]}).items()})
    part = torch.tensor([0, 0, 0, 1, 2])
    masks = {f"{name}_mask": part == number for number, name in enumerate(["train", "val", "test"])}
    labels = torch.tensor([[24], [46], [5], [5], [5]])
    table = 'uid,nid,title,content\n01,90,NA,"Big &amp; <b>""red""</b>"\n' + lines(
        f"B{n},9{n},T,None" for n in range(4)
    )
    graph_pt = graph_file(num_nodes=5, y=labels, adj_t=matrix, n_asin=np.array(["01"], object), **masks)
    graph = served("ogbn-products-subset", {"ogbn-products_subset.csv": table, "ogbn-products_subset.pt": graph_pt})
    assert graph.nodes.select("id", "text", "label", "split").rows()[:2] == [
        ("01", 'Description: Big & "red"', "Unnamed category", "train"),
        ("B0", "Product: T", "#508510", "train"),
    ]
    assert graph.edges.rows() == [(1, 0), (2, 3)]


def test_ele_photo(served):
    rows = ['2014,"[1, 3]",Lenses,a,0', "2014,[],Video,b,1", "2015,[0],Video,c,1", "2016,[],Video,d,1", "2014,[],,e,-1"]
    graph = served("ele-photo", {"Photo.csv": lines(["year,neighbour,category,text,label", *rows])})
    assert graph.nodes["split"].to_list() == ["train", "train", "val", "test", None]
    assert (graph.nodes["label"][0], graph.edges.rows()) == ("Lenses", [(0, 1), (0, 3), (2, 0)])


def test_coarse_classes_cover_every_class():
    assert set(ARXIV_GROUPS) == set(ARXIV.values()) and len(set(ARXIV_GROUPS.values())) == 9
    assert set(PRODUCT_GROUPS) == set(PRODUCTS) and len(set(PRODUCT_GROUPS.values())) == 11


def test_a_data_dir_may_be_zipped_or_not_and_nothing_is_unpacked(tmp_path):
    (tmp_path / "zipped").mkdir()
    (tmp_path / "zipped/any.zip").write_bytes(zipped(CORA | {"../outside": "x"}))
    zipfile.ZipFile(io.BytesIO(zipped(CORA))).extractall(tmp_path / "loose")
    packed, loose = (DataSettings(dataset="Cora", data_dir=str(tmp_path / name)) for name in ("zipped", "loose"))
    assert read_dataset(packed).nodes.equals(read_dataset(loose).nodes)
    assert not list(tmp_path.rglob("outside"))

    before, cites = dataset_fingerprint(loose), tmp_path / "loose/cora_orig/cora.cites"
    cites.write_text("one column\n")
    assert dataset_fingerprint(loose) != before
    with pytest.raises(InputError, match=r"cora\.cites.*published layout"):
        read_dataset(loose)
    cites.unlink()
    with pytest.raises(InputError, match=r"holds no cora\.cites"):
        read_dataset(loose)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match="cora, citeseer, pubmed"):
        dataset_fingerprint(DataSettings(dataset="corra"))
