"""Runs W4 on an empty store and on one with many waiting instances, and measures memory and the restart."""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import load
from measure import CLIENTS, LOAD_SECONDS, MILLRACE_PATH, memory_mib, row

BENCH = Path(__file__).resolve().parent
BATCH = 50_000


class Server:
    def __init__(self, process: subprocess.Popen[str], started: float) -> None:
        self.base = next(line for line in process.stderr or [] if line.startswith("serving")).split()[-1]
        self.port, self.group = int(self.base.rpartition(":")[2]), process.pid
        self.seconds_for("/health")
        self.ready_seconds = time.perf_counter() - started

    def seconds_for(self, path: str) -> float:
        start = time.perf_counter()
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.base + path).read()
        return time.perf_counter() - start


@contextmanager
def serving(data: Path) -> Iterator[Server]:
    """It is killed afterwards, so each start is one after a crash."""
    command, started = ["bash", str(BENCH / "run.sh"), "orders", str(data), "0"], time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        try:
            yield Server(process, started)
        finally:
            process.kill()


def fresh_orders(lines: list[str], count: int) -> Iterator[load.Order]:
    """W4's orders, under random keys that no earlier one had."""
    for number in range(count):
        key = f"{random.getrandbits(64):016x}"
        messages = [[name, body | {"orderNo": key}] for name, body in json.loads(lines[number % len(lines)])]
        yield load.prepare(json.dumps(messages), MILLRACE_PATH)


def fill(server: Server, lines: list[str], count: int) -> None:
    for done in range(0, count, BATCH):
        waiting = [
            load.Order(order.requests[:2], {}) for order in fresh_orders(lines, min(BATCH, count - done))
        ]
        load.drive(server.port, waiting, CLIENTS, float("inf"))


def measure(data: Path, lines: list[str]) -> tuple[float, float, int, float]:
    orders = list(fresh_orders(lines, len(lines)))
    with serving(data) as server:
        load.drive(server.port, orders[: len(orders) // 10], CLIENTS, LOAD_SECONDS)
        result = load.drive(server.port, orders[len(orders) // 10 :], CLIENTS, LOAD_SECONDS)
        p99 = sorted(result.latencies)[len(result.latencies) * 99 // 100] * 1000
        return (
            result.orders / result.seconds,
            p99,
            memory_mib(server.group, "VmHWM"),
            server.ready_seconds * 1000,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work_dir", type=Path, help="on a real disk, with 1 GB for each million instances")
    parser.add_argument("--instances", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    empty, full, source = (options.work_dir / f"waiting-{name}" for name in ("empty", "full", "input"))
    for folder in (empty, full, source):
        shutil.rmtree(folder, ignore_errors=True)
    subprocess.run([sys.executable, BENCH / "generate.py", "orders", source], check=True)
    lines = (source / "orders.jsonl").read_text(encoding="utf-8").splitlines()

    with serving(full) as server:
        fill(server, lines, options.instances)
        size = sum(file.stat().st_size for file in full.iterdir()) / options.instances
        print(
            f"filled: {memory_mib(server.group, 'VmHWM')} MiB at the peak, {size:.0f} bytes on disk for each"
        )
    os.sync()
    runs = []
    for _ in range(options.runs):
        shutil.rmtree(empty, ignore_errors=True)
        runs.append([measure(data, lines) for data in (empty, full)])
    row("waiting instances", "orders/s", "p99 ms", "peak MiB", "ready after ms")
    for count, results in zip((0, options.instances), zip(*runs, strict=True), strict=True):
        rate, p99, memory, ready = (statistics.median(column) for column in zip(*results, strict=True))
        row(count, round(rate), f"{p99:.1f}", round(memory), round(ready))
    with serving(full) as server:
        for path in (
            "instances?state=running&before=9",
            "instances?state=faulted",
            "instances?key=x",
            "deployments",
        ):
            print(f"/api/{path}: {server.seconds_for(f'/api/{path}') * 1000:.1f} ms")


if __name__ == "__main__":
    main()
