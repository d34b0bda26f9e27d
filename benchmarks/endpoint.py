"""How close the `explain` stage comes to an endpoint's ideal rate, and whether its memory stays flat.

    python benchmarks/endpoint.py --requests 50000 --latency 0.2 --concurrency 64

The endpoint is a second process on loopback that answers every request after the same delay.
"""

import argparse
import asyncio
import json
import multiprocessing
import re
import socket
import tempfile
import threading
import time

import polars as pl
import psutil

from nodelore.configs.explain import ExplainSettings
from nodelore.storage.store import Artifact, Store
from nodelore.tasks import explain
from nodelore.tasks.stage import Work

TERMS = {f"term {number}": "A description of about the length that a real model writes for it." for number in range(8)}
CHOICE = {"message": {"role": "assistant", "content": json.dumps(TERMS)}, "finish_reason": "stop"}
BODY = json.dumps({"choices": [CHOICE], "usage": {"prompt_tokens": 300, "completion_tokens": 200}}).encode()
RESPONSE = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (len(BODY), BODY)


def serve(listener: socket.socket, latency: float) -> None:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while head := await reader.readuntil(b"\r\n\r\n"):
                await reader.readexactly(int(re.findall(rb"(?i)content-length: (\d+)", head)[0]))
                await asyncio.sleep(latency)
                writer.write(RESPONSE)
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    async def forever() -> None:
        await (await asyncio.start_server(answer, sock=listener, backlog=1024)).serve_forever()

    asyncio.run(forever())


def watch_memory(usage: dict, total: int, mebibytes: dict[str, int]) -> None:
    """Resident memory as each tenth of the requests has gone out."""
    for tenth in range(1, 10):
        while usage.get("requests", 0) < total * tenth / 10:
            time.sleep(0.1)
        mebibytes[f"{tenth}0%"] = psutil.Process().memory_info().rss >> 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=50_000)
    parser.add_argument("--latency", type=float, default=0.2)
    parser.add_argument("--concurrency", type=int, default=64)
    options = parser.parse_args()

    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
    multiprocessing.get_context("spawn").Process(target=serve, args=(listener, options.latency), daemon=True).start()
    settings = ExplainSettings(url=url, model="m", concurrency=options.concurrency, input_price=0.1, output_price=0.1)
    ids = pl.Series(range(options.requests)).cast(pl.String)
    texts = ids + " is a text of about the length of an abstract." * 20

    with tempfile.TemporaryDirectory() as folder:
        store, mebibytes = Store(folder), {}
        tables = {"nodes.parquet": ids.to_frame("id"), "texts.parquet": texts.to_frame("text")}
        files = store.save(Artifact("input", "ingest"), tables).files
        work = Work(store, "explain", {name.removesuffix(".parquet"): ref for name, ref in files.items()})
        threading.Thread(target=watch_memory, args=(work.usage, options.requests, mebibytes), daemon=True).start()
        started, cpu = time.perf_counter(), time.process_time()
        output = explain.run(work, settings)
        seconds, cpu = time.perf_counter() - started, time.process_time() - cpu

    assert output.facts["explained"] == work.usage["requests"] == options.requests
    ideal = options.concurrency / options.latency
    result = {
        "seconds": round(seconds, 1),
        "cpu_seconds": round(cpu, 1),
        "requests_a_second": round(options.requests / seconds, 1),
        "share_of_ideal": round(options.requests / seconds / ideal, 3),
        "mebibytes": mebibytes,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
