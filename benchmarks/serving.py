"""`mpcnn serve` under load on loopback, beside the same model in process."""

import argparse
import asyncio
import json
import os
import random
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from keras_mpcnn import Matcher, read_pairs

Request = tuple[str, list[str]]  # a query and its documents
DISTINCT_REQUESTS = 200
MEMORY_READINGS = 5
MAX_SECONDS = 75  # after which no more requests are sent


@dataclass
class Load:
    seconds: float = 0
    errors: int = 0
    latencies: list[float] = field(default_factory=list)
    megabytes: list[float] = field(default_factory=list)


def draw_requests(data: str, documents: int) -> list[Request]:
    pairs, draw = read_pairs(data), random.Random(0)
    return [
        (draw.choice(pairs.text_a), draw.choices(pairs.text_b, k=documents))
        for _ in range(DISTINCT_REQUESTS)
    ]


def seconds_in_process(matcher: Matcher, requests: list[Request]) -> float:
    """For one request, as a call of `rank` in a loop."""
    matcher.rank(*requests[0])
    started = time.perf_counter()
    for query, documents in requests:
        matcher.rank(query, documents)
    return (time.perf_counter() - started) / len(requests)


@contextmanager
def serving(model: Path) -> Iterator[tuple[int, int]]:
    """The service's process id and port."""
    command = [sys.executable, "-m", "keras_mpcnn", "serve", str(model), "--port", "0"]
    environment = {name: value for name, value in os.environ.items() if name != "MPCNN_API_KEY"}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        assert process.stderr
        try:
            line = process.stderr.readline()
            if not line.startswith("Serving"):
                sys.exit(line)
            yield process.pid, int(line.rpartition(":")[2])
        finally:
            process.terminate()


async def load(pid: int, port: int, requests: list[Request], clients: int, total: int) -> Load:
    """The clients write HTTP by hand, because they share the service's cores."""
    messages, numbers, result = [*map(as_http, requests)], iter(range(total)), Load()
    documents = len(requests[0][1])

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for number in numbers:
            if (sent := time.perf_counter()) - started > MAX_SECONDS:
                break
            writer.write(messages[number % len(messages)])
            async with asyncio.timeout(120):
                head = await reader.readuntil(b"\r\n\r\n")
                body = await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
            result.latencies.append(time.perf_counter() - sent)
            result.errors += head[9:12] != b"200" or body.count(b"relevance_score") != documents
            if len(result.latencies) % max(total // MEMORY_READINGS, 1) == 0:
                resident = subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])
                result.megabytes.append(int(resident) * 1024 / 1e6)
        writer.close()

    started = time.perf_counter()
    await asyncio.gather(*(client() for _ in range(clients)))
    result.seconds = time.perf_counter() - started
    return result


def as_http(request: Request) -> bytes:
    body = json.dumps({"query": request[0], "documents": request[1]}).encode()
    head = "POST /v2/rerank HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="from `mpcnn train sick`")
    parser.add_argument("--data", default="sick", help="the pairs that the texts are drawn from")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--documents", type=int, default=100)
    parser.add_argument("--requests", type=int, default=10_000)
    arguments = parser.parse_args()

    matcher, total = Matcher.load(arguments.model), arguments.requests
    requests = draw_requests(arguments.data, arguments.documents)[:total]
    before = seconds_in_process(matcher, requests)
    with serving(arguments.model) as (pid, port):
        served = asyncio.run(load(pid, port, requests, arguments.clients, total))
    after = seconds_in_process(matcher, requests)

    in_process = [arguments.documents / seconds for seconds in (before, after)]
    answered = len(served.latencies)
    speed = (answered - served.errors) * arguments.documents / served.seconds
    p50, p99 = np.percentile(served.latencies, [50, 99]) * 1000
    print(f"{answered:,} requests of {arguments.documents} documents, {arguments.clients} clients")
    print(f"in process  {in_process[0]:,.0f} pairs/s before, {in_process[1]:,.0f} after")
    print(f"served      {speed:,.0f} pairs/s, {speed / max(in_process):.0%} of the higher of those")
    print(f"latency     p50 {p50:,.0f} ms, p99 {p99:,.0f} ms")
    print(f"errors      {served.errors}")
    print(f"memory      {', '.join(f'{own:,.0f}' for own in served.megabytes)} MB, in order")


if __name__ == "__main__":
    main()
