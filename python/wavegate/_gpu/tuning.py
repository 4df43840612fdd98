"""Autotuning without a clock: the choice of a configuration, and the comparison of all of them."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .._diagnostic import Diagnostic, IllegalKernel, Location
from .._hosts.findings import with_note
from . import device
from .device import CONFIG_DISAGREES, Trial

#: How far two floats may be apart, as a share of the tensor's largest, by the bytes of one. It leaves room for
#: sums in another order, and for 16-bit intermediate values.
_TOLERANCE = {1: 0.25, 2: 0.04, 4: 0.01, 8: 1e-6}


class Tuner(NamedTuple):
    """One call of an autotuned kernel."""

    #: The Python function of the kernel.
    function: Any
    #: Its arguments, by name.
    arguments: Mapping[str, Any]
    #: Launches it with a configuration.
    launch: Callable[[Any], object]
    #: What the host's own autotuner takes as the sign of a configuration that does not fit.
    misfits: tuple[type[BaseException], ...]


class _Result(NamedTuple):
    config: Any
    tensors: dict[str, Any]


def choose(tuner: Tuner, configs: Sequence[Any]) -> Any:
    """The configuration to launch. If none fits it is the first, whose launch then says why."""
    __tracebackhide__ = True
    if device.current().configs == "all" and device.trial.get() is None:
        return _compare_all(tuner, configs)
    return next((config for config in configs if _fits(tuner, config)), configs[0])


def _fits(tuner: Tuner, config: Any) -> bool:
    try:
        _try(tuner, config, Trial(runs=False))
    except tuner.misfits:
        return False
    return True


def _try(tuner: Tuner, config: Any, trial: Trial) -> dict[str, Any]:
    """Launches `config`, and returns copies of the tensors as it left them. Their own memory is put back."""
    __tracebackhide__ = True
    before = device.trial.set(trial)
    try:
        tuner.launch(config)
        return {name: tensor.detach().clone() for name, tensor in _tensors(tuner.arguments) if trial.runs}
    finally:
        device.trial.reset(before)
        trial.snapshot.restore()


def _tensors(arguments: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    torch = sys.modules.get("torch")
    for name, value in arguments.items():
        if isinstance(value, tuple):
            yield from _tensors({f"{name}[{index}]": item for index, item in enumerate(value)})
        elif torch is not None:
            # A descriptor or a reinterpreted tensor holds the real one.
            tensor = value if isinstance(value, torch.Tensor) else getattr(value, "base", None)
            if isinstance(tensor, torch.Tensor):
                yield name, tensor


def _compare_all(tuner: Tuner, configs: Sequence[Any]) -> Any:
    """Runs every configuration, and reports each that is illegal, has a hazard or disagrees with the rest.

    Configurations may rightly differ, as in a buffer of partial sums. So one that disagrees draws a
    warning and is the one that is then launched: the caller's own assertions judge it.
    """
    __tracebackhide__ = True
    gpu = device.current()
    findings: list[Diagnostic] = []
    # The first result of each group stands for it.
    groups: list[tuple[_Result, list[Any]]] = []
    for config in configs:
        trial = Trial(runs=True)
        try:
            result = _Result(config, _try(tuner, config, trial))
        except IllegalKernel as illegal:
            trial.findings += illegal.diagnostics
        except tuner.misfits:
            continue
        else:
            _join(groups, result)
        findings += [with_note(found, f"with the configuration {config}") for found in trial.findings]

    groups.sort(key=lambda group: -len(group[1]))
    for result, members in groups[1:]:
        findings.append(_disagreement(tuner, result, members, groups[0][0]))
    gpu.report(findings)
    if not groups:
        return configs[0]
    is_judged = len(groups) > 1 and CONFIG_DISAGREES not in gpu.allow
    return groups[1 if is_judged else 0][0].config


def _join(groups: list[tuple[_Result, list[Any]]], result: _Result) -> None:
    for first, members in groups:
        if not _differing(result, first):
            members.append(result.config)
            return
    groups.append((result, [result.config]))


def _differing(one: _Result, other: _Result) -> list[str]:
    return [name for name, tensor in one.tensors.items() if not _is_close(tensor, other.tensors[name])]


def _is_close(one: Any, other: Any) -> bool:
    if not one.is_floating_point() or one.numel() == 0:
        return bool(one.equal(other))
    tolerance = _TOLERANCE[one.element_size()]
    one = one.double()
    other = other.double()
    largest = other.nan_to_num(0.0, 0.0, 0.0).abs().max().item()
    return bool(one.allclose(other, rtol=0.0, atol=tolerance * largest, equal_nan=True))


def _disagreement(tuner: Tuner, result: _Result, members: list[Any], usual: _Result) -> Diagnostic:
    code = getattr(tuner.function, "__code__", None)
    place = Location(code.co_filename, code.co_firstlineno, 0) if code else None
    name = getattr(tuner.function, "__name__", None)
    tensors = ", ".join(f"`{each}`" for each in _differing(result, usual))
    message = f"configurations of `{name}` leave different values in {tensors}"
    notes = (
        *(f"this disagrees with the rest: {config}" for config in members),
        f"one of the rest: {usual.config}",
    )
    help = f"if that is meant, as for partial sums, allow `{CONFIG_DISAGREES}`"
    lines = [f"warning[{CONFIG_DISAGREES}]: {message}", f" --> {place or name}"]
    lines += [f"  = note: {note}" for note in notes] + [f"  = help: {help}"]
    return Diagnostic(
        code=CONFIG_DISAGREES,
        severity="warning",
        message=message,
        help=help,
        notes=notes,
        target=device.current().processor,
        llvm=(),
        function=name,
        ir=None,
        source=place,
        inlined_from=(),
        _text="\n".join(lines),
    )
