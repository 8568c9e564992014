"""torch.cuda's streams and events. The virtual device works at once, and only notes each wait."""

from __future__ import annotations

from typing import Any, ClassVar

import torch

from warpmark_host.virtual_driver import Driver, check_device, replace_in_torch_cuda


class Event(torch.Event):
    driver: ClassVar[Driver]

    def __new__(cls, *_arguments: Any, **_keywords: Any) -> Event:
        return super().__new__(cls, device="cpu")

    def __init__(self, enable_timing: bool = False, *_flags: bool, **_named_flags: bool) -> None:
        self.cuda_event = self.driver.create_event(bool(enable_timing))

    @property
    def device(self) -> torch.device:
        return torch.device("cuda", 0)

    def record(self, stream: Stream | None = None) -> None:
        self.driver.record_event(self.cuda_event, (stream or Stream.current).stream_id)

    def wait(self, stream: Stream | None = None) -> None:
        self.driver.make_stream_wait((stream or Stream.current).stream_id, self.cuda_event)

    def query(self) -> bool:
        self.synchronize()
        return True

    def synchronize(self) -> None:
        self.driver.synchronize_event(self.cuda_event)

    def elapsed_time(self, end_event: Event) -> float:
        return self.driver.ms_between(self.cuda_event, end_event.cuda_event)


class Stream(torch.Stream):
    driver: ClassVar[Driver]
    current: ClassVar[Stream]
    _outer: ClassVar[list[Stream]] = []

    def __new__(
        cls, device: Any = None, priority: int = 0, *, stream_id: int | None = None, **_rest: Any
    ) -> Stream:
        check_device(device)
        stream: Stream = super().__new__(
            cls,
            stream_id=cls.driver.create_stream() if stream_id is None else stream_id,
            device_index=0,
            device_type=int(torch.autograd.DeviceType.CUDA),
        )
        stream.priority = priority
        return stream

    @property
    def cuda_stream(self) -> int:
        return self.stream_id

    def __enter__(self) -> Stream:
        Stream._outer.append(Stream.current)
        self.make_current()
        return self

    def __exit__(self, *_exception: object) -> None:
        Stream._outer.pop().make_current()

    def make_current(self) -> None:
        Stream.current = self
        self.driver.use_stream(self.stream_id)

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        event.wait(self)

    def wait_stream(self, stream: Stream) -> None:
        self.wait_event(stream.record_event())

    def query(self) -> bool:
        self.synchronize()
        return True

    def synchronize(self) -> None:
        self.driver.synchronize_stream(self.stream_id)


def install(driver: Driver) -> None:
    Event.driver = Stream.driver = driver
    default = Stream.current = Stream(stream_id=0)

    def current_stream(device: Any = None) -> Stream:
        check_device(device)
        return Stream.current

    def default_stream(device: Any = None) -> Stream:
        check_device(device)
        return default

    def set_stream(stream: Stream | None) -> None:
        (stream or Stream.current).make_current()

    def external_stream(stream_ptr: int, device: Any = None) -> Stream:
        return Stream(device, stream_id=stream_ptr)

    replace_in_torch_cuda(
        Event=Event,
        Stream=Stream,
        ExternalStream=external_stream,
        get_stream_from_external=external_stream,
        current_stream=current_stream,
        default_stream=default_stream,
        set_stream=set_stream,
    )
    torch.accelerator.current_stream = current_stream
    torch.accelerator.set_stream = set_stream
