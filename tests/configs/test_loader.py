import re

import pytest

from nodelore.configs.loader import STUDIES, load_settings, parse_assignments, preset_names, stated_in, to_yaml
from nodelore.errors import InputError


def test_layers_lie_over_each_other_in_order(tmp_path):
    (tmp_path / "job.yaml").write_text("preset: fast\nseed: 3\nbfs: 9\ndata: {nodes: n.csv}\n")
    settings = load_settings(tmp_path / "job.yaml", {"seed": 4} | parse_assignments(["data.id=007", "time_limit=1.5m"]))
    assert (settings.embed.tokens, settings.bfs, settings.seed) == (128, 9, 4)
    assert (settings.data.id, settings.time_limit, settings.data.nodes) == ("007", 90, str(tmp_path / "n.csv"))
    assert stated_in(settings).keys() == {"seed", "bfs", "time_limit", "data.id", "data.nodes"}


@pytest.mark.parametrize("preset", preset_names())
def test_written_settings_read_back_the_same(tmp_path, preset):
    settings = load_settings(None, {"preset": preset, "data.classes": ["no", "1", "é"]})
    (tmp_path / "config.yaml").write_text(to_yaml(settings), encoding="utf-8")
    assert load_settings(tmp_path / "config.yaml") == settings


@pytest.mark.parametrize("study", sorted(STUDIES.iterdir()), ids=lambda path: path.stem)
def test_each_variant_of_a_study_is_valid_and_distinct(study):
    variants = load_settings(study).compare.variants
    assert len({to_yaml(load_settings(study, changes)) for changes in variants.values()}) == len(variants) > 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("embed: {tokns: 3}", "job.yaml: there is no setting 'embed.tokns'. Did you mean embed.tokens?"),
        ("embed: {tokens: many}", "embed.tokens should be a valid integer"),
        ("semantic: {alpha: 2}", "semantic.alpha should be less than or equal to 1"),
        ("hashes: 3", "Did you mean grammar.hashes?"),
        ("embed: 3", "embed is a section"),
        ("preset: quick", "Choose from best, fast"),
        ("time_limit: soon", "Write it as 90s"),
        ("seed: 1\n  bfs: [", "job.yaml, line 2"),
        ("- a list", "must hold settings"),
        ("seed: !!python/name:os.getcwd", "not valid YAML"),
        ("seed: " + "[" * 5000, "nest at most 16 deep"),
        ("a: &a [1]\nb: [*a, *a]", "no aliases"),
        ("#" * 2_000_000, "over 1 MiB"),
    ],
    ids=range(13),
)
def test_a_bad_config_names_the_cause(tmp_path, content, message):
    (tmp_path / "job.yaml").write_text(content)
    with pytest.raises(InputError, match=re.escape(message)):
        load_settings(tmp_path / "job.yaml")


def test_a_runs_config_takes_another_graph_whole_and_refuses_another_preset(tmp_path):
    first = load_settings(None, {"preset": "fast", "data": {"nodes": "a.csv", "edges": "b.csv", "classes": "x, y"}})
    (tmp_path / "config.yaml").write_text(to_yaml(first))
    with pytest.raises(InputError, match="Give the links too"):
        load_settings(tmp_path / "config.yaml", {"data.nodes": "/c.csv"})
    data = load_settings(tmp_path / "config.yaml", {"data.nodes": "/c.csv", "data.edges": None}).data
    assert (data.nodes, data.edges, data.classes) == ("/c.csv", None, ("x", "y"))
    with pytest.raises(InputError, match="fixes every setting"):
        load_settings(tmp_path / "config.yaml", {"preset": "standard"})
