"""`compare` on the ranking tasks."""

import sys
from functools import partial

import numpy as np
import polars as pl
import pytest

import nodelore
from nodelore.models.registry import MATCHERS
from nodelore.tasks import examples, matching, ranking
from nodelore.tasks.walk.execution import Execution
from tests import samples
from tests.chain import changed

NODES, EDGES = samples.graph()
MUTUAL = pl.concat([EDGES, EDGES.head(120).select(source="target", target="source")]).unique(maintain_order=True)
OWN = """
import numpy as np, nodelore

class Flat(nodelore.Method):
    fit = apply = None

    def match(self, view, examples, context):
        return np.ones((view.size, 2)), np.ones((len(examples.names or view.features["keys"]), 2))

class Short(Flat):
    def match(self, view, examples, context):
        return np.ones((3, 2)), np.ones((3, 2))
"""


@pytest.fixture
def compare(run):
    def start(task, methods, nodes=NODES, edges=EDGES, seeds=1, **options):
        settings = {"compare.task": task, "compare.seeds": seeds}
        return run(nodes, edges, settings, command="compare", methods=methods, **options).summary

    return start


@pytest.fixture
def handed(monkeypatch):
    """The name and the `Work` of each of these functions that is called."""
    seen = []

    def spy(real, work, **settings):
        seen.append((real.__name__, work))
        return real(work, **settings)

    for module, name in ((examples, "of_names"), (matching, "run"), (ranking, "links")):
        monkeypatch.setattr(module, name, partial(spy, getattr(module, name)))
    return seen


def pairs(table):
    return set(map(frozenset, table.rows()))


@pytest.mark.parametrize(
    ("task", "metric", "count"),
    [("link", "precision@1", 32), ("retrieve", "recall@10", 16), ("rerank", "precision@1", 32)],
)
def test_every_method_stands_in_one_table(compare, task, metric, count):
    summary = compare(task, list(MATCHERS))
    assert (summary["task"], summary["metric"], summary["status"]) == (task, metric, "completed")
    assert summary["protocol"]["trained_on"] == f"{count} examples from train"
    rows = {row["method"]: row for row in summary["results"]}
    assert list(rows) == list(MATCHERS)
    assert all(row["values"] == [row["mean"]] and 0 <= row["mean"] <= 1 for row in rows.values())
    if task == "link":  # chance is an eighth
        assert rows["smooth"]["mean"] > 0.2
    if task == "rerank":  # no text holds a class's name, so BM25 ties throughout
        assert rows["bm25"]["mean"] == 0


def test_no_held_out_link_reaches_any_stage_in_either_direction(compare, handed, monkeypatch):
    orders, order = [], Execution.order
    monkeypatch.setattr(Execution, "order", lambda self, stage: orders.append(order(self, stage)) or orders[-1])
    compare("link", "light-odin,smooth", edges=MUTUAL)
    given = {made.stage.name: made.refs for made in orders}
    scored = handed[-1][1]
    val, test, train = (pairs(scored[part]) for part in ("val", "test", "given"))
    assert len(test) == len(scored["test"]) > 10
    assert len(val) + len(test) + len(train) == len(val | test | train) == len(pairs(MUTUAL))
    assert given["train/light-odin/pretrain"]["given"] == scored.refs["given"]
    for name in given.keys() - {"ingest", "holdout", "evaluate"}:
        tables = (scored.store.load(ref) for ref in given[name].values())
        for table in (table for table in tables if isinstance(table, pl.DataFrame) and "source" in table):
            assert not pairs(table.select("source", "target")) & (val | test), name
    drawn = next(work["examples"] for name, work in handed if name == "run")
    assert set(map(frozenset, zip(drawn["queries"], drawn["answers"][:, 0], strict=True))) <= train


def test_the_link_scores_are_those_of_a_plain_loop(compare, handed):
    row = compare("link", "smooth")["results"][0]
    work = handed[-1][1]
    vectors, links, known = work["queries"]["values"], np.array(work["test"].rows()), pairs(work["given"])
    ranks, firsts, random = [], [], np.random.default_rng(0)
    for at, (source, target) in enumerate(links):
        scores = vectors @ vectors[source]
        others = [n for n in range(len(NODES)) if n not in (source, target) and {n, source} not in known]
        ranks.append(1 + (scores[others] >= scores[target]).sum())
        for _ in range(200):
            batch = random.choice(np.delete(links[:, 1], at), 7, replace=False)
            firsts.append((scores[batch[batch != target]] < scores[target]).all())
    assert (row["mrr"], row["hits@10"]) == pytest.approx((np.mean(1 / np.array(ranks)), np.mean(np.array(ranks) <= 10)))
    assert row["mean"] == pytest.approx(np.mean(firsts), abs=0.02)


def test_seeds_share_one_pretraining_and_draw_their_own_examples(compare, handed):
    compare("link", "light-odin", seeds=2, shots=5)
    first, second = (work for name, work in handed if name == "run")
    assert first.refs["earlier/weights"] == second.refs["earlier/weights"]
    assert len(first["examples"]["queries"]) == 5
    assert set(first["examples"]["queries"]) != set(second["examples"]["queries"])


def test_negatives_are_bm25s_favourites_and_test_labels_reach_no_method(compare, handed):
    names = [f"{word} things" for word in " ".join(samples.TOPICS.values()).split()]
    nodes = NODES.with_columns(label=pl.Series([names[row * 7 % 24] for row in range(len(NODES))]))
    compare("retrieve", "plm", nodes)
    work = handed[-1][1]
    for row, (right, *wrong) in zip(*(work["examples"][part] for part in ("queries", "answers")), strict=True):
        text, label, split = nodes.select("text", "label", "split").row(row)
        listed = work["classes"]["class"].to_list()
        matching_words = {at for at, name in enumerate(listed) if name.split()[0] in text.split()} - {right}
        assert (listed[right], split, len(set(wrong) - {right})) == (label, "train", 4)
        assert matching_words <= set(wrong)
    handed.clear()
    summary = compare("retrieve", "plm", changed(nodes, "label", pl.col("split") == "test", "unheard of"))
    assert (handed, summary["results"][0]["mean"]) == ([], 0)


def test_an_own_method_enters_and_wins_no_tie(compare, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "flat.py").write_text(OWN)
    assert compare("rerank", "flat:Flat")["results"][0]["values"] == [0]
    summary = compare("link", "flat:Flat,flat:Short")
    assert [row["values"] for row in summary["results"]] == [[0], []]
    assert "`match` must return vectors [120, D]" in summary["notes"][-1]


@pytest.mark.parametrize(
    ("task", "methods", "options", "message"),
    [
        ("link", "gcn", {}, "gives no vectors"),
        ("link", "blend", {}, "only classifies"),
        ("classify", "bm25", {}, "does not classify"),
        ("link", "bm25", {"edges": EDGES.head(2)}, "too few"),
        ("retrieve", "bm25", {"nodes": NODES.drop("label")}, "No test node has a label"),
        ("cluster", "bm25", {}, "compare.task"),
    ],
)
def test_what_cannot_be_compared_is_refused(compare, task, methods, options, message):
    with pytest.raises(nodelore.InputError, match=message):
        compare(task, methods, **options)
