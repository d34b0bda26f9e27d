import json

import numpy as np
import polars as pl
import pytest

import nodelore
from nodelore.cli import main
from tests import samples

NODES, EDGES = samples.graph()
LABELS = dict(NODES.select("id", "label").rows())


@pytest.fixture(scope="module")
def model(first_run):
    return nodelore.load(first_run[1].out)


def test_a_nodes_own_text_finds_it_first(model):
    found = model.search(NODES["text"][7], top=5)
    assert (found.columns, len(found), found["id"][0]) == (["id", "score", "text"], 5, "n007")
    assert found["score"][0] == pytest.approx(1, abs=0.01)
    assert found["score"].is_sorted(descending=True)
    assert len(model.search("[SEP] \udcff <b>", top=1000)) == len(NODES)


def test_like_ranks_the_other_nodes_by_the_runs_embeddings(model, first_run):
    vectors = np.array(pl.read_parquet(first_run[1].out / "embeddings.parquet")["embedding"].to_list())
    expected = NODES["id"].gather(np.argsort(-vectors @ vectors[4])[1:4])
    assert model.search(like="n004", top=3)["id"].to_list() == expected.to_list()


def test_names_are_ranked_for_each_node_without_labels(model, tmp_path):
    wanted = {words: name for name, words in samples.TOPICS.items()}
    (tmp_path / "names.txt").write_text("\r\n".join([*wanted, "", "=1+1, or so", *wanted]), encoding="utf-16")
    notes = []
    table = model.rank(tmp_path / "names.txt", top=9, out=tmp_path / "ranked.csv", on_note=notes.append)
    assert table["id"].to_list() == np.repeat(NODES["id"], 4).tolist()
    assert np.mean([wanted.get(name) == LABELS[node] for node, _, name, _ in table.filter(rank=1).rows()]) > 0.9
    assert "4 names" in notes[0]
    assert '"\'=1+1, or so"' in (tmp_path / "ranked.csv").read_text()
    pl.DataFrame({"code": range(3), "Title": list(wanted)}).write_csv(tmp_path / "names.csv", separator=";")
    assert model.rank(tmp_path / "names.csv", column="title").equals(model.rank(list(wanted)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.search(), "one string"),
        (lambda model: model.search("star", like="n001"), "one string"),
        (lambda model: model.search(" \n"), "blank"),
        (lambda model: model.search("star", top=0), "at least 1"),
        (lambda model: model.search(like="n999"), 'no node "n999"'),
        (lambda model: model.search("star", method="light-odin"), "--methods light-odin"),
        (lambda model: model.search("star", out="found.xls"), "ends in"),
        (lambda model: model.rank(["", " "]), "no names"),
        (lambda model: model.rank([1, 2]), "list of strings"),
        (lambda model: model.rank(pl.DataFrame({"astronomy": ["cooking"]})), "--column"),
        (lambda model: model.rank("absent.txt"), "absent.txt"),
    ],
)
def test_a_bad_search_is_explained(model, call, message):
    with pytest.raises(nodelore.InputError, match=message):
        call(model)


def test_the_command_searches_with_a_trained_odin(trained, run, capsys, tmp_path):
    alone = pl.DataFrame({"id": ["x"], "text": ["[red]keel\x1b[2J mast[/red]"], "label": [None], "split": [None]})
    out = str(run(pl.concat([NODES, alone], how="vertical_relaxed"), EDGES, methods="light-odin").out)
    capsys.readouterr()
    main(["search", out, alone["text"][0], "--method", "light-odin", "--json"])
    best = json.loads(capsys.readouterr().out)["results"][0]
    assert (best["id"], best["score"]) == ("x", pytest.approx(1, abs=0.01))
    main(["search", out, alone["text"][0], "--top", "1"])
    assert "[red]keel\\x1b[2J mast[/red]" in capsys.readouterr().out
    (tmp_path / "names.txt").write_text("mast\nflour\n")
    main(["search", out, "--names", str(tmp_path / "names.txt"), "--method", "light-odin"])
    assert "first of 242 rows" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="2"):
        main(["search", out])
