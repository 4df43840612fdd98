"""The suites of `on_gpu` run in the Python that has PyTorch, under the plugin, and assert there."""

import json
import re
from pathlib import Path

import pytest
import wavegate

PROGRAM = Path(__file__).parent / "programs/with_torch.py"
torch = pytest.mark.torch


def all_passed(printed):
    return re.search(r"^gfx\w+: \d+ passed; \d+ launch", printed, re.MULTILINE)


@torch
@pytest.mark.parametrize(
    ("suite", "target", "triton"),
    [
        ("belief", "gfx942", "3.9"),
        ("triton_launches", "gfx942", "3.9"),
        ("triton_launches", "gfx1151", "3.4"),
        ("flydsl_launches", "gfx942", "3.9"),
        ("liger_ops", "gfx1151", "3.9"),
        ("liger_ops", "gfx942", "3.4"),
    ],
)
def test_a_suite_passes_whole(run_pytest, suite, target, triton):
    printed = run_pytest(suite, "--wavegate", target, triton=triton)
    assert all_passed(printed), printed


@torch
def test_several_targets_give_one_summary_and_one_report(run_pytest, tmp_path):
    options = ["--wavegate-budget", "2", "--wavegate-report", "report.json"]
    printed = run_pytest("outcomes", "--wavegate", "MI300X,gfx1151", *options, status=1)
    summary = printed.partition("all targets")[2]
    assert re.search(r"passed +failed +\S+::test_only_for_wave64", summary), summary
    assert "gfx942: 2 passed, 1 over budget, 1 not simulated, 1 failed" in summary
    assert "1 test skipped for the budget" in summary and "has no graphs" in summary
    assert "over its budget of 2 s" in printed and "total[(4,)](" in printed

    report = json.loads((tmp_path / "report.json").read_text())
    assert report["version"] == 1 and [each["counts"]["failed"] for each in report["targets"]] == [1, 2]
    for found in report["diagnostics"]:
        line = Path(found["source"]["file"]).read_text().splitlines()[found["source"]["line"] - 1]
        assert "race" in found["code"] and "tl.store(out, tl.load(out)" in line
    assert {found["target"] for found in report["diagnostics"]} == {"gfx942", "gfx1151"}


@torch
def test_workers_report_and_a_second_run_compiles_nothing(run_pytest, tmp_path):
    options = ["--wavegate", "gfx942", "-k", "test_right or test_race"]
    printed = run_pytest("outcomes", *options, "-n", "2", "--wavegate-report", "report.sarif", status=1)
    assert "gfx942: 1 passed, 1 failed; 2 launches" in printed
    results = json.loads((tmp_path / "report.sarif").read_text())["runs"][0]["results"]
    [code] = {result["ruleId"] for result in results}
    # With this setting, any compilation would fail.
    assert all_passed(run_pytest("outcomes", *options, "--wavegate-allow", code, WAVEGATE_TIMEOUT="never"))


@torch
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--wavegate", "gfx9422"], "did you mean `gfx942`"),
        (["--wavegate", "gfx942", "--wavegate-allow", "nonsense"], "no code `nonsense`"),
        (["--wavegate", "gfx942", "--wavegate-budget", "0"], "positive number"),
        (["--wavegate", "gfx942", "--wavegate-report", "report.xml"], "ends in .json or .sarif"),
    ],
)
def test_wrong_usage_is_refused_before_any_test(run_pytest, arguments, words):
    assert words in run_pytest("outcomes", *arguments, status=pytest.ExitCode.USAGE_ERROR)


@torch
def test_the_plugin_does_nothing_without_its_flag(run_pytest):
    printed = run_pytest("belief", "-k", "test_queries", status=1)
    assert "1 failed" in printed and "= wavegate =" not in printed


@torch
def test_leaving_the_context_restores_everything(run_torch):
    assert "done" in run_torch(PROGRAM, "everything_is_restored")


@torch
def test_an_unchanged_program_and_its_workers(run_torch):
    program = [PROGRAM, "a_program_and_its_worker", "--", "--target"]
    assert "done" in run_torch("-m", "wavegate.simulated", "--target", "gfx1151", *program)


def test_an_unknown_target_changes_nothing(run_python):
    with pytest.raises(ValueError, match="unknown target"):
        wavegate.simulate("sm_90")
    printed = run_python("-m", "wavegate.simulated", "--target", "sm_90", PROGRAM, status=2)
    assert printed.startswith("error: unknown target")
