"""Kernels with direct copies in every spelling, written for gfx950 by this file and not by the product."""

from dataclasses import dataclass

import numpy as np
import wavegate

THREADS, SLOTS = 128, 128 * 16 + 64
FORMS = ["global", "flat", "raw", "raw.ptr", "struct", "struct.ptr"]


@dataclass
class Copy:
    form: str = "global"
    size: int = 16
    offset: int = 0
    #: Which lanes copy: a mask on the thread's number, of which no bit may be set.
    idle: int = 0
    #: The buffer's size, which may cut the source short.
    records: int = 1 << 16
    #: Whether the copy is the kind that marks wait for.
    marked: bool = False
    #: Whether the kernel leaves all waiting to the compiler.
    implicit: bool = False
    rounds: int = 3

    def call(self):
        tail = f"i32 {self.offset}, i32 0)"
        kind = "load.async" if self.marked else "load"
        if self.form in ("global", "flat"):
            name = (
                f"global.{kind}.lds(ptr addrspace(1) %from"
                if self.form == "global"
                else f"{kind}.to.lds.p1(ptr addrspace(1) %from"
            )
            return f"call void @llvm.amdgcn.{name}, ptr addrspace(3) %base, i32 {self.size}, {tail}"
        descriptor = "ptr addrspace(8) %rsrc" if "ptr" in self.form else "<4 x i32> %words"
        index = "i32 0, " if "struct" in self.form else ""
        return (
            f"call void @llvm.amdgcn.{self.form}.buffer.{kind}.lds({descriptor}, ptr addrspace(3) %base, "
            f"i32 {self.size}, {index}i32 %lane_offset, i32 %round_offset, {tail}"
        )

    def wait(self):
        if self.marked:
            return "call void @llvm.amdgcn.asyncmark()\n  call void @llvm.amdgcn.wait.asyncmark(i16 0)"
        return "" if self.implicit else "call void @llvm.amdgcn.s.waitcnt(i32 3952)"

    def ir(self):
        """Each round copies into one of two buffers, and every thread then stores another wave's slot."""
        return f"""target triple = "amdgcn-amd-amdhsa"
@tile = internal addrspace(3) global [2 x [{SLOTS} x i8]] poison, align 16
define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) #0 !reqd_work_group_size !0 {{
entry:
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %row = shl i32 %y, 4
  %id = add i32 %row, %x
  %rsrc = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 {self.records}, i32 159744)
  %bits = ptrtoint ptr addrspace(8) %rsrc to i128
  %words = bitcast i128 %bits to <4 x i32>
  %first = and i32 %id, 64
  %wave_offset = mul i32 %first, {4 if self.size <= 4 else 16}
  %scrambled = xor i32 %id, 21
  %lane_offset = mul i32 %scrambled, 20
  %peer = sub i32 {THREADS - 1}, %id
  call void @llvm.memset.p3.i32(ptr addrspace(3) @tile, i8 -1, i32 {2 * SLOTS}, i1 false)
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  br label %loop
loop:
  %round = phi i32 [ 0, %entry ], [ %next, %copied ]
  %half = and i32 %round, 1
  %round_offset = mul i32 %round, 2560
  %at = add i32 %round_offset, %lane_offset
  %from = getelementptr i8, ptr addrspace(1) %in, i32 %at
  %base = getelementptr [{SLOTS} x i8], ptr addrspace(3) @tile, i32 %half, i32 %wave_offset
  %masked = and i32 %id, {self.idle}
  %copies = icmp eq i32 %masked, 0
  br i1 %copies, label %copy, label %copied
copy:
  {self.call()}
  br label %copied
copied:
  {self.wait()}
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %buffer = getelementptr [{SLOTS} x i8], ptr addrspace(3) @tile, i32 %half, i32 {self.offset}
  %slot = getelementptr <4 x i32>, ptr addrspace(3) %buffer, i32 %peer
  %value = load <4 x i32>, ptr addrspace(3) %slot, align 4
  %to = getelementptr [{THREADS} x <4 x i32>], ptr addrspace(1) %out, i32 %round, i32 %peer
  store <4 x i32> %value, ptr addrspace(1) %to
  %next = add i32 %round, 1
  %more = icmp ult i32 %next, {self.rounds}
  br i1 %more, label %loop, label %done
done:
  ret void
}}
attributes #0 = {{ "amdgpu-flat-work-group-size"="{THREADS},{THREADS}" "amdgpu-no-dispatch-ptr" "target-cpu"="gfx950" }}
!0 = !{{i32 16, i32 {THREADS // 16}, i32 1}}
"""


SOURCE = np.random.default_rng(0).integers(0, 255, 1 << 14, np.uint8)


def simulated(ir, target=None):
    """What the kernel leaves in its output. A hazard raises."""
    out = np.zeros((3, THREADS * 16), np.uint8)
    wavegate.run(ir, [SOURCE, out], grid=1, block=(16, THREADS // 16), target=target, llvm=23)
    return out
