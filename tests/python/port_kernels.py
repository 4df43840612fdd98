"""Random kernels for CDNA that mix copies, cross-lane ops and fp8, to be ported and run on both sides.

Each is a chain of stages that change one value in each thread. None has a race as it is written.
`python tests/python/port_kernels.py COUNT [FIRST_SEED]` ports that many to every family of target.
"""

import collections
import math
import random
import sys
import warnings

import numpy as np
import wavegate

TARGETS = ["gfx906", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201", "gfx1250"]
SHAPES = [
    (64, 1, 1),
    (128, 1, 1),
    (256, 1, 1),
    (96, 1, 1),
    (32, 1, 1),
    (32, 4, 1),
    (16, 8, 1),
    (48, 2, 1),
    (8, 4, 4),
]
DPP_CONTROLS = [
    0xB1,
    0x1B,
    0x103,
    0x111,
    0x128,
    0x130,
    0x134,
    0x138,
    0x13C,
    0x140,
    0x141,
    0x142,
    0x143,
    0x153,
]
GLOBAL, LDS = "ptr addrspace(1)", "ptr addrspace(3)"
BARRIER = [
    'fence syncscope("workgroup") release',
    "call void @llvm.amdgcn.s.barrier()",
    'fence syncscope("workgroup") acquire',
]


class Kernel:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.source = self.pick(["gfx942", "gfx950"])
        self.shape = self.pick(SHAPES)
        self.threads = math.prod(self.shape)
        self.lines, self.top, self.names, self.block = [], [], 0, "entry"
        #: Whether it only copies in ways that HIP programs do.
        self.is_plain = self.random.random() < 0.4
        self.t = self.thread_number()
        self.v = self.load(GLOBAL, "%in", self.t)
        stages = (
            [self.copy] if self.is_plain else [self.copy, self.lanes, self.lanes, self.fp8, self.exchange]
        )
        for _ in range(self.random.randint(1, 3)):
            self.v = self.op("add", self.op("mul", self.v, 31), self.pick(stages)())
        self.store(GLOBAL, "%out", self.t, self.v)
        self.declares_shape = self.pick([False, True])

    def ir(self):
        shape = " !reqd_work_group_size !0" if self.declares_shape else ""
        return "\n".join(
            [
                'target triple = "amdgcn-amd-amdhsa"',
                *self.top,
                f"define amdgpu_kernel void @k({GLOBAL} %in, {GLOBAL} %out, i32 %n) #0{shape} {{\nentry:",
                *self.lines,
                "  ret void\n}",
                f'attributes #0 = {{ convergent "amdgpu-flat-work-group-size"="1,256" "target-cpu"="{self.source}" }}',
                "!0 = !{" + ", ".join(f"i32 {size}" for size in self.shape) + "}\n",
            ]
        )

    def name(self):
        self.names += 1
        return f"x{self.names}"

    def do(self, *lines):
        self.lines += [f"  {line}" for line in lines]

    def value(self, text):
        name = "%" + self.name()
        self.do(f"{name} = {text}")
        return name

    def start(self, label):
        self.lines.append(f"{label}:")
        self.block = label

    def op(self, opcode, a, b):
        return self.value(f"{opcode} i32 {a}, {b}")

    def call(self, name, *arguments, result="i32"):
        typed = [it if " " in str(it) else f"i32 {it}" for it in arguments]
        return self.value(f"call {result} @llvm.amdgcn.{name}({', '.join(typed)})")

    def at(self, space, base, index, step=4):
        return self.value(f"getelementptr [{step} x i8], {space} {base}, i32 {index}")

    def load(self, space, base, index):
        return self.value(f"load i32, {space} {self.at(space, base, index)}")

    def store(self, space, base, index, value):
        self.do(f"store i32 {value}, {space} {self.at(space, base, index)}")

    def thread_number(self):
        number, size = self.call("workitem.id.x"), self.shape[0]
        for axis, length in zip("yz", self.shape[1:], strict=True):
            if length > 1:
                number = self.op("add", self.op("mul", self.call(f"workitem.id.{axis}"), size), number)
                size *= length
        return number

    def condition(self, kinds):
        match self.pick(kinds):
            case "prefix":
                return self.op("icmp slt", self.t, self.pick(["%n", 20, 40, 70]))
            case "suffix":
                return self.op("icmp uge", self.t, self.pick(["%n", 5, 32, 37]))
            case "bit":
                return self.op("icmp ne", self.op("and", self.t, self.pick([1, 16, 32, 64])), 0)
            case "data":
                return self.op("icmp ne", self.op("and", self.v, 256), 0)
            case "uniform":
                return self.op("icmp ugt", "%n", 30)
        return None

    def when(self, condition, write):
        """The result of `write` where `condition` holds, and 7 elsewhere."""
        if condition is None:
            return write()
        before, taken, join = self.block, self.name(), self.name()
        self.do(f"br i1 {condition}, label %{taken}, label %{join}")
        self.start(taken)
        result, end = write(), self.block
        self.do(f"br label %{join}")
        self.start(join)
        return self.value(f"phi i32 [ 7, %{before} ], [ {result or 0}, %{end} ]")

    def loop(self, first, step, limit, write):
        before, head, body, done, following = self.block, *(self.name() for _ in range(4))
        self.do(f"br label %{head}")
        self.start(head)
        index = self.value(f"phi i32 [ {first}, %{before} ], [ %{following}, %{following}.latch ]")
        self.do(f"br i1 {self.op('icmp slt', index, limit)}, label %{body}, label %{done}")
        self.start(body)
        write(index)
        self.do(f"br label %{following}.latch")
        self.start(f"{following}.latch")
        self.do(f"%{following} = add i32 {index}, {step}", f"br label %{head}")
        self.start(done)

    def array(self, dwords):
        name = "@" + self.name()
        self.top.append(f"{name} = internal addrspace(3) global [{dwords} x i32] poison, align 16")
        return name

    def copy(self):
        size = self.pick([1, 2, 4, 4, 4] + [12, 16, 16] * (self.source == "gfx950"))
        stride = 4 if size <= 4 else 16
        offset = self.pick([0, 0, 16])
        idiom = self.pick(["once", "strided", "double"])
        pointers = ["own", "own", "wave", "first"] + ["scattered", "odd"] * (not self.is_plain)
        pointer = self.pick(pointers)
        guards = [None, None, "prefix", "uniform"] + ["suffix", "bit", "data"] * (not self.is_plain)
        # Where a later lane may come first, each wave has room for twice its slots.
        room = 1 if self.is_plain else 2
        span = -(-self.threads // 64) * 64
        dwords = 2 * span * room * stride // 4 + 8
        tile = self.array(dwords)
        self.loop(self.t, self.threads, dwords, lambda index: self.store(LDS, tile, index, -1))
        self.do(*BARRIER)

        def one(index):
            wave = self.op("and", index, -64)
            slot = {"wave": wave, "first": wave}.get(pointer, index)
            if pointer == "first":
                slot = self.op("and", self.call("readfirstlane.i32", index), -64)
            if pointer == "scattered":
                slot = self.op("add", wave, self.op("and", self.op("mul", index, 5), 63))
            if room == 2:
                slot = self.op("add", slot, wave)
            to = self.at(LDS, tile, slot, stride)
            if pointer == "odd":
                to = self.at(LDS, to, self.op("and", self.op("add", index, 1), 3), 1)
            source = self.at(GLOBAL, "%in", self.op("xor", index, self.pick([0, 21])), 16)
            self.issue(source, to, size, offset, can_use_buffer=pointer != "odd")

        def guarded(index):
            self.when(self.condition(guards), lambda: one(index))

        if idiom == "once":
            guarded(self.t)
        elif idiom == "strided":
            self.loop(self.t, span, self.op("add", "%n", span - 32), guarded)
        else:

            def round_(count):
                guarded(self.op("add", self.op("mul", self.op("and", count, 1), span), self.t))
                self.do("call void @llvm.amdgcn.s.waitcnt(i32 3952)", *BARRIER)

            self.loop(0, 1, 3, round_)
        self.do(*["call void @llvm.amdgcn.s.waitcnt(i32 3952)"] * self.pick([0, 1]), *BARRIER)
        total = 0
        for part in range(-(-dwords // self.threads)):
            index = self.op("urem", self.op("sub", self.threads * (part + 1) + 2, self.t), dwords)
            total = self.op("add", self.op("mul", total, 3), self.load(LDS, tile, index))
        return total

    def issue(self, source, to, size, offset, can_use_buffer):
        tail = f"i32 {offset}, i32 {self.pick([0, 0, 2, 17])})"
        match self.pick(["global", "helper"] + ["buffer"] * can_use_buffer):
            case "global":
                self.do(
                    f"call void @llvm.amdgcn.global.load.lds({GLOBAL} {source}, {LDS} {to}, i32 {size}, {tail}"
                )
            case "helper":
                name = self.name()
                self.top.append(
                    f"define internal void @{name}({GLOBAL} %from, {LDS} %to) noinline #0 {{\n"
                    f"  call void @llvm.amdgcn.global.load.lds({GLOBAL} %from, {LDS} %to, i32 {size}, {tail}\n"
                    "  ret void\n}"
                )
                self.do(f"call void @{name}({GLOBAL} {source}, {LDS} {to})")
            case _:
                operands = (f"{GLOBAL} %in", "i16 0", f"i64 {self.pick([1500, 16384])}", 159744)
                descriptor = self.call("make.buffer.rsrc.p8.p1", *operands, result="ptr addrspace(8)")
                start, own = (self.value(f"ptrtoint {GLOBAL} {it} to i32") for it in ("%in", source))
                self.do(
                    f"call void @llvm.amdgcn.raw.ptr.buffer.load.lds(ptr addrspace(8) {descriptor}, {LDS} {to}, "
                    f"i32 {size}, i32 {self.op('sub', own, start)}, i32 0, {tail}"
                )

    def lanes(self):
        condition = self.condition([None, None, None, "uniform", "prefix", "suffix", "bit", "data"])
        return self.when(
            condition, lambda: self.lane_op(is_whole=condition is None and self.threads % 64 == 0)
        )

    def lane_op(self, is_whole):
        kinds = [
            "xor",
            "rotate",
            "gather",
            "scatter",
            "swizzle",
            "dpp",
            "dpp",
            "first",
            "ballot",
            "mbcnt",
            "size",
        ]
        kinds += ["readlane", "assembly"] * is_whole + ["swap"] * 2 * (is_whole and self.source == "gfx950")
        match self.pick(kinds):
            case "xor":
                lane = self.op("xor", self.t, self.pick([1, 16, 31, 32, 48]))
            case "rotate":
                lane = self.op("add", self.t, self.pick([1, 33, "%n"]))
            case "gather":
                lane = self.op("lshr", self.v, 9)
            case "scatter":
                lane = self.op("add", self.op("mul", self.t, 5), self.pick([0, 32]))
                return self.call("ds.permute", self.op("shl", lane, 2), self.v)
            case "swizzle":
                return self.call("ds.swizzle", self.v, self.pick([0x401F, 0x041F, 0x80B1]))
            case "dpp":
                masks = self.pick([(15, 15), (15, 15), (10, 15), (12, 15), (5, 6)])
                bound = self.pick(["i1 true", "i1 false"])
                return self.call("update.dpp.i32", self.t, self.v, self.pick(DPP_CONTROLS), *masks, bound)
            case "first":
                return self.call("readfirstlane.i32", self.pick([self.v, self.t, "%n"]))
            case "readlane":
                return self.call("readlane.i32", self.v, self.pick([3, 40]))
            case "ballot":
                mask = self.call("ballot.i64", "i1 " + self.condition(["data"]), result="i64")
                return self.value(f"trunc i64 {self.value(f'lshr i64 {mask}, 16')} to i32")
            case "mbcnt":
                return self.call("mbcnt.hi", -1, self.call("mbcnt.lo", -1, 0))
            case "size":
                return self.call("wavefrontsize")
            case "assembly":
                address = self.op("shl", self.op("xor", self.t, 33), 2)
                template = r"ds_bpermute_b32 $0, $1, $2\0As_waitcnt lgkmcnt(0)"
                return self.value(
                    f'call i32 asm sideeffect "{template}", "=v,v,v"(i32 {address}, i32 {self.v})'
                )
            case _:
                name = f"permlane{self.pick([16, 32])}.swap"
                pair = self.call(name, self.v, self.t, "i1 false", "i1 false", result="{ i32, i32 }")
                first, second = (
                    self.value(f"extractvalue {{ i32, i32 }} {pair}, {index}") for index in (0, 1)
                )
                return self.op("sub", first, second)
        return self.call("ds.bpermute", self.op("shl", lane, 2), self.v)

    def fp8(self):
        kind = self.pick(["fp8", "bf8"])
        wide = self.call(f"cvt.f32.{kind}", self.v, self.random.randrange(4), result="float")
        wide = self.value(f"select i1 {self.value(f'fcmp uno float {wide}, 0.0')}, float 3.0, float {wide}")
        if self.pick([False, True]):
            return self.value(f"bitcast float {wide} to i32")
        small = self.value(
            f"call float @llvm.minnum.f32(float {self.value(f'fmul float {wide}, 0.375')}, float 99.0)"
        )
        small = self.value(f"call float @llvm.maxnum.f32(float {small}, float -99.0)")
        half = self.pick(["i1 true", "i1 false"])
        return self.call(
            f"cvt.pk.{self.pick(['fp8', 'bf8'])}.f32", f"float {small}", "float 1.0", self.v, half
        )

    def exchange(self):
        """The lanes of a wave meet in LDS, where they need no barrier."""
        tile = self.array(256)
        self.store(LDS, tile, self.t, self.v)
        self.do('fence syncscope("wavefront") acq_rel')
        return self.load(
            LDS, tile, self.op("xor", self.t, self.pick([1, 32]) if self.threads % 64 == 0 else 1)
        )


def simulated(kernel, ir, seed):
    """The output, and the warnings. An error raises."""
    data = np.random.default_rng(seed).integers(0, 1 << 32, 4096, np.uint32)
    out = np.zeros(kernel.threads, np.uint32)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        wavegate.run(ir, [data, out, seed % 90], grid=1, block=kernel.shape, llvm=22)
    return out, [str(it.message) for it in caught]


def port_everywhere(seed):
    """Checks one kernel on every target, and gives what became of it on each."""
    kernel = Kernel(seed)
    expected, hazards = simulated(kernel, kernel.ir(), seed)
    outcomes = {}
    for target in TARGETS:
        try:
            fixed = wavegate.fix(kernel.ir(), target, llvm=22)
        except wavegate.IllegalKernel as refusal:
            assert {it.code for it in refusal.diagnostics} == {"cannot-fix"}, (seed, target, str(refusal))
            assert target == "gfx1250" or target == "gfx1030" and not kernel.is_plain, (
                seed,
                target,
                str(refusal),
            )
            outcomes[target] = "refused"
            continue
        got, new_hazards = simulated(kernel, fixed.ir, seed)
        assert (got == expected).all(), (seed, target)
        assert hazards or not new_hazards, (seed, target, new_hazards)
        stays = any("stays in wave64" in change.message for change in fixed.changes)
        outcomes[target] = "stays in wave64" if stays else "ported"
    return kernel, outcomes


if __name__ == "__main__":
    count, first = [*map(int, sys.argv[1:]), 0][:2]
    totals = collections.Counter()
    for seed in range(first, first + count):
        kernel, outcomes = port_everywhere(seed)
        totals.update(
            ("plain copies" if kernel.is_plain else "others", *outcome) for outcome in outcomes.items()
        )
    for row, total in sorted(totals.items()):
        print(*row, total, sep="\t")
