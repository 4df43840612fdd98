"""Random LLVM IR functions from eight words to eight words, whose results LLVM defines to the bit."""

import random

import numpy as np

WORDS = "<8 x i32>"
INTS = {"i8": 8, "i16": 16, "i32": 32, "i64": 64, "i128": 128, "i24": 24}
FLOATS = {"half": 16, "float": 32, "double": 64}
MANGLED = {"half": "f16", "float": "f32", "double": "f64"}
INT_PREDICATES = "eq ne ugt uge ult ule sgt sge slt sle".split()
FLOAT_PREDICATES = "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une".split()


def inputs(seed, lanes):
    """Eight words for each lane: random bits, small integers, ordinary floats and the edges of each."""
    rng = np.random.default_rng(seed)
    edges = [0, 1, -1, 1 << 31, (1 << 31) - 1, 0x7F800000, 0xFF800000, 0x7C00, 0x8001, 0x00400000, 0x3C003C00]
    kinds = [
        rng.integers(0, 1 << 32, (lanes, 8)),
        rng.integers(-40, 40, (lanes, 8)),
        (rng.integers(-999, 999, (lanes, 8)) / 8).astype("f4").view("u4"),
        rng.normal(size=(lanes, 16)).astype("f2").view("u4"),
        rng.choice(edges, (lanes, 8)),
    ]
    return np.choose(rng.integers(0, len(kinds), (lanes, 8)), kinds).astype("u4")


class Body:
    """The body of a function of `%words`. With `is_straight`, LLVM selects no branch and no division for it."""

    def __init__(self, seed, is_straight=False, steps=24):
        self.random = random.Random(seed)
        self.is_straight = is_straight
        self.ints = list(INTS)[:4] if is_straight else list(INTS)
        self.allocas = []
        self.lines = []
        self.block = "entry"
        self.count = 0
        self.values = {ty: [] for ty in [*INTS, *FLOATS]}
        self.values["i32"] = [self.emit(f"extractelement {WORDS} %words, i32 {index}") for index in range(8)]
        made = [self.step(depth=0) for _ in range(steps)]
        words = "zeroinitializer"
        for index in range(8):
            word = "0"
            for ty, value in made[index::8]:
                word = self.emit(f"xor i32 {word}, {self.as_word(ty, value)}")
            words = self.emit(f"insertelement {WORDS} {words}, i32 {word}, i32 {index}")
        self.text = "\n".join(["entry:", *self.allocas, *self.lines, f"ret {WORDS} {words}"])

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def emit(self, instruction):
        name = f"%{self.name()}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def call(self, result, name, types, *arguments):
        suffix = "".join(f".{MANGLED.get(ty, ty)}" for ty in types)
        return self.emit(f"call {result} @llvm.{name}{suffix}({', '.join(arguments)})")

    def resized(self, value, old, new):
        if old == new:
            return value
        cast = "trunc" if INTS[new] < INTS[old] else self.random.choice(["zext", "sext"])
        return self.emit(f"{cast} {old} {value} to {new}")

    def without_nan(self, ty, value, instead="1.0"):
        """The sign and the payload of a NaN are not defined."""
        is_nan = self.emit(f"fcmp uno {ty} {value}, 0.0")
        return self.emit(f"select i1 {is_nan}, {ty} {instead}, {ty} {value}")

    def as_word(self, ty, value):
        if ty in FLOATS:
            value = self.emit(f"bitcast {ty} {self.without_nan(ty, value)} to i{FLOATS[ty]}")
            ty = f"i{FLOATS[ty]}"
        for shift in (64, 32):
            if INTS[ty] > shift:
                value = self.emit(f"xor {ty} {value}, {self.emit(f'lshr {ty} {value}, {shift}')}")
        return self.resized(value, ty, "i32")

    def value(self, ty):
        if self.values[ty] and (ty == "i32" or self.random.random() < 0.7):
            return self.random.choice(self.values[ty])
        if ty in FLOATS:
            bits = f"i{FLOATS[ty]}"
            value = self.emit(f"bitcast {bits} {self.value(bits)} to {ty}")
            return self.without_nan(ty, value, "0x7FF8000000000000")
        value = self.resized(self.value("i32"), "i32", ty)
        if INTS[ty] <= 32:
            return value
        upper = self.emit(f"shl {ty} {self.resized(self.value('i32'), 'i32', ty)}, {INTS[ty] - 32}")
        return self.emit(f"xor {ty} {value}, {upper}")

    def operand(self, ty):
        if self.random.random() < 0.85:
            return self.value(ty)
        return self.random.choice(["0.5", "-2.0", "3.25"] if ty in FLOATS else ["1", "-1", "7", "100"])

    def condition(self):
        ty = self.random.choice([*self.ints, *FLOATS])
        compare, predicates = ("fcmp", FLOAT_PREDICATES) if ty in FLOATS else ("icmp", INT_PREDICATES)
        return self.emit(
            f"{compare} {self.random.choice(predicates)} {ty} {self.value(ty)}, {self.operand(ty)}"
        )

    def step(self, depth):
        ty = self.random.choice([*self.ints, "i32", *FLOATS, "float"])
        kinds = [self.float_op if ty in FLOATS else self.int_op] * 5 + [
            self.cast,
            self.cast,
            self.select,
            self.pairs,
        ]
        if not self.is_straight and depth < 2:
            kinds += [lambda ty: self.branch(ty, depth + 1), lambda ty: self.loop(ty, depth + 1), self.stack]
        value = self.random.choice(kinds)(ty)
        self.values[ty].append(value)
        return ty, value

    def select(self, ty):
        return self.emit(f"select i1 {self.condition()}, {ty} {self.value(ty)}, {ty} {self.operand(ty)}")

    def int_op(self, ty):
        a, b = self.value(ty), self.operand(ty)
        ops = (
            "add sub mul and or xor shl lshr ashr smin smax umin umax ctpop ctlz cttz abs bitreverse".split()
        )
        ops += ["uadd.sat", "usub.sat"]
        if INTS[ty] <= 64:
            ops += "sadd.sat ssub.sat fshl fshr uadd.with.overflow ssub.with.overflow".split()
        if not self.is_straight:
            ops += "udiv urem sdiv srem".split()
        op = self.random.choice(ops)
        if op in ("shl", "lshr", "ashr"):
            b = self.emit(f"and {ty} {b}, {(1 << INTS[ty].bit_length() - 1) - 1}")
        elif op[1:] in ("div", "rem"):
            b = self.emit(f"or {ty} {self.emit(f'and {ty} {b}, -3')}, 1")
        elif op in ("ctpop", "bitreverse"):
            return self.call(ty, op, [ty], f"{ty} {a}")
        elif op in ("ctlz", "cttz", "abs"):
            return self.call(ty, op, [ty], f"{ty} {a}", "i1 false")
        elif op.startswith("fsh"):
            return self.call(ty, op, [ty], f"{ty} {a}", f"{ty} {self.value(ty)}", f"{ty} {b}")
        elif op.endswith("overflow"):
            both = f"{{{ty}, i1}} " + self.call(f"{{{ty}, i1}}", op, [ty], f"{ty} {a}", f"{ty} {b}")
            result, flag = (self.emit(f"extractvalue {both}, {index}") for index in (0, 1))
            return self.emit(f"select i1 {flag}, {ty} {a}, {ty} {result}")
        elif op[1:] in ("min", "max") or op.endswith("sat"):
            return self.call(ty, op, [ty], f"{ty} {a}", f"{ty} {b}")
        return self.emit(f"{op} {ty} {a}, {b}")

    def float_op(self, ty):
        a, b = self.value(ty), self.operand(ty)
        ops = "fadd fsub fmul fneg fabs floor ceil trunc rint round minnum maxnum minimum maximum copysign".split()
        # The host rounds a half's `fma` twice.
        ops += ["fma"] * (self.is_straight or ty != "half")
        ops += [] if self.is_straight else ["fdiv", "frem", "sqrt"]
        op = self.random.choice(ops)
        if op == "fneg":
            return self.emit(f"fneg {ty} {a}")
        if op in ("fadd", "fsub", "fmul", "fdiv", "frem"):
            return self.emit(f"{op} {ty} {a}, {b}")
        if op == "fma":
            return self.call(ty, op, [ty], f"{ty} {a}", f"{ty} {b}", f"{ty} {self.operand(ty)}")
        if op == "copysign":
            return self.call(ty, op, [ty], f"{ty} {a}", f"{ty} {self.without_nan(ty, b)}")
        if op.startswith("m"):
            # Which zero `minnum` gives is not defined.
            return self.emit(f"fadd {ty} {self.call(ty, op, [ty], f'{ty} {a}', f'{ty} {b}')}, 0.0")
        return self.call(ty, op, [ty], f"{ty} {a}")

    def cast(self, to):
        source = self.random.choice([ty for ty in [*self.ints[:4], *FLOATS] if ty != to])
        value = self.value(source)
        sign = self.random.choice("su")
        if source in INTS and to in INTS:
            return self.resized(value, source, to)
        if source in INTS:
            return self.emit(f"{sign}itofp {source} {value} to {to}")
        if to in INTS:
            # A saturating cast to more than 64 bits is not simulated.
            narrow = "i64" if INTS[to] > 64 else to
            return self.resized(
                self.call(narrow, f"fpto{sign}i.sat", [narrow, source], f"{source} {value}"), narrow, to
            )
        return self.emit(f"{'fpext' if FLOATS[to] > FLOATS[source] else 'fptrunc'} {source} {value} to {to}")

    def pairs(self, ty):
        vector = f"<2 x {ty}>"
        operands = []
        for _ in range(2):
            low = self.emit(f"insertelement {vector} poison, {ty} {self.value(ty)}, i32 0")
            operands.append(self.emit(f"insertelement {vector} {low}, {ty} {self.operand(ty)}, i32 1"))
        op = self.random.choice(["fadd", "fsub", "fmul"] if ty in FLOATS else ["add", "sub", "mul", "xor"])
        both = self.emit(f"{op} {vector} {operands[0]}, {operands[1]}")
        mask = f"<2 x i32> <i32 1, i32 {self.random.choice([0, 2, 3])}>"
        mixed = self.emit(f"shufflevector {vector} {both}, {vector} {operands[0]}, {mask}")
        again = self.emit(f"{op} {vector} {both}, {mixed}")
        low, high = (self.emit(f"extractelement {vector} {again}, i32 {index}") for index in (0, 1))
        return self.emit(f"{'fsub' if ty in FLOATS else 'sub'} {ty} {low}, {high}")

    def stack(self, ty):
        array = f"%{self.name()}"
        self.allocas.append(f"{array} = alloca [4 x {ty}], addrspace(5)")
        for index in range(4):
            slot = self.emit(f"getelementptr {ty}, ptr addrspace(5) {array}, i32 {index}")
            self.lines.append(f"store {ty} {self.value(ty)}, ptr addrspace(5) {slot}")
        index = self.emit(f"and i32 {self.value('i32')}, 3")
        slot = self.emit(f"getelementptr {ty}, ptr addrspace(5) {array}, i32 {index}")
        return self.emit(f"load {ty}, ptr addrspace(5) {slot}")

    def start(self, block):
        self.block = block
        self.lines.append(f"{block}:")

    def region(self, ty, depth, given=None):
        """A few steps whose values are not seen afterwards, and then a value of type `ty`."""
        outer = self.values
        self.values = {each: list(values) for each, values in outer.items()}
        self.values[ty] += [given] * 4 if given else []
        for _ in range(2):
            self.step(depth)
        value = self.float_op(ty) if ty in FLOATS else self.int_op(ty)
        self.values = outer
        return value

    def branch(self, ty, depth):
        arms, end = [self.name(), self.name()], self.name()
        self.lines.append(f"br i1 {self.condition()}, label %{arms[0]}, label %{arms[1]}")
        incoming = []
        for arm in arms:
            self.start(arm)
            incoming.append(f"[{self.region(ty, depth)}, %{self.block}]")
            self.lines.append(f"br label %{end}")
        self.start(end)
        return self.emit(f"phi {ty} {', '.join(incoming)}")

    def loop(self, ty, depth):
        first, trips = self.value(ty), self.emit(f"and i32 {self.value('i32')}, 3")
        head, end, count, carried = (self.name() for _ in range(4))
        before = self.block
        self.lines.append(f"br label %{head}")
        self.start(head)
        place = len(self.lines)
        value = self.region(ty, depth, f"%{carried}")
        following = self.emit(f"add i32 %{count}, 1")
        self.lines.append(
            f"br i1 {self.emit(f'icmp ult i32 %{count}, {trips}')}, label %{head}, label %{end}"
        )
        self.lines[place:place] = [
            f"%{count} = phi i32 [0, %{before}], [{following}, %{self.block}]",
            f"%{carried} = phi {ty} [{first}, %{before}], [{value}, %{self.block}]",
        ]
        self.start(end)
        return value


def kernel(call, rest=""):
    """A kernel that replaces each lane's words `%words` by the result of `call`."""
    return f"""define amdgpu_kernel void @k(ptr addrspace(1) %all) {{
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      %own = getelementptr {WORDS}, ptr addrspace(1) %all, i32 %id
      %words = load {WORDS}, ptr addrspace(1) %own, align 4
      %result = call {WORDS} {call}({WORDS} %words)
      store {WORDS} %result, ptr addrspace(1) %own, align 4
      ret void
    }}
    {rest}"""


def function(name, body):
    return f"define {WORDS} @{name}({WORDS} %words) {{\n{body}\n}}\n"
