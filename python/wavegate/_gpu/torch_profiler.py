"""Lets `torch.profiler` see launches, since benchmark helpers look for them and divide by their time."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch
from torch.autograd.profiler import profile
from torch.autograd.profiler_util import FunctionEvent

from .._hosts.patching import around
from . import device


def attach(undo: ExitStack) -> None:
    @around(undo, profile, "__init__")
    def on_the_cpu(original: Callable[..., None], *arguments: Any, **keywords: Any) -> None:
        original(*arguments, **{**keywords, "use_cpu": True, "use_device": None})

    @around(undo, profile, "_start_trace")
    def start(original: Callable[[Any], None], profiler: Any) -> None:
        profiler._launches = device.current().profiled = []
        original(profiler)

    @around(undo, profile, "__exit__")
    def stop(original: Callable[..., Any], *arguments: Any) -> Any:
        device.current().profiled = None
        return original(*arguments)

    @around(undo, profile, "_parse_kineto_results")
    def with_launches(
        original: Callable[..., list[Any]], profiler: Any, *arguments: Any, **keywords: Any
    ) -> Any:
        events = original(profiler, *arguments, **keywords)
        for event in events:
            # PyTorch prints a table of device times only if its first event names the device.
            event.use_device = "cuda"
        now = max((event.time_range.end for event in events), default=0)
        for name, seconds in getattr(profiler, "_launches", ()):
            start_us, now = now, now + seconds * 1e6
            kind = torch.autograd.DeviceType.CUDA
            event = FunctionEvent(
                0, name, 0, start_us, now, use_device="cuda", device_type=kind, trace_name=name, stack=[]
            )
            events.append(event)
        return events
