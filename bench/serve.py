"""Loads `millrace serve` with wrk, and prints each endpoint's rate beside that of /health."""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
import urllib.request
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).parent
SENTENCE = "The wheel turns six times a minute, and the stones a hundred. "


@dataclass(frozen=True)
class Load:
    name: str
    path: str
    content_type: str = ""
    body: str = ""
    expected: str = "ok"


def loads(size: int) -> list[Load]:
    text = (SENTENCE * (size // len(SENTENCE) + 1))[:size]
    record = {"_recordid": "r", "MimeType": "text/html", "Title": "Of 2027-01-31", "Size": 4096, "Body": text}
    say = f'<say xmlns="urn:echo">{text}</say>'
    envelope = (
        f'<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>{say}</s:Body></s:Envelope>'
    )
    return [
        Load("`/health`", "/health"),
        Load(
            "W1's pipeline, REST",
            "/smila/pipeline/Records/process",
            "application/json",
            json.dumps(record),
            "31.01.2027",
        ),
        Load("Receive, assign, reply, SOAP", "/echo", "text/xml; charset=utf-8", envelope, "You said: The"),
        Load(
            "The same, JSON",
            "/api/processes/Echo/say",
            "application/json",
            json.dumps({"text": say}),
            "You said: The",
        ),
    ]


def verify(base: str, load: Load) -> None:
    request = urllib.request.Request(
        base + load.path, load.body.encode() or None, {"Content-Type": load.content_type}
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
        if load.expected not in answer.read().decode():
            raise SystemExit(f"{load.name} gave a wrong answer")


def rate(base: str, load: Load, options: argparse.Namespace) -> float:
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        if load.body:
            script.write(f'wrk.method = "POST"\nwrk.body = [[{load.body}]]\n')
            script.write(f'wrk.headers["Content-Type"] = "{load.content_type}"\n')
            script.flush()
        command = [
            "wrk",
            "-t1",
            f"-c{options.connections}",
            f"-d{options.seconds}s",
            "-s",
            script.name,
            base + load.path,
        ]
        report = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    if "Non-2xx" in report or "Socket errors" in report:
        raise SystemExit(f"{load.name} had errors:\n{report}")
    return float(re.findall(r"Requests/sec:\s*(\S+)", report)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=300, help="bytes of text in each message")
    parser.add_argument("--connections", type=int, default=64)
    parser.add_argument("--seconds", type=int, default=3)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()

    binary = os.environ.get("MILLRACE", str(BENCH.parent / "target/release/millrace"))
    command = [os.path.abspath(binary), "serve", "--config", str(BENCH.resolve()), "--listen", "127.0.0.1:0"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server,
    ):
        try:
            base = next(line for line in server.stderr or [] if line.startswith("serving")).split()[-1]
            chosen = loads(options.size)
            for load in chosen:
                verify(base, load)
            runs = [[rate(base, load, options) for load in chosen] for _ in range(options.runs)]
        finally:
            server.terminate()

    rates = [statistics.median(column) for column in zip(*runs, strict=True)]
    print("| Endpoint | Requests/s | Share of `/health` |\n|---|---:|---:|")
    for load, median in zip(chosen, rates, strict=True):
        print(f"| {load.name} | {median:,.0f} | {median / rates[0]:.0%} |")


if __name__ == "__main__":
    main()
