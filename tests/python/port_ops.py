"""The ops that `fix` replaces, each as one call whose operands every lane loads, with data to try it on."""

import math
import re
from dataclasses import dataclass, field

import numpy as np

LANES, SLOT = 64, 128
#: Masks to `and` and to `or` with random bits, which leave small numbers whose sums are exact.
SMALL = {
    "f16": ("u2", 0x8700, 0x3800),
    "bf16": ("u2", 0x80E0, 0x3F00),
    "f32": ("u4", 0x80E0_0000, 0x3F00_0000),
    "f64": ("u8", 0x801C << 48, 0x3FE0 << 48),
    "fp8": ("u1", 0x8F, 0x30),
    "bf8": ("u1", 0x87, 0x38),
    "fp6": ("u1", 0xFF, 0),
    "fp4": ("u1", 0xFF, 0),
    "bf6": ("u1", 0x6D, 0),
    "scale": ("u1", 0x01, 0x7E),
}
#: The bits of zero, a subnormal, the greatest number, infinity and NaN.
SPECIAL = {
    "f16": [0x8000, 0x7BFF, 0x7C00, 0xFC00, 0x7E00],
    "bf16": [0x8000, 0x7F80, 0xFF80, 0x7FC0],
    "f32": [0x8000_0000, 0x7F80_0000, 0xFF80_0000, 0x7FC0_0000],
    "f64": [0x7FF0 << 48, 0x7FF8 << 48],
    "fp8": [0x80, 0x7F, 0xFF, 0x7E, 0x01],
    "bf8": [0x80, 0x7C, 0xFC, 0x7F, 0x7B, 0x01],
    "scale": [0xFF, 0x60, 0x90],
}


@dataclass
class Op:
    #: The intrinsic after `llvm.amdgcn.`, or `asm` with its template and constraints.
    name: str
    source: str
    result: str
    #: Each is `TYPE literal`, or `TYPE:KIND` for one that is loaded.
    operands: list[str]
    #: How the result is compared: as bits, or as these floats, of which all NaNs are alike.
    floats: str = ""
    #: Whether a sum is involved, whose order and rounding may differ on data that is not small.
    sums: bool = False
    setup: list[str] = field(default_factory=list)

    def kernel(self, name):
        lines, arguments = [], []
        for index, operand in enumerate(self.operands):
            ty, is_loaded, _ = operand.partition(":")
            if is_loaded:
                lines += [
                    f"%at{index} = getelementptr [{LANES} x [{SLOT} x i8]], ptr addrspace(1) %in, i32 {index}, i32 %t",
                    f"%a{index} = load {ty}, ptr addrspace(1) %at{index}, align 4",
                ]
            arguments.append(f"{ty} %a{index}" if is_loaded else operand)
        callee = self.name if self.name.startswith("asm") else f"@llvm.amdgcn.{self.name}"
        lines += [
            *self.setup,
            f"%r = call {self.result} {callee}({', '.join(arguments)})",
            f"%to = getelementptr [{SLOT} x i8], ptr addrspace(1) %out, i32 %t",
            f"store {self.result} %r, ptr addrspace(1) %to, align 4",
        ]
        return (
            f"define amdgpu_kernel void @{name}(ptr addrspace(1) %in, ptr addrspace(1) %out) #0 {{\n"
            "  %t = call i32 @llvm.amdgcn.workitem.id.x()\n  " + "\n  ".join(lines) + "\n  ret void\n}\n"
        )

    def data(self, rng, has_edges):
        kinds = [operand.partition(":")[2] for operand in self.operands]
        return np.stack([bytes_of(kind, rng, has_edges) for kind in kinds])

    def assert_same(self, got, expected, has_edges):
        if not self.floats:
            return np.testing.assert_array_equal(got, expected, err_msg=str(self))
        got, expected = (as_floats(it, self.floats) for it in (got, expected))
        if self.sums and has_edges:
            # Each sum may lose the last bits of its greatest term.
            greatest = np.abs(expected[np.isfinite(expected)]).max()
            return np.testing.assert_allclose(got, expected, rtol=0, atol=greatest * 1e-6, err_msg=str(self))
        np.testing.assert_array_equal(got, expected, err_msg=str(self))
        if not self.sums:
            np.testing.assert_array_equal(np.signbit(got[got == 0]), np.signbit(expected[got == 0]))


def module(ops, source):
    kernels = "".join(op.kernel(f"k{index}") for index, op in enumerate(ops))
    return (
        'target triple = "amdgcn-amd-amdhsa"\n@lds = internal addrspace(3) global [64 x [16 x i8]] poison, align 16\n'
        f'{kernels}attributes #0 = {{ "amdgpu-flat-work-group-size"="64,64" "target-cpu"="{source}" }}\n'
    )


def as_floats(data, kind):
    if kind == "bf16":
        return (data.view("u2").astype("u4") << 16).view("f4")
    return data.view({"f16": "f2", "f32": "f4", "f64": "f8"}[kind])


def bytes_of(kind, rng, has_edges):
    data = rng.integers(0, 256, LANES * SLOT, np.uint8)
    if kind.startswith("wide "):
        return to_narrow(kind[5:], rng, has_edges)
    if kind == "power":
        return (
            (rng.choice([-1.5, 1], data.size // 4) * 2.0 ** rng.integers(-6, 7, data.size // 4))
            .astype("f4")
            .view("u1")
        )
    if kind == "codes":
        # The first four bytes of the 64 lanes are all 256.
        data.reshape(LANES, SLOT)[:, :4] = rng.permutation(256).reshape(LANES, 4)
    if kind in SMALL:
        dtype, keep, add = SMALL[kind]
        data = data.view(dtype) & np.array(keep, dtype) | np.array(add, dtype)
        if has_edges and kind in SPECIAL:
            rows = data.reshape(LANES, -1)
            for special in SPECIAL[kind]:
                rows[rng.integers(LANES), 0] = special
    return data.view("u1")


def to_narrow(kind, rng, has_edges):
    """Values around the range of the narrow formats, many of them halfway between two codes."""
    count = LANES * SLOT // (4 if kind == "f32" else 2)
    reach = 19 if has_edges else 4
    values = rng.integers(-64, 65, count) / 32 * 2.0 ** rng.integers(-reach, reach, count)
    values *= 1 + rng.choice([0, 0, 2.0**-23, -(2.0**-23)], count)
    if has_edges:
        edges = [0.0, -0.0, math.inf, -math.inf, 240, 248, 448, 464, 465, 57344, 61440, 1e-40, -1e-9, 3e38]
        values = np.where(rng.random(count) < 0.3, rng.choice(edges, count), values)
    if kind == "bf16":
        return (values.astype("f4").view("u4") >> 16).astype("u2").view("u1")
    with np.errstate(over="ignore"):
        return values.astype("f4" if kind == "f32" else "f2").view("u1")


def mfma(name, source, blocks=1, modifiers=(0, 0, 0)):
    accumulator, m, k, kinds = re.fullmatch(r"(\w+)\.(\d+)x\d+x(\d+)\.?(.*?)(?:\.1k)?", name).groups()
    a, b = (kinds.split(".") * 2)[:2]
    count, results = int(m) * int(k) * blocks // LANES, int(m) ** 2 * blocks // LANES

    def vector(length, element):
        return element if length == 1 else f"<{length} x {element}>"

    scalars = {"f16": "half", "f32": "float", "xf32": "float", "f64": "double", "i32": "i32"}
    scalars["bf16"] = "bfloat" if count == 8 else "i16"
    ty = vector(count, scalars[a]) if a in scalars else {4: "i32", 8: "i64", 16: "<4 x i32>"}[count]
    result = vector(results, scalars[accumulator])
    operands = [f"{ty}:{a.lstrip('x')}", f"{ty}:{b.lstrip('x')}", f"{result}:{accumulator}"]
    operands += [f"i32 {it}" for it in modifiers]
    return Op(
        f"mfma.{name}", source, result, operands, "" if accumulator == "i32" else accumulator, sums=True
    )


def scaled_mfma(shape, a, b, scales):
    formats = ["fp8", "bf8", "fp6", "bf6", "fp4"]
    dwords = [int(kind[-1]) for kind in (a, b)]
    result = "<4 x float>" if shape.startswith("16") else "<16 x float>"
    operands = [f"<{dwords[0]} x i32>:{a}", f"<{dwords[1]} x i32>:{b}", f"{result}:f32"]
    operands += [f"i32 {formats.index(a)}", f"i32 {formats.index(b)}", "i32 1", scales, "i32 2", scales]
    return Op(
        f"mfma.scale.f32.{shape}.f8f6f4.v{dwords[0]}i32.v{dwords[1]}i32",
        "gfx950",
        result,
        operands,
        "f32",
        True,
    )


def matrix_ops():
    pairs = ["fp8.fp8", "fp8.bf8", "bf8.fp8", "bf8.bf8"]
    by_source = {
        "gfx90a": "i32.16x16x16i8 i32.32x32x8i8 f32.32x32x4bf16 f32.16x16x8bf16".split(),
        "gfx942": "f32.16x16x16f16 f32.32x32x8f16 f32.16x16x16bf16.1k f32.32x32x8bf16.1k i32.16x16x32.i8".split()
        + "i32.32x32x16.i8 f32.16x16x4f32 f32.32x32x2f32 f64.16x16x4f64 f32.16x16x8.xf32 f32.32x32x4.xf32".split()
        + [f"f32.{shape}.{pair}" for shape in ("16x16x32", "32x32x16") for pair in pairs],
        "gfx950": [
            f"f32.{shape}.{kind}"
            for shape in ("16x16x32", "32x32x16")
            for kind in ("f16", "bf16", *pairs[:2])
        ]
        + ["i32.16x16x64.i8", "i32.32x32x32.i8"],
    }
    ops = [mfma(name, source) for source, names in by_source.items() for name in names]
    for side, blocks in [(32, 2), (16, 4), (4, 16)]:
        kinds = {"f32.{}x1f32": "gfx942", "f32.{}x4f16": "gfx942", "f32.{}x4bf16.1k": "gfx942"}
        kinds |= {"i32.{}x4i8": "gfx942", "f32.{}x2bf16": "gfx90a"}
        ops += [mfma(name.format(f"{side}x{side}"), source, blocks) for name, source in kinds.items()]
    ops += [mfma("f64.4x4x4f64", "gfx942", 4), mfma("f32.16x16x4f16", "gfx942", 4, (1, 1, 3))]
    ops += [mfma("f32.16x16x16f16", "gfx942", 1, (0, 0, 2))]
    for a, b in [("fp8", "fp8"), ("bf8", "fp4"), ("fp4", "fp4"), ("fp6", "bf6")]:
        ops += [scaled_mfma("16x16x128", a, b, scales) for scales in ("i32 0", "i32:scale")]
    ops += [
        scaled_mfma("32x32x64", "fp8", "fp8", "i32 2139062143"),
        scaled_mfma("32x32x64", "fp4", "fp8", "i32:scale"),
    ]
    return ops


def transposing_read(name, result, address, is_assembly=False):
    setup = [
        "%own = getelementptr [16 x i8], ptr addrspace(3) @lds, i32 %t",
        "%bytes = getelementptr [128 x i8], ptr addrspace(1) %in, i32 %t",
        "%row = load <4 x i32>, ptr addrspace(1) %bytes",
        "store <4 x i32> %row, ptr addrspace(3) %own",
        'fence syncscope("wavefront") acq_rel',
        "%random = extractelement <4 x i32> %row, i32 3",
        f"%mixed = mul i32 {address}, 37",
        "%slot = and i32 %mixed, 63",
        "%p = getelementptr [8 x i8], ptr addrspace(3) @lds, i32 %slot",
    ]
    if is_assembly:
        name = f'asm sideeffect "{name} $0, $1 offset:16\\0As_waitcnt lgkmcnt(0)", "=v,v,~{{memory}}"'
    return Op(name, "gfx950", result, ["ptr addrspace(3) %p"], setup=setup)


def lane_ops():
    off = ["i1 false"] * 2
    ops = [Op(f"permlane{run}.swap", "gfx950", "{ i32, i32 }", ["i32:", "i32:", *off]) for run in (16, 32)]
    ops += [Op(name, "gfx942", "i32", ["i32:", "i32:"]) for name in ("ds.bpermute", "ds.permute")]
    for control in (0x130, 0x134, 0x138, 0x13C, 0x142, 0x143):
        rows = {0x142: 10, 0x143: 12}.get(control, 15)
        for masks in ([f"i32 {rows}", "i32 15", "i1 false"], [f"i32 {rows}", "i32 5", "i1 true"]):
            ops.append(Op("update.dpp.i32", "gfx942", "i32", ["i32:", "i32:", f"i32 {control}", *masks]))
    ops.append(
        Op("update.dpp.i64", "gfx942", "i64", ["i64:", "i64:", "i32 322", "i32 14", "i32 15", "i1 false"])
    )
    for address in ("%t", "%random"):
        ops += [transposing_read("ds.read.tr16.b64.v4i16", "<4 x i16>", address)]
        ops += [transposing_read(f"ds.read.tr{bits}.b64.v2i32", "<2 x i32>", address) for bits in (4, 8)]
        ops += [transposing_read("ds.read.tr6.b96.v3i32", "<3 x i32>", address)]
    return ops


def number_ops():
    ops = []
    types = {"f32": "float", "f16": "half", "bf16": "bfloat"}
    scale = "float:power"
    for kind in ("fp8", "bf8"):
        for source in ("gfx942", "gfx950"):
            ops += [
                Op(f"cvt.f32.{kind}", source, "float", ["i32:codes", f"i32 {at}"], "f32") for at in range(4)
            ]
            for half in ("i1 false", "i1 true"):
                ops.append(Op(f"cvt.pk.f32.{kind}", source, "<2 x float>", ["i32:codes", half], "f32"))
                ops.append(Op(f"cvt.pk.{kind}.f32", source, "i32", ["float:wide f32"] * 2 + ["i32:", half]))
        ops.append(Op(f"cvt.scalef32.f32.{kind}", "gfx950", "float", ["i32:codes", scale, "i32 2"], "f32"))
    for wide, ty in types.items():
        pair = [f"{ty}:wide f32"] * 2 if wide == "f32" else [f"<2 x {ty}>:wide {wide}"]
        for kind, old, select in [
            ("fp8", "<2 x i16>", "i1 true"),
            ("bf8", "<2 x i16>", "i1 false"),
            ("fp4", "i32", "i32 2"),
        ]:
            ops.append(
                Op(
                    f"cvt.scalef32.pk.{wide}.{kind}",
                    "gfx950",
                    f"<2 x {ty}>",
                    ["i32:codes", scale, select],
                    wide,
                )
            )
            ops.append(Op(f"cvt.scalef32.pk.{kind}.{wide}", "gfx950", old, [f"{old}:", *pair, scale, select]))
        for kind in ("fp6", "bf6"):
            ops.append(
                Op(f"cvt.scalef32.pk32.{wide}.{kind}", "gfx950", f"<32 x {ty}>", ["<6 x i32>:", scale], wide)
            )
            name, sources = f"pk32.{kind}.{wide}", [f"<32 x {ty}>:wide {wide}"]
            if wide == "f32":
                name, sources = f"2xpk16.{kind}.f32", ["<16 x float>:wide f32"] * 2
            ops.append(Op(f"cvt.scalef32.{name}", "gfx950", "<6 x i32>", [*sources, scale]))
    for clamp in ("i1 false", "i1 true"):
        ops += [
            Op(name, "gfx942", "i32", ["<2 x i16>:"] * 2 + ["i32:", clamp]) for name in ("sdot2", "udot2")
        ]
        ops += [
            Op(name, "gfx942", "i32", ["i32:"] * 3 + [clamp]) for name in ("sdot4", "udot4", "sdot8", "udot8")
        ]
    pairs = ["<2 x bfloat>:bf16"] * 2
    ops.append(Op("fdot2.f32.bf16", "gfx950", "float", [*pairs, "float:f32", "i1 false"], "f32", True))
    ops += [
        Op("bitop3.i32", "gfx950", "i32", ["i32:"] * 3 + [f"i32 {table}"]) for table in (0x96, 0xCA, 0x1B)
    ]
    ops += [Op(f"ashr.pk.{kind}.i32", "gfx950", "i16", ["i32:"] * 3) for kind in ("i8", "u8")]
    return [*ops, Op("prng.b32", "gfx950", "i32", ["i32:"])]


def assembly_ops():
    def asm(template, constraints, source, result, operands, floats=""):
        text = template.replace("\n", "\\0A")
        return Op(f'asm sideeffect "{text}", "{constraints}"', source, result, operands, floats)

    wide = ["float:wide f32"] * 2
    halves = ["<4 x half>:f16"] * 2
    sums = "<4 x float>"
    bytes32 = ["<8 x i32>:fp8"] * 2
    return [
        asm("v_cvt_pk_bf16_f32 $0, $1, $2", "=v,v,v", "gfx950", "i32", wide, "bf16"),
        asm("v_cvt_pk_fp8_f32 $0, $1, $2 op_sel:[0,0,1]", "=v,v,v,0", "gfx942", "i32", [*wide, "i32:"]),
        asm("v_cvt_f32_fp8_sdwa $0, $1 src0_sel:BYTE_2", "=v,v", "gfx942", "float", ["i32:codes"], "f32"),
        asm(
            "v_cvt_scalef32_pk_f32_fp4 $0, $1, $2",
            "=v,v,v",
            "gfx950",
            "<2 x float>",
            ["i32:", "float:power"],
            "f32",
        ),
        asm("v_permlane32_swap_b32 $0, $1", "=v,=v,0,1", "gfx950", "{ i32, i32 }", ["i32:", "i32:"]),
        asm(
            "ds_bpermute_b32 $0, $1, $2 offset:8\ns_waitcnt lgkmcnt(0)",
            "=v,v,v",
            "gfx942",
            "i32",
            ["i32:", "i32:"],
        ),
        asm(
            "s_nop 1\nv_add_f32_dpp $0, $1, $0 row_bcast:15 row_mask:0xa",
            "=v,v,0",
            "gfx942",
            "float",
            ["float:f32"] * 2,
            "f32",
        ),
        asm("v_mov_b32_dpp $0, $1 wave_shr:1 bound_ctrl:0", "=v,v,0", "gfx942", "i32", ["i32:", "i32:"]),
        asm(
            "v_mfma_f32_16x16x16_f16 $0, $1, $2, $0",
            "=a,v,v,0",
            "gfx942",
            sums,
            [*halves, f"{sums}:f32"],
            "f32",
        ),
        asm(
            "v_mfma_f32_16x16x128_f8f6f4 $0, $1, $2, $0",
            "=a,v,v,0",
            "gfx950",
            sums,
            [*bytes32, f"{sums}:f32"],
            "f32",
        ),
        asm("", "=a,0", "gfx942", "i32", ["i32:"]),
        asm("v_accvgpr_write_b32 $0, $1", "=a,v", "gfx942", "i32", ["i32:"]),
        asm("s_waitcnt vmcnt(1) lgkmcnt(0)\ns_barrier", "=v,0,~{memory}", "gfx942", "i32", ["i32:"]),
        asm(
            "global_load_dwordx2 $0, $1, off offset:8 sc0 sc1\ns_waitcnt vmcnt(0)",
            "=&v,v",
            "gfx942",
            "i64",
            ["ptr addrspace(1) %in"],
        ),
        transposing_read("ds_read_b64_tr_b16", "<2 x i32>", "%t", is_assembly=True),
    ]


GROUPS = {"matrix": matrix_ops(), "lanes": lane_ops(), "numbers": number_ops(), "assembly": assembly_ops()}
