"""An OpenAI-compatible server on loopback that streams prepared replies at a fixed latency."""

import asyncio
import json
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

WRITES_PER_REPLY = 4
HEADERS = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
)


def reply_text(number: int, size_bytes: int) -> str:
    rng = random.Random(number)
    text = f"Attempt {number}.\n\n```cuda\n__global__ void kernel(const float* x, float* y) {{\n"
    while len(text) < size_bytes:
        offset, weight = rng.randrange(4096), rng.random()
        text += f"  y[threadIdx.x] = fmaf(x[threadIdx.x + {offset}], {weight}f, y[threadIdx.x]);\n"
    return text + "}\n```\n"


def event(**fields: object) -> str:
    chunk = {"id": "chatcmpl-mock", "object": "chat.completion.chunk", "model": "mock", **fields}
    return f"data: {json.dumps(chunk)}\n\n"


def response_writes(text: str, event_chars: int) -> list[bytes]:
    """A whole HTTP response, in parts that end wherever they fall, as a network's do."""
    events = [
        event(choices=[{"index": 0, "delta": {"content": text[at : at + event_chars]}}])
        for at in range(0, len(text), event_chars)
    ]
    events += [
        event(choices=[{"index": 0, "delta": {}, "finish_reason": "stop"}]),
        event(choices=[], usage={"prompt_tokens": 800, "completion_tokens": len(text) // 4}),
        "data: [DONE]\n\n",
    ]
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(each), each.encode()) for each in events)
    response = HEADERS + chunks + b"0\r\n\r\n"
    step = len(response) // WRITES_PER_REPLY + 1
    return [response[at : at + step] for at in range(0, len(response), step)]


@dataclass
class Traffic:
    """What all connections share."""

    responses: Iterator[list[bytes]]
    latency_s: float
    # By time.monotonic().
    arrivals_s: list[float] = field(default_factory=list)
    in_flight: int = 0
    most_in_flight: int = 0
    total_latency_s: float = 0


class Connection(asyncio.Protocol):
    """A bare protocol, since a web framework would cost as much as the program under test."""

    def __init__(self, traffic: Traffic) -> None:
        self.traffic = traffic
        self.received = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.WriteTransport)
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        self.received += data
        head, blank_line, body = self.received.partition(b"\r\n\r\n")
        if blank_line and len(body) >= int(head.lower().split(b"content-length:")[1].split()[0]):
            self.received = b""
            self.respond()

    def respond(self) -> None:
        traffic, now_s = self.traffic, time.monotonic()
        traffic.arrivals_s.append(now_s)
        traffic.in_flight += 1
        traffic.most_in_flight = max(traffic.most_in_flight, traffic.in_flight)
        *early, last = next(traffic.responses)
        loop = asyncio.get_running_loop()
        for number, part in enumerate(early, start=1):
            due_s = now_s + traffic.latency_s * number / WRITES_PER_REPLY
            loop.call_at(due_s, self.transport.write, part)
        loop.call_at(now_s + traffic.latency_s, self.finish, last, now_s)

    def finish(self, part: bytes, arrival_s: float) -> None:
        self.traffic.in_flight -= 1
        self.traffic.total_latency_s += time.monotonic() - arrival_s
        self.transport.write(part)
