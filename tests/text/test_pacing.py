"""Rates, prices and keys, none of which needs a server."""

import asyncio
from email.utils import formatdate

import httpx2
import pytest

from nodelore.configs.explain import ExplainSettings
from nodelore.text.endpoint import pacing
from nodelore.text.endpoint.address import key_variable
from nodelore.text.endpoint.budget import Price, price_of
from nodelore.text.endpoint.client import retry_after


@pytest.mark.parametrize(
    ("limits", "gap"),
    [({"requests_per_minute": 30}, 2), ({"requests_per_minute": 30, "tokens_per_minute": 6000}, 5), ({}, 0)],
)
def test_requests_keep_to_the_tighter_rate(monkeypatch, limits, gap):
    clock = [0.0]

    async def sleep(seconds):
        clock[0] += seconds

    async def starts():
        pacer, times = pacing.Pacer(ExplainSettings(**limits)), []
        for _ in range(4):
            times.append(await pacer.take_off(500, lambda: True))
            pacer.land()
        return times

    monkeypatch.setattr(pacing, "monotonic", lambda: clock[0])
    monkeypatch.setattr(asyncio, "sleep", sleep)
    assert asyncio.run(starts()) == [0, gap, 2 * gap, 3 * gap]


def test_a_burst_of_refusals_halves_the_window_once_and_it_grows_back():
    pacer = pacing.Pacer(ExplainSettings(concurrency=16))
    pacer.speed_up()
    for _ in range(5):
        pacer.slow_down(started=0)
    assert pacer.window == 8
    for _ in range(200):
        pacer.speed_up()
    assert pacer.window == 16


def test_retry_after_in_each_of_its_forms(monkeypatch):
    monkeypatch.setattr("time.time", lambda: 1000.0)
    forms = [{"Retry-After": "7"}, {"retry-after-ms": "7000"}, {"Retry-After": formatdate(1007, usegmt=True)}]
    assert [retry_after(httpx2.Headers(form)) for form in [*forms, {"Retry-After": "soon"}, {}]] == [7, 7, 7, 0, 0]


def test_a_price_needs_a_known_provider_and_model():
    def price(url, model):
        return price_of(ExplainSettings(url=url, model=model))  # a table lookup, which sends nothing

    assert price("https://api.openai.com/v1", "gpt-4o-mini") == Price(0.15, 0.6)
    assert price("https://api.openai.com/v1", "unheard-of") is None
    assert price("https://llm.example.com/v1", "gpt-4o-mini") is None


@pytest.mark.parametrize(
    ("url", "variable"),
    [
        ("https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
        ("https://mine.openai.azure.com/openai/v1", "AZURE_OPENAI_API_KEY"),
        ("http://api.openai.com/v1", "NODELORE_LLM_KEY"),
        ("https://api.openai.com.example.com/v1", "NODELORE_LLM_KEY"),
        ("https://notopenrouter.ai/v1", "NODELORE_LLM_KEY"),
    ],
)
def test_a_providers_key_serves_that_provider_alone(monkeypatch, url, variable):
    monkeypatch.delenv("NODELORE_LLM_KEY", raising=False)
    assert key_variable(ExplainSettings(url=url)) == variable
