import itertools
import os
import random

import numpy as np
import pytest
import swizzle_kernels as kernels
import wavegate

TILE = {"shape": (64, 128), "dtype": "f32", "vec": 8, "per_phase": 1, "max_phase": 16, "load_vec": 1}


def test_a_plan_names_its_witness():
    plan = wavegate.swizzle.plan("gfx950", **TILE)
    assert (plan.max_phase, plan.copy, plan.load_vec, plan.witness.element) == (8, "direct", 1, (8, 0))
    assert plan.svg.startswith("<svg")
    with pytest.raises(wavegate.IllegalKernel, match="largest maxPhase that works is 8"):
        wavegate.swizzle.plan("gfx950", **TILE, direct=True)
    with pytest.raises(ValueError, match="-1"):
        wavegate.swizzle.plan("gfx950", **{**TILE, "vec": -1})


def test_a_search_compares_its_choice():
    plan = wavegate.swizzle.plan("gfx942", (64, 64), "f16", operand="a", mma="16x16x16")
    assert plan.conflicts == plan.triton.conflicts == 0 < plan.plain.conflicts
    assert wavegate.swizzle.plan("gfx90a", (64, 64), "f16", operand="a", mma="16x16x16").conflicts is None


def outcome(copy):
    """Whether the simulated numbers are right, and the guard's error. `None` if Triton refuses the copy."""
    try:
        compiled = copy.build()
    except RuntimeError:
        return None
    source = np.arange(1, copy.rows * copy.columns + 1).astype(f"u{copy.bits // 8}")
    result = np.zeros_like(source)
    try:
        wavegate.run(compiled, [source, result], grid=1)
        is_right = np.array_equal(source, result)
    except wavegate.IllegalKernel:
        is_right = False
    try:
        copy.build_guarded()
    except wavegate.IllegalKernel as illegal:
        return is_right, illegal
    return is_right, None


@pytest.mark.parametrize("form", ["global", "buffer"])
def test_the_guard_raises_at_the_copy_that_gives_wrong_numbers(form):
    is_right, illegal = outcome(kernels.Copy(form=form))
    [found] = illegal.diagnostics
    assert not is_right
    assert f"{form}_load_to_shared(" in kernels.line(found.source.line)
    assert "works is 8" in found.help
    assert outcome(kernels.Copy(form=form, max_phase=8)) == (True, None)


def test_a_subview_is_judged_by_its_allocation():
    is_right, illegal = outcome(kernels.Copy(rows=32, parts=2))
    assert not is_right
    assert "64x128" in illegal.diagnostics[0].message


def test_the_guard_raises_exactly_where_the_numbers_are_wrong():
    choices = {
        "form": ["global", "buffer"],
        "arch": ["gfx950", "gfx942"],
        "bits": [16, 32],
        "lane_bytes": [4, 16],
        "rows": [8, 32],
        "columns": [64, 256, 1024],
        "vec": [2, 8, 32],
        "per_phase": [1, 4],
        "max_phase": [2, 8, 32],
        "is_transposed": [False, True],
    }
    copies = [
        kernels.Copy(**dict(zip(choices, each, strict=True))) for each in itertools.product(*choices.values())
    ]
    copies = [copy for copy in copies if copy.is_plausible()]
    sample = random.Random(1).sample(copies, int(os.environ.get("WAVEGATE_SWEEP", "40")))
    outcomes = {copy: found for copy in sample if (found := outcome(copy))}
    wrong = [copy for copy, (is_right, _) in outcomes.items() if not is_right]
    print(f"{len(outcomes)} of {len(sample)} layouts compile; {len(wrong)} give wrong numbers")
    assert wrong == [copy for copy, (_, illegal) in outcomes.items() if illegal]
    assert 0 < len(wrong) < len(outcomes)
