"""Lets FlyDSL's autotuner choose without a clock, and keeps its choices off the disk."""

import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from .._guard import choices
from .._guard.vetting import while_tuning
from .._hosts.patching import around, keep_apart, share_replacement
from . import device, tuning


def attach(undo: ExitStack) -> None:
    # The package's attribute of this name is the decorator.
    module = sys.modules["flydsl.autotune"]
    autotuner = module.Autotuner

    @around(undo, autotuner, "_prune")
    def choose(original: Callable[..., Any], tuner: Any, configs: Any, arguments: Any, keywords: Any) -> Any:
        __tracebackhide__ = True
        remaining = list(original(tuner, configs, arguments, keywords))
        if not remaining:
            return remaining

        def launch(config: Any) -> None:
            __tracebackhide__ = True
            if config.pre_hook:
                config.pre_hook({**keywords, **config.all_kwargs()})
            while_tuning(tuner._run_config, config, arguments, keywords)

        function = getattr(tuner.fn, "func", tuner.fn)
        named = tuner._sig_args(arguments, keywords)
        # FlyDSL passes over a configuration that raises anything.
        return [tuning.choose(tuning.Tuner(function, named, launch, (Exception,)), remaining)]

    @around(undo, autotuner, "_bench_one")
    def untimed(original: object, *_: Any) -> float:
        return 1.0

    for name in ("_save_disk_cache", "_emit_artifact"):
        around(undo, autotuner, name)(lambda *_: None)
    keep_apart(
        undo, autotuner, "cache", lambda: f"{choices.cache_key}-{device.current().configs}", lambda _: {}
    )

    @around(undo, module, "do_bench")
    def once(
        original: object, fn: Callable[[], object], warmup: int = 0, rep: int = 0, quantiles: Any = None
    ) -> Any:
        __tracebackhide__ = True
        start = time.perf_counter()
        fn()
        milliseconds = (time.perf_counter() - start) * 1000
        return [milliseconds] * len(quantiles) if quantiles else milliseconds

    share_replacement(undo, module, "do_bench")
