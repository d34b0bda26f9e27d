"""The `explain` stage's declaration, its embedded model and its file of replies."""

import subprocess
import sys

import polars as pl
import pytest

from nodelore.configs.compute import Compute
from nodelore.configs.explain import ExplainSettings
from nodelore.configs.fields import keyed_values
from nodelore.errors import InputError
from nodelore.models.generator import Generator
from nodelore.storage.store import Store
from nodelore.tasks import explain
from tests.explaining import column, run_stage

URL = {"url": "http://127.0.0.1:1/v1", "model": "m"}
TERMS = ["neural network", "decision tree", "Markov chain"]
TEXTS = [f"On the {TERMS[number % 3]}, and on {number}." for number in range(30)] + ["Nothing at all.", ""]


def key(compute=None, **settings):
    stage = explain.stage(ExplainSettings(**settings), compute or Compute(), {})
    return {name: keyed_values(value) for name, value in stage.settings.items()}, stage.models, stage.sources


def test_the_key_holds_what_the_source_reads_and_no_more(tmp_path):
    assert key() == key(max_tokens=9, max_cost=1.0, compute=Compute(int8=True, threads=7))
    assert key() != key(terms=5) and key() != key(compute=Compute(bf16=True))
    assert key(**URL) == key(**URL, local_model="x", terms=5, concurrency=3, enabled=False, compute=Compute("cuda"))
    assert key(**URL)[1] == ()
    (tmp_path / "prompt").write_text("Explain {text}")
    assert key(**URL) != key(**URL, prompt_file=str(tmp_path / "prompt")) == key(**URL, prompt="Explain {text}")
    assert not explain.stage(ExplainSettings(enabled=False), Compute(), {}).enabled


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"url": URL["url"]}, "needs --llm-model"),
        ({"model": "m"}, "needs --llm-url"),
        (URL | {"replies": "r.csv"}, "not both"),
        (URL | {"prompt": "No slot"}, "has no {text}"),
        (URL | {"prompt": "{text}", "mode": "glossary"}, "has no {term}"),
        (URL | {"prompt_file": "absent.txt"}, "absent.txt"),
        (URL | {"input_price": 1.0}, "both"),
        (URL | {"parameters": {"n": 5}}, "sets 'n' itself"),
        ({"prompt": "{text}"}, "takes no prompt"),
        ({"replies": "absent.csv"}, "absent.csv"),
        ({"url": "localhost:8000"}, "http or https"),
        ({"url": "https://me:secret@example.com/v1"}, "cannot hold a user"),
        ({"url": "https://example.com/v1?key=secret"}, "cannot hold a user"),
        ({"key_env": "sk-secret"}, "name of an environment variable"),
        ({"parameters": {"api_key": "secret"}}, "cannot hold 'api_key'"),
    ],
)
def test_bad_settings_are_refused_without_repeating_a_secret(settings, message):
    with pytest.raises(InputError, match=message) as raised:
        key(**settings)
    assert "secret" not in str(raised.value)


def test_planning_and_predicting_import_nothing_heavy():
    script = """
import sys
from nodelore.tasks.explain import *
texts = ["a neural network", "the neural network"]
for settings in ExplainSettings(), ExplainSettings(url="http://127.0.0.1:1/v1", model="m"):
    stage(settings, Compute(), {})
    assert estimate(texts, settings, Compute(), Store())["seconds"] > 0
    apply(texts, glossary_of(["neural network"], ["a model."]), settings)
assert not {"torch", "openai", "sklearn", "transformers"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.fixture
def openings(monkeypatch):
    """What the model was given. It answers sensibly, which a tiny one would not."""
    seen = []

    def finish(self, batch, width, limit):
        seen.extend(batch)
        return [f" model with {len(opening)} moving parts." for opening in batch]

    monkeypatch.setattr(Generator, "finish", finish)
    return seen


def test_each_term_is_defined_once_and_new_nodes_get_the_same(tiny_causal, openings):
    model = {"local_model": str(tiny_causal)}
    output = run_stage(TEXTS, **model)
    glossary, explanations = output.files["glossary.parquet"], column(output, "explanation")
    assert sorted(glossary["term"]) == sorted(TERMS) and len(openings) == 3
    assert explanations[1].startswith("decision tree: a model with")
    assert column(output, "status")[-3:] == ["ok", "no_terms", "empty"]
    assert [explain.apply([text], glossary, ExplainSettings())[0] for text in TEXTS] == explanations

    assert column(run_stage(TEXTS[::-1], **model), "explanation") == explanations[::-1]
    assert explain.estimate(TEXTS, ExplainSettings(**model), Compute(), Store())["seconds"] == 0
    run_stage(["On the neural network, again.", *TEXTS[1:]], **model)
    assert len(openings) <= 4


@pytest.mark.parametrize("mode", ["glossary", "per_node"])
def test_a_model_that_writes_junk_explains_nothing(tiny_causal, mode):
    output = run_stage(TEXTS, local_model=str(tiny_causal), mode=mode, max_tokens=8)
    assert column(output, "explanation") == [None] * len(TEXTS)
    assert output.notes


def test_a_local_model_answers_per_node_in_batches(tiny_causal, monkeypatch):
    batches = []

    def answer(self, messages, limit):
        batches.append(len(messages))
        return [(f'{{"{message}": "Its meaning"}}', message != "long") for message in messages]

    monkeypatch.setattr(Generator, "answer", answer)
    settings = {"local_model": str(tiny_causal), "mode": "per_node", "prompt": "{text}", "local_batch": 2}
    output = run_stage(["a", "long", "bb", "a"], **settings)
    assert column(output, "explanation") == ["a: Its meaning.", None, "bb: Its meaning.", "a: Its meaning."]
    run_stage(["a", "long", "changed"], **settings)
    assert batches == [2, 1, 1]


def replies_file(folder, ids, replies):
    pl.DataFrame({"id": ids, "reply": replies}).write_csv(folder / "replies.csv")
    return str(folder / "replies.csv")


def test_replies_are_matched_by_id(tmp_path):
    path = replies_file(tmp_path, ["n2", "other", "n0"], ["{'B': 'Bayes' rule'}", "{}", "Sorry."])
    before, output = key(replies=path), run_stage(["a", "b", "c"], replies=path)
    assert column(output, "explanation") == [None, None, "B: Bayes' rule."]
    assert column(output, "status") == ["malformed", "missing", "ok"]
    assert column(run_stage(["a"], replies=path, reply_format="text"), "explanation") == ["Sorry."]
    assert key(replies=replies_file(tmp_path, ["n0"], ["{}"])) != before


@pytest.mark.parametrize(
    ("ids", "replies", "message"),
    [(["x"], ["{}"], "no reply for any node"), (["n0", "n0"], ["a", "b"], "'n0' has more"), (["n0"], ["a"], "prose")],
)
def test_a_file_that_explains_nothing_is_refused(tmp_path, ids, replies, message):
    with pytest.raises(InputError, match=message):
        run_stage(["a"], replies=replies_file(tmp_path, ids, replies))
