import numpy as np
import polars as pl
import pytest

from nodelore.configs.links import LinkSettings
from nodelore.graph.adjacency import Graph
from nodelore.graph.links.embedding import unit
from nodelore.graph.randomness import node_keys
from nodelore.models.contract import View
from nodelore.storage.formats import decode, encode
from nodelore.storage.schemas import check_schema
from nodelore.storage.store import Store
from nodelore.tasks import links
from nodelore.tasks.stage import Work

SETTINGS = LinkSettings()


def features(size, group=12, noise=0.6):
    """Consecutive nodes form groups with similar texts."""
    random = np.random.default_rng(0)
    topics = random.standard_normal((size // group + 1, 48))[np.arange(size) // group]
    content = (topics + noise * random.standard_normal(topics.shape)).astype(np.float32)
    keys = node_keys(f"n{row}" for row in range(size))
    return {"keys": keys, "vectors": unit(content[:, :32]), "lexical": content[:, 32:]}


def graph_of(size, pairs):
    pairs = np.unique(np.array([pair for pair in pairs if pair[0] != pair[1]], int).reshape(-1, 2), axis=0)
    return Graph(size, *pairs.T)


def grouped(size, group=12):
    random = np.random.default_rng(1)
    source = np.repeat(np.arange(size), 2)
    return [*zip(source, source // group * group + random.integers(group, size=len(source)), strict=True)]


def fit(values, pairs, settings=SETTINGS):
    size = len(values["keys"])
    return links.fit(View(size, values, {"given": graph_of(size, pairs)}), settings, seed=0)


def both_ways(pairs):
    return {pair for source, target in pairs for pair in ((source, target), (target, source))}


def suggested(table):
    return set(table.select("source", "target").iter_rows())


def rows_of(values, rows):
    return {name: array[rows] for name, array in values.items()}


def test_each_node_gets_its_count_of_new_links_best_first():
    pairs = grouped(240)
    _, embeddings, table = fit(features(240), pairs, LinkSettings(count=7))
    check_schema("links", table)
    assert table["source"].to_list() == np.repeat(np.arange(240), 7).tolist()
    assert len(suggested(table)) == len(table)
    assert not suggested(table) & both_ways([*pairs, *((row, row) for row in range(240))])
    scores = table["score"].to_numpy().reshape(240, 7)
    assert (np.diff(scores) <= 0).all() and (scores >= 0).all() and (scores.sum(axis=1) <= 1.001).all()
    assert embeddings.dtype == np.float16
    np.testing.assert_allclose(np.linalg.norm(embeddings.astype(float), axis=1), 1, atol=2e-3)


def test_the_stage_reads_stored_inputs_and_writes_its_three_files():
    values = features(3)
    inputs = {name: {"values": values[name].astype(np.float16)} for name in ("vectors", "lexical")}
    inputs |= {"keys": pl.DataFrame({"id": ["a", "b", "c"]}), "given": pl.DataFrame({"source": [0], "target": [1]})}
    store, ends = (
        Store(),
        {name: ".safetensors" if name in values and name != "keys" else ".parquet" for name in inputs},
    )
    refs = {name: store.write(name + ends[name], encode(ends[name], value)) for name, value in inputs.items()}
    output = links.run(Work(store, "key", refs), SETTINGS, 0)
    files = {name: decode(name, encode(name, file)) for name, file in output.files.items()}
    assert set(files) == {"links.parquet", "embeddings.safetensors", "state.safetensors"}
    assert suggested(files["links.parquet"]) == both_ways([(0, 2), (1, 2)])


@pytest.mark.parametrize("signal", ["text and links", "links alone"])
def test_hidden_links_are_found(signal):
    values, pairs = features(600), sorted({(min(pair), max(pair)) for pair in grouped(600) if pair[0] != pair[1]})
    if signal == "links alone":
        values["vectors"][:], values["lexical"][:] = 0, 0
    hidden = pairs[::10]
    table = fit(values, set(pairs) - set(hidden))[2]
    assert len(suggested(table) & both_ways(hidden)) / (2 * len(hidden)) > 0.85


def test_the_ranker_learns_links_between_unlike_texts():
    """Each group links to three nodes whose texts are nothing like its own, as packages do to libraries."""
    pairs = [(row, 480 + (row // 12 * 3 + offset) * 37 % 120) for row in range(480) for offset in range(3)]
    hidden = pairs[::10]
    table = fit(features(600), set(pairs) - set(hidden), LinkSettings(count=2))[2]
    assert len(suggested(table) & set(hidden)) / len(hidden) > 0.9


def test_a_hub_gets_the_few_nodes_that_it_lacks():
    table = fit(features(400), [(row, 0) for row in range(1, 395)])[2]
    assert sorted(table.filter(pl.col("source") == 0)["target"]) == [395, 396, 397, 398, 399]
    assert len(table) == 5 + 399 * 10


@pytest.mark.parametrize("blank", [False, True])
@pytest.mark.parametrize(
    ("size", "pairs", "expected"),
    [(1, [], 0), (2, [(0, 1)], 0), (3, [(0, 1)], 4), (3, [], 6), (30, [], 300)],
)
def test_tiny_and_empty_graphs(size, pairs, expected, blank):
    values = features(size)
    if blank:
        values["vectors"][:], values["lexical"][:] = 0, 0
    _, embeddings, table = fit(values, pairs)
    assert len(table) == expected and table["score"].is_finite().all()
    np.testing.assert_allclose(np.linalg.norm(embeddings.astype(float), axis=1), 1, atol=2e-3)


@pytest.mark.parametrize(("count", "expected"), [(0, 0), (70, 80 * 70), (10**9, 80 * 79 - 2)])
def test_any_count(count, expected):
    table = fit(features(80), [(0, 1)], LinkSettings(count=count))[2]
    check_schema("links", table)
    assert len(table) == expected


def test_a_node_without_text_lies_among_its_neighbours():
    values = features(240)
    values["vectors"][5], values["lexical"][5] = 0, 0
    embeddings = fit(values, grouped(240))[1].astype(float)
    assert (np.argsort(-embeddings @ embeddings[5])[:10] < 12).all()


def test_the_result_repeats_and_ignores_the_order_of_rows():
    values, pairs = features(240), grouped(240)
    _, embeddings, table = fit(values, pairs)
    assert fit(values, pairs)[2].equals(table)
    _, flipped, other = fit(rows_of(values, slice(None, None, -1)), [(239 - a, 239 - b) for a, b in pairs])
    np.testing.assert_allclose(flipped[::-1], embeddings, atol=2e-3)
    assert len({(239 - a, 239 - b) for a, b in suggested(other)} & suggested(table)) > 0.95 * len(table)


@pytest.fixture(scope="module")
def trained():
    """A model of all but the last node of each of the first three groups, as read back from its files."""
    values, new = features(240), np.array([11, 23, 35])
    known = np.setdiff1d(np.arange(240), new)
    pairs = [np.searchsorted(known, pair) for pair in grouped(240) if not set(pair) & set(new)]
    state, embeddings, _ = fit(rows_of(values, known), pairs)
    state = decode("state.safetensors", encode("state.safetensors", state))
    return rows_of(values, new), known, (state, embeddings, graph_of(237, pairs), SETTINGS)


def test_new_nodes_link_into_their_own_group(trained):
    values, known, model = trained
    view = View(3, values, {"given": graph_of(5, [(0, 3), (4, 1)])}, known=np.array([2, 13]))
    embeddings, table = links.apply(view, *model)
    check_schema("links", table)
    assert table["source"].to_list() == [0] * 10 + [1] * 10 + [2] * 10
    assert not suggested(table) & {(0, 2), (1, 13)}
    assert (known[table["target"].to_numpy()] // 12 == table["source"].to_numpy()).mean() > 0.9
    assert (known[np.argmax(embeddings.astype(float) @ model[1].T, axis=1)] // 12).tolist() == [0, 1, 2]


def test_a_new_node_does_not_depend_on_its_batch(trained):
    values, _, model = trained
    together = links.apply(View(3, values, {"given": graph_of(5, [(0, 3), (4, 1)])}, known=np.array([2, 13])), *model)
    alone = links.apply(View(1, rows_of(values, [0]), {"given": graph_of(2, [(0, 1)])}, known=np.array([2])), *model)
    np.testing.assert_allclose(alone[0], together[0][:1], atol=1e-3)
    assert alone[1]["target"].to_list() == together[1]["target"].to_list()[:10]


def test_new_nodes_linked_only_to_each_other_move_closer(trained):
    values, _, model = trained
    none = np.empty(0, int)
    apart, joined = (
        links.apply(View(3, values, {"given": graph_of(3, pairs)}, known=none), *model)[0].astype(float)
        for pairs in ([], [(0, 1)])
    )
    assert joined[0] @ joined[1] > apart[0] @ apart[1] + 0.2


def test_no_new_nodes(trained):
    values, _, model = trained
    view = View(0, rows_of(values, slice(0)), {"given": graph_of(0, [])}, known=np.empty(0, int))
    embeddings, table = links.apply(view, *model)
    assert embeddings.shape == (0, model[1].shape[1]) and table.is_empty()
