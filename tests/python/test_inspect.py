"""`wavegate.inspect`."""

import zipfile

import pytest
import wavegate

KERNEL = """
define amdgpu_kernel void @_Z4fillPi(ptr addrspace(1) %p) {
  store i32 1, ptr addrspace(1) %p
  ret void
}
"""


@pytest.fixture(scope="module")
def compiled():
    return wavegate.compile(KERNEL, "gfx942")


def test_a_code_object_has_the_kernels_that_compile_reported(compiled, tmp_path):
    path = tmp_path / "fill.co"
    path.write_bytes(compiled.data)
    [binary] = wavegate.inspect(path, kernels=True).binaries
    [target] = binary.targets
    [kernel] = target.kernels
    assert (target.target, target.kernel_count, target.stub_count) == ("gfx942", 1, 0)
    assert (kernel.demangled, kernel.resources) == ("fill(int*)", compiled.kernels[0])


def test_a_wheel_is_judged_past_a_damaged_member(compiled, tmp_path):
    path = tmp_path / "pkg.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.writestr("pkg/cut.co", compiled.data[:200])
        wheel.writestr("pkg/fill.co", compiled.data)
    found = wavegate.inspect(str(path), ["gfx942", "gfx1100"])
    assert [binary.path for binary in found.binaries] == [f"{path}/pkg/fill.co"]
    codes = [(each.code, each.target) for each in found.diagnostics]
    assert codes == [("no-code-for-target", "gfx1100"), ("bad-input", None)]


def test_a_file_that_cannot_be_read_raises(tmp_path):
    with pytest.raises(FileNotFoundError):
        wavegate.inspect(tmp_path / "absent.so")
    (tmp_path / "text").write_text("no binary")
    with pytest.raises(ValueError, match="no code object"):
        wavegate.inspect(tmp_path / "text")
