"""The `explain` stage against an HTTP server on loopback."""

import asyncio
import json
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from contextlib import contextmanager

import pytest

from nodelore.configs.compute import Compute
from nodelore.configs.explain import ExplainSettings
from nodelore.errors import StageError
from nodelore.storage.items import ItemCache
from nodelore.storage.store import Store
from nodelore.tasks import explain
from nodelore.text.glossary import glossary_of
from tests.endpoint import DROP, Server, completion, error
from tests.explaining import column, run_stage

KEY = "sk-test-0123456789abcdefghij"
PRICED = {"input_price": 10.0, "output_price": 50.0, "max_tokens": 20, "prompt": "{text}"}
EACH = (10 * 30 + 50 * 20) / 1e6  # of a reply with usage (30, 20)


def texts(count):
    return [f"text number {number}" for number in range(count)]


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("NODELORE_LLM_KEY", raising=False)
    with Server() as running:
        yield running


@pytest.fixture
def ask(server):
    def run(nodes, usage=None, **settings):
        nodes = texts(nodes) if isinstance(nodes, int) else nodes
        return run_stage(nodes, usage, **{"url": server.url, "model": "m", "backoff": 0.001} | settings)

    return run


def test_each_node_gets_its_own_reply_and_equal_texts_share_a_request(server, ask):
    server.answer = lambda request: completion(json.dumps({request.prompt: "Its meaning"}))
    usage = {}
    output = ask(["a", "b", "a", " ", "c"], usage, prompt="{text}")
    assert column(output, "explanation") == [f"{text}: Its meaning." if text else None for text in [*"aba", "", "c"]]
    assert column(output, "status")[3] == "empty"
    assert usage == {"requests": 3, "input_tokens": 300, "output_tokens": 60, "cost_usd": None}
    assert {request.path for request in server.requests} == {"/v1/chat/completions"}


def test_only_what_changed_is_asked_again(server, ask):
    def requests(nodes=5, **settings):
        usage = {}
        ask(nodes, usage, **settings)
        return usage["requests"]

    assert requests() == 5
    assert requests(concurrency=2, max_cost=1.0, reply_format="text", url=f"{server.url}/chat/completions") == 0
    assert requests([*texts(4), "changed"]) == 1
    assert requests(model="other") == requests(prompt="Say: {text}") == requests(parameters={"temperature": 0}) == 5
    assert requests(url=f"{server.url}/other") == 5


def test_the_glossary_costs_a_request_a_term(server, ask):
    server.answer = lambda request: completion(f"What {request.prompt} means.")
    nodes = [f"On the {term}, and on {number}." for number in range(50) for term in ("neural network", "decision tree")]
    output = ask(nodes, mode="glossary", prompt="{term}")
    assert sorted(request.prompt for request in server.requests) == ["decision tree", "neural network"]
    assert column(output, "explanation")[1] == "decision tree: What decision tree means."
    settings = ExplainSettings(url=server.url, model="m", mode="glossary")
    assert explain.apply(nodes, output.files["glossary.parquet"], settings) == column(output, "explanation")
    assert len(server.requests) == 2


def test_new_nodes_use_the_same_cache_even_inside_a_running_loop(server, ask):
    ask(2)

    async def notebook():
        return explain.apply(texts(3), glossary_of(), ExplainSettings(url=server.url, model="m"))

    assert asyncio.run(notebook()) == ["term: A meaning."] * 3
    assert explain.apply(["new"], glossary_of(), ExplainSettings(model="m")) == [None]
    assert len(server.requests) == 3


def test_the_estimate_sends_nothing_and_leaves_out_what_is_cached(server, ask):
    def estimate(**more):
        return explain.estimate(texts(6) * 2, ExplainSettings(url=server.url, model="m", **more), Compute(), Store())

    unknown, priced = estimate(), estimate(input_price=1.0, output_price=2.0)
    assert (unknown["requests"], unknown["cost_usd"], server.requests) == (6, None, [])
    assert priced["cost_usd"] == pytest.approx((priced["input_tokens"] + 2 * priced["output_tokens"]) / 1e6)
    ask(4)
    assert estimate()["requests"] == 2


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_kill_loses_only_the_requests_in_flight(server, ask, how):
    stuck = threading.Semaphore(0)

    def answer(request):
        if request.number >= 25:
            stuck.release()
            server.closing.wait(30)
        return completion()

    server.answer = answer
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from tests.explaining import run_stage\n"
        f"run_stage({texts(40)}, url={server.url!r}, model='m', concurrency=4)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert all(stuck.acquire(timeout=30) for _ in range(4))
            process.send_signal(how)
            errors = process.communicate(timeout=20)[1]
        finally:
            process.kill()
    assert how == signal.SIGKILL or errors.strip().endswith("KeyboardInterrupt")
    server.answer, usage = lambda request: completion(), {}
    assert column(ask(40, usage), "status") == ["ok"] * 40
    assert usage["requests"] == 15


# Money


def test_the_cost_cap_counts_requests_in_flight_and_spans_resumptions(server, ask):
    server.answer = lambda request: time.sleep(0.01) or completion(usage=(30, 20))
    usage, cap = {}, 10.5 * EACH
    for _ in range(2):
        with pytest.raises(StageError, match="higher --max-cost"):
            ask(40, usage, max_cost=cap, concurrency=32, **PRICED)
        assert len(server.requests) == 10
    assert usage["cost_usd"] == 0
    ask(40, usage, max_cost=1.0, **PRICED)
    assert len(server.requests) == 40
    assert usage["cost_usd"] == pytest.approx(30 * EACH)


def test_a_later_job_is_not_charged_for_an_earlier_one(server, ask):
    server.answer = lambda request: completion(usage=(30, 20))
    ask(20, **PRICED)
    assert column(ask(21, max_cost=2 * EACH, **PRICED), "status") == ["ok"] * 21


@pytest.mark.parametrize("answer", [DROP, completion(usage=None), completion(usage=(0, 0))])
def test_what_may_have_been_billed_counts_at_its_most(server, ask, answer):
    server.answer = lambda request: answer
    for _ in range(2):
        with pytest.raises(StageError, match="cost cap"):
            ask(40, max_cost=5 * EACH, **PRICED)
    assert 0 < len(server.requests) <= 5


def test_a_server_that_ignores_max_tokens_cannot_run_past_the_cap(server, ask):
    server.answer = lambda request: time.sleep(0.01) or completion(usage=(30, 2000))
    usage = {}
    with pytest.raises(StageError, match="cost cap"):
        ask(40, usage, max_cost=0.5, concurrency=32, **PRICED)
    assert 0.3 < usage["cost_usd"] <= 0.5


def test_a_cost_that_the_endpoint_states_is_shown_without_a_price(server, ask):
    status, body, headers = completion()
    body["usage"]["cost"] = 0.01
    server.answer, usage = lambda request: (status, body, headers), {}
    ask(5, usage)
    assert usage["cost_usd"] == pytest.approx(0.05)


def test_an_unknown_price_is_unknown_and_caps_requests(server, ask):
    usage = {}
    with pytest.raises(StageError, match="price of gpt-4o-mini is unknown"):
        ask(20, usage, model="gpt-4o-mini", max_cost=0.01)
    assert (usage["requests"], usage["cost_usd"]) == (6, None)
    with pytest.raises(StageError, match="max_requests"):
        ask(20, model="gpt-4o-mini", max_requests=9)
    assert len(server.requests) == 9
    ask(20, usage, model="gpt-4o-mini", max_cost=0.0, input_price=0.0, output_price=0.0)
    assert (usage["requests"], usage["cost_usd"]) == (11, 0)


def test_progress_shows_requests_tokens_and_cost(server, ask, monkeypatch):
    shown = []

    @contextmanager
    def track(description, total):
        yield lambda amount, detail: shown.append(detail)

    monkeypatch.setattr("nodelore.text.endpoint.dispatch.track", track)
    ask(3, input_price=10.0, output_price=50.0)
    assert shown[-1] == "3 requests, 360 tokens, $0.0060"


# Faults

PASSING = {
    "500": error(500),
    "502 as HTML": (502, "<html>Bad gateway</html>", {}),
    "429": error(429, code="rate_limit_exceeded"),
    "dropped": DROP,
    "HTML with 200": (200, "<html>Sign in</html>", {}),
    "error with 200": error(200, "Provider returned error", 502),
    "429 with 200": error(200, "Slow down", 429),
    "error in the choice": (200, {"choices": [{"message": {"content": "{"}, "finish_reason": "error"}]}, {}),
    "no choices": (200, {"choices": []}, {}),
    "a list": (200, [], {}),
}


@pytest.mark.parametrize("fault", PASSING)
def test_a_passing_fault_is_retried_and_never_cached(server, ask, fault):
    server.answer = lambda request: PASSING[fault]
    with pytest.raises(StageError, match=r"got no reply|keeps refusing"):
        ask(1, retries=1)
    first = len(server.requests)
    server.answer = lambda request: PASSING[fault] if request.number < first + 2 else completion()
    assert column(ask(1), "explanation") == ["term: A meaning."]
    assert len(server.requests) == first + 3


def test_a_time_out_is_retried(server, ask):
    server.answer = lambda request: (request.number == 0 and server.closing.wait(30)) or completion()
    assert column(ask(1, timeout=0.3), "status") == ["ok"]


def test_an_endpoint_that_is_down_stops_the_stage(ask):
    usage = {}
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(StageError, match="ConnectError"):
            ask(500, usage, url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1", retries=1, concurrency=2)
    assert usage["requests"] < 30


FATAL = [
    (error(401, "Incorrect API key"), "wants a key"),
    (error(200, "No auth credentials found", 401), "wants a key"),
    (error(404, "The model `m` does not exist", "model_not_found"), "does not serve the model m"),
    (error(400, "m is not a valid model ID"), "does not serve the model m"),
    (error(429, "You exceeded your current quota", "insufficient_quota"), "no quota"),
    (error(402, "Insufficient credits"), "no quota"),
    (error(429, headers={"Retry-After": 86400}), "86,400 s"),
    ((307, "", {"Location": "/elsewhere"}), "redirects"),
]


@pytest.mark.parametrize(("answer", "cause"), FATAL)
def test_a_fault_that_cannot_pass_stops_at_once(server, ask, answer, cause):
    server.answer = lambda request: answer
    with pytest.raises(StageError, match=cause):
        ask(50)
    assert len(server.requests) == 1


def test_replies_in_flight_are_kept_when_the_quota_ends(server, ask):
    spent = error(429, code="insufficient_quota")
    server.answer = lambda request: spent if request.number == 10 else time.sleep(0.02) or completion()
    with pytest.raises(StageError, match="no quota"):
        ask(40, concurrency=4)
    ask(40)
    assert len(server.requests) == 41


UNUSABLE = [
    (completion('{"term": "A meaning"}', "length"), "cut_off"),
    (completion(None, "content_filter"), "filtered"),
    (error(400, "Against the content management policy", "content_filter"), "filtered"),
    (completion("I would rather not."), "malformed"),
    (completion(""), "malformed"),
    (error(400, "This model's maximum context length is 8 tokens", "context_length_exceeded"), "rejected"),
]


@pytest.mark.parametrize(("answer", "status"), UNUSABLE)
def test_an_unusable_reply_falls_back_and_is_counted(server, ask, answer, status):
    server.answer = lambda request: answer if "number 3" in request.prompt else completion()
    output = ask(6)
    assert (column(output, "explanation")[3], column(output, "status")[3]) == (None, status)
    assert (output.facts["explained"], output.facts["fallbacks"]) == (5, {status: 1})
    assert "'n3'" in output.notes[0]
    assert len(server.requests) == 6


def test_unusable_replies_stop_the_spending_early(server, ask):
    server.answer = lambda request: completion("Prose.")
    for _ in range(2):
        with pytest.raises(StageError, match="mostly malformed"):
            ask(1000, concurrency=4)
        assert len(server.requests) < 50


def test_raising_max_tokens_repeats_only_what_was_cut_off(server, ask):
    def answer(request):
        return completion(finish="length" if request.body["max_tokens"] < 600 and request.number % 2 else "stop")

    server.answer = answer
    with pytest.raises(StageError, match=r"Raise explain\.max_tokens"):
        ask(8, concurrency=1)
    cut = len(server.requests) // 2
    assert column(ask(8, max_tokens=1000), "status") == ["ok"] * 8
    assert len(server.requests) == 8 + cut


def test_an_unanswered_node_fails_the_stage_unless_the_user_accepts_it(server, ask):
    server.answer = lambda request: error(500) if "number 3" in request.prompt else completion()
    with pytest.raises(StageError, match="1 of 10 prompts got no reply"):
        ask(10, retries=1)
    assert column(ask(10, retries=1, max_unanswered=0.1), "status")[3] == "unanswered"
    server.answer, usage = lambda request: completion(), {}
    assert column(ask(10, usage), "status") == ["ok"] * 10
    assert usage["requests"] == 1


def test_a_few_rejected_texts_never_block_a_later_run(server, ask):
    server.answer = lambda request: error(413) if "5\n" in request.prompt else completion()
    assert ask(120).facts["fallbacks"] == ask(121).facts["fallbacks"] == {"rejected": 12}
    server.answer = lambda request: error(400, "Unknown field")
    with pytest.raises(StageError, match="Unknown field"):
        ask(1000, parameters={"odd": 1})


def test_the_newer_name_for_max_tokens_is_learnt_once(server, ask):
    refusal = error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    server.answer = lambda request: refusal if "max_tokens" in request.body else completion()
    assert column(ask(5), "status") == ["ok"] * 5
    assert [request.body.get("max_completion_tokens") for request in server.requests] == [None] + [512] * 5


def test_concurrency_settles_at_what_the_server_takes(server, ask):
    server.answer = lambda request: error(429) if server.flying > 3 else time.sleep(0.01) or completion()
    assert column(ask(120, concurrency=16), "status") == ["ok"] * 120
    assert len(server.requests) < 180


def test_nothing_is_sent_before_retry_after(server, ask):
    server.answer = lambda request: completion() if request.number else error(429, headers={"Retry-After": "0.3"})
    ask(4)
    assert server.requests[1].time - server.requests[0].time >= 0.3


# Privacy


def test_the_key_goes_in_the_header_and_nowhere_else(server, ask, monkeypatch, home, caplog, capfd):
    monkeypatch.setenv("NODELORE_LLM_KEY", KEY + "\n")
    caplog.set_level(logging.DEBUG)
    echo = error(401, f"Incorrect key {KEY}, or {KEY[:8]}*****{KEY[-4:]}")
    server.answer = lambda request: echo if request.number == 3 else completion(json.dumps({"your key": KEY}))
    with pytest.raises(StageError, match="refused the key") as raised:
        ask(10, concurrency=1)
    output = ask(10)
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    [folder] = Store().names("items/replies")
    stored = [value for _, value in ItemCache(Store(), "replies", folder.rpartition("/")[2]).scan()]
    files = [path.read_bytes() for path in home.rglob("*") if path.is_file()]
    message = "".join(traceback.format_exception(raised.value))
    assert KEY[-4:] not in str(raised.value)
    assert KEY not in str([message, caplog.text, capfd.readouterr(), stored, files, column(output, "explanation")])


def test_what_is_meant_for_openai_goes_to_no_other_host(server, ask, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Secret: {KEY}\nAuthorization: {KEY}")
    with Server() as proxy:
        monkeypatch.setenv("OPENAI_BASE_URL", proxy.url)
        for name in ("http_proxy", "HTTP_PROXY"):
            monkeypatch.setenv(name, proxy.url.removesuffix("/v1"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        ask(1)
    assert not proxy.requests
    assert KEY not in str(server.requests) and "authorization" not in server.requests[0].headers
    ask(2, key_env="OPENAI_API_KEY")
    assert server.requests[1].headers["authorization"] == f"Bearer {KEY}"


def test_azure_gets_its_version_and_its_header(server, ask, monkeypatch):
    monkeypatch.setenv("NODELORE_LLM_KEY", KEY)
    ask(1, url=server.url.replace("/v1", "/openai/deployments/m?api-version=2024-10-21"))
    assert server.requests[0].path == "/openai/deployments/m/chat/completions?api-version=2024-10-21"
    assert server.requests[0].headers["api-key"] == KEY


def test_without_a_url_the_environment_sends_nothing(server, tiny_causal, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    run_stage(["a neural network", "the neural network"], local_model=str(tiny_causal))
    assert not server.requests


def test_a_real_server(tmp_path):
    from nodelore.storage.hub import fetch_model

    model = str(fetch_model(ExplainSettings.local_model))
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", model, "--device", "cpu"]
    quiet = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    with (tmp_path / "log").open("w") as log:
        process = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", str(port)],
            env=os.environ | quiet | {"OMP_NUM_THREADS": "1"},
            stdout=log,
            stderr=log,
        )
    try:
        for _ in range(1800):
            assert process.poll() is None, (tmp_path / "log").read_text()
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        usage, nodes = {}, ["France", "Italy"]
        settings = {"url": f"http://127.0.0.1:{port}/v1", "model": model, "reply_format": "text"}
        settings |= {"prompt": "What is the capital of {text}? Be brief.", "parameters": {"temperature": 0}}
        cut = run_stage(nodes, max_tokens=2, max_fallbacks=1.0, **settings)
        paris, rome = column(run_stage(nodes, usage, max_tokens=100, **settings), "explanation")
        with pytest.raises(StageError, match="does not serve the model"):
            run_stage(nodes, **settings | {"model": "another"})
    finally:
        process.kill()
        process.wait()
    assert column(cut, "status") == ["cut_off"] * 2
    assert "Paris" in paris and "Rome" in rome
    assert usage["requests"] == 2 and 0 < usage["output_tokens"] < 200
