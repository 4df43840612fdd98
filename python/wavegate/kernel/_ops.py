"""One method for each op. Generated from the declarations in `crates/kernel/src/ops/`."""

# fmt: off
from collections.abc import Sequence
from typing import Literal

from ._core import Core
from ._types import Type
from ._value import Operand, Value


class Ops(Core):
    def yield_(self, *values: Operand) -> None:
        """Ends a loop's body with the next carried values, or half of a branch with its results."""
        self.op("scf.yield", [*values])

    def return_(self) -> None:
        """Ends the kernel in the lanes that reach it."""
        self.op("cf.return", [])

    def constant(self, *, type: Type, value: float) -> Value:
        """A constant. A type with no arithmetic takes its bits as an integer."""
        return self.op("arith.constant", [], type=type, value=value)[0]

    def constant_vec(self, *, type: Type, fill: float) -> Value:
        """A vector of one constant."""
        return self.op("arith.constant_vec", [], type=type, fill=fill)[0]

    def add(self, a: Operand, b: Operand) -> Value:
        """The sum, wrapping."""
        return self.op("arith.add", [a, b])[0]

    def sub(self, a: Operand, b: Operand) -> Value:
        """The difference, wrapping."""
        return self.op("arith.sub", [a, b])[0]

    def mul(self, a: Operand, b: Operand) -> Value:
        """The product, wrapping."""
        return self.op("arith.mul", [a, b])[0]

    def div(self, a: Operand, b: Operand) -> Value:
        """The signed quotient, rounded towards zero."""
        return self.op("arith.div", [a, b])[0]

    def mod(self, a: Operand, b: Operand) -> Value:
        """The signed remainder."""
        return self.op("arith.mod", [a, b])[0]

    def and_(self, a: Operand, b: Operand) -> Value:
        """Bitwise and."""
        return self.op("arith.and", [a, b])[0]

    def or_(self, a: Operand, b: Operand) -> Value:
        """Bitwise or."""
        return self.op("arith.or", [a, b])[0]

    def xor(self, a: Operand, b: Operand) -> Value:
        """Bitwise exclusive or."""
        return self.op("arith.xor", [a, b])[0]

    def not_(self, a: Operand) -> Value:
        """Bitwise complement."""
        return self.op("arith.not", [a])[0]

    def shl(self, a: Operand, b: Operand) -> Value:
        """Shifts left."""
        return self.op("arith.shl", [a, b])[0]

    def lshr(self, a: Operand, b: Operand) -> Value:
        """Shifts right, filling with zeros."""
        return self.op("arith.lshr", [a, b])[0]

    def smax(self, a: Operand, b: Operand) -> Value:
        """The signed maximum."""
        return self.op("arith.smax", [a, b])[0]

    def smin(self, a: Operand, b: Operand) -> Value:
        """The signed minimum."""
        return self.op("arith.smin", [a, b])[0]

    def umax(self, a: Operand, b: Operand) -> Value:
        """The unsigned maximum."""
        return self.op("arith.umax", [a, b])[0]

    def umin(self, a: Operand, b: Operand) -> Value:
        """The unsigned minimum."""
        return self.op("arith.umin", [a, b])[0]

    def umul_hi_i32(self, a: Operand, b: Operand) -> Value:
        """The upper half of the unsigned product."""
        return self.op("arith.umul_hi_i32", [a, b])[0]

    def fadd(self, a: Operand, b: Operand) -> Value:
        """The sum."""
        return self.op("arith.fadd", [a, b])[0]

    def fsub(self, a: Operand, b: Operand) -> Value:
        """The difference."""
        return self.op("arith.fsub", [a, b])[0]

    def fmul(self, a: Operand, b: Operand) -> Value:
        """The product."""
        return self.op("arith.fmul", [a, b])[0]

    def fdiv(self, a: Operand, b: Operand) -> Value:
        """The quotient."""
        return self.op("arith.fdiv", [a, b])[0]

    def fneg(self, a: Operand) -> Value:
        """The negation."""
        return self.op("arith.fneg", [a])[0]

    def fabs(self, a: Operand) -> Value:
        """The magnitude."""
        return self.op("arith.fabs", [a])[0]

    def fmax(self, a: Operand, b: Operand) -> Value:
        """The maximum, ignoring a NaN."""
        return self.op("arith.fmax", [a, b])[0]

    def fmin(self, a: Operand, b: Operand) -> Value:
        """The minimum, ignoring a NaN."""
        return self.op("arith.fmin", [a, b])[0]

    def fma(self, a: Operand, b: Operand, c: Operand) -> Value:
        """`a * b + c`, rounded once."""
        return self.op("arith.fma", [a, b, c])[0]

    def fmax3(self, a: Operand, b: Operand, c: Operand) -> Value:
        """The maximum of three."""
        return self.op("arith.fmax3", [a, b, c])[0]

    def fmin3(self, a: Operand, b: Operand, c: Operand) -> Value:
        """The minimum of three."""
        return self.op("arith.fmin3", [a, b, c])[0]

    def cmp(self, a: Operand, b: Operand, *, pred: Literal["eq", "ne", "lt", "le", "gt", "ge", "ult", "ule", "ugt", "uge"]) -> Value:
        """Compares integers; signed, unless the predicate starts with `u`."""
        return self.op("arith.cmp", [a, b], pred=pred)[0]

    def fcmp(self, a: Operand, b: Operand, *, pred: Literal["oeq", "one", "olt", "ole", "ogt", "oge", "ord", "uno"]) -> Value:
        """Compares floats."""
        return self.op("arith.fcmp", [a, b], pred=pred)[0]

    def select(self, condition: Operand, a: Operand, b: Operand) -> Value:
        """`a` where the condition holds, else `b`."""
        return self.op("arith.select", [condition, a, b])[0]

    def zext(self, a: Operand, *, type: Type) -> Value:
        """Widens with zeros."""
        return self.op("arith.zext", [a], type=type)[0]

    def sext(self, a: Operand, *, type: Type) -> Value:
        """Widens with the sign."""
        return self.op("arith.sext", [a], type=type)[0]

    def trunc(self, a: Operand, *, type: Type) -> Value:
        """Keeps the low bits."""
        return self.op("arith.trunc", [a], type=type)[0]

    def bitcast(self, a: Operand, *, type: Type) -> Value:
        """The same bits as another type."""
        return self.op("arith.bitcast", [a], type=type)[0]

    def cast_to_f32(self, a: Operand) -> Value:
        """Widens a 16-bit float."""
        return self.op("arith.cast_to_f32", [a])[0]

    def cast_f32_to(self, a: Operand, *, type: Type) -> Value:
        """Rounds to a 16-bit float."""
        return self.op("arith.cast_f32_to", [a], type=type)[0]

    def trunc_f32_to_f16(self, a: Operand) -> Value:
        """Rounds to f16."""
        return self.op("arith.trunc_f32_to_f16", [a])[0]

    def trunc_f32_to_bf16(self, a: Operand) -> Value:
        """Rounds to bf16."""
        return self.op("arith.trunc_f32_to_bf16", [a])[0]

    def sitofp_f32(self, a: Operand) -> Value:
        """Converts a signed integer."""
        return self.op("arith.sitofp_f32", [a])[0]

    def uitofp_f32(self, a: Operand) -> Value:
        """Converts an unsigned integer."""
        return self.op("arith.uitofp_f32", [a])[0]

    def rint_f32(self, a: Operand) -> Value:
        """The nearest integer, ties to even."""
        return self.op("arith.rint_f32", [a])[0]

    def cvt_f32_to_f64(self, a: Operand) -> Value:
        """Widens to f64."""
        return self.op("arith.cvt_f32_to_f64", [a])[0]

    def cvt_f64_to_f32(self, a: Operand) -> Value:
        """Rounds to f32."""
        return self.op("arith.cvt_f64_to_f32", [a])[0]

    def cvt_fp8_to_f32(self, a: Operand) -> Value:
        """Widens an 8-bit float, in the target's own format."""
        return self.op("arith.cvt_fp8_to_f32", [a])[0]

    def cvt_bf8_to_f32(self, a: Operand) -> Value:
        """Widens an 8-bit float, in the target's own format."""
        return self.op("arith.cvt_bf8_to_f32", [a])[0]

    def cvt_f32_to_fp8(self, a: Operand, *, type: Type | None = None) -> Value:
        """Rounds to an 8-bit float, in the target's own format."""
        return self.op("arith.cvt_f32_to_fp8", [a], type=type)[0]

    def cvt_f32_to_bf8(self, a: Operand, *, type: Type | None = None) -> Value:
        """Rounds to an 8-bit float, in the target's own format."""
        return self.op("arith.cvt_f32_to_bf8", [a], type=type)[0]

    def cvt_f32_to_i8_sat(self, a: Operand) -> Value:
        """Rounds to the nearest of -128 to 127."""
        return self.op("arith.cvt_f32_to_i8_sat", [a])[0]

    def cvt_f32_to_u8_sat(self, a: Operand) -> Value:
        """Rounds to the nearest of 0 to 255."""
        return self.op("arith.cvt_f32_to_u8_sat", [a])[0]

    def cvt_pk_f32_fp8x4(self, a: Operand) -> Value:
        """Widens four 8-bit floats, in the target's own format."""
        return self.op("arith.cvt_pk_f32_fp8x4", [a])[0]

    def cvt_pk_f32_bf8x4(self, a: Operand) -> Value:
        """Widens four 8-bit floats, in the target's own format."""
        return self.op("arith.cvt_pk_f32_bf8x4", [a])[0]

    def cvt_scalef32_pk_f32_fp8(self, a: Operand, scale: Operand) -> Value:
        """Widens four 8-bit floats, and multiplies them by 2 to the exponent of `scale`."""
        return self.op("arith.cvt_scalef32_pk_f32_fp8", [a, scale])[0]

    def cvt_scalef32_pk_f32_bf8(self, a: Operand, scale: Operand) -> Value:
        """Widens four 8-bit floats, and multiplies them by 2 to the exponent of `scale`."""
        return self.op("arith.cvt_scalef32_pk_f32_bf8", [a, scale])[0]

    def cvt_pk_fp8_f32x4(self, a: Operand, *, type: Type | None = None) -> Value:
        """Rounds four values to 8-bit floats, in the target's own format."""
        return self.op("arith.cvt_pk_fp8_f32x4", [a], type=type)[0]

    def cvt_pk_bf8_f32x4(self, a: Operand, *, type: Type | None = None) -> Value:
        """Rounds four values to 8-bit floats, in the target's own format."""
        return self.op("arith.cvt_pk_bf8_f32x4", [a], type=type)[0]

    def cvt_pk_i8_f32x4(self, a: Operand) -> Value:
        """Rounds each to the nearest of -128 to 127."""
        return self.op("arith.cvt_pk_i8_f32x4", [a])[0]

    def exp2(self, a: Operand) -> Value:
        """2 to the power `a`."""
        return self.op("math.exp2", [a])[0]

    def exp2_fast(self, a: Operand) -> Value:
        """The hardware's estimate of 2 to the power `a`."""
        return self.op("math.exp2_fast", [a])[0]

    def log2(self, a: Operand) -> Value:
        """The logarithm to base 2."""
        return self.op("math.log2", [a])[0]

    def sqrt(self, a: Operand) -> Value:
        """The square root."""
        return self.op("math.sqrt", [a])[0]

    def rsqrt(self, a: Operand) -> Value:
        """The hardware's estimate of `1 / sqrt(a)`."""
        return self.op("math.rsqrt", [a])[0]

    def rcp(self, a: Operand) -> Value:
        """`1 / a`."""
        return self.op("math.rcp", [a])[0]

    def rcp_fast(self, a: Operand) -> Value:
        """The hardware's estimate of `1 / a`."""
        return self.op("math.rcp_fast", [a])[0]

    def tanh(self, a: Operand) -> Value:
        """The hyperbolic tangent, to a relative error of 1e-6."""
        return self.op("math.tanh", [a])[0]

    def ldexp(self, a: Operand, exponent: Operand) -> Value:
        """`a` times 2 to the power `exponent`."""
        return self.op("math.ldexp", [a, exponent])[0]

    def vector_add(self, a: Operand, b: Operand) -> Value:
        """The sums."""
        return self.op("vector.add", [a, b])[0]

    def vector_sub(self, a: Operand, b: Operand) -> Value:
        """The differences."""
        return self.op("vector.sub", [a, b])[0]

    def vector_mul(self, a: Operand, b: Operand) -> Value:
        """The products."""
        return self.op("vector.mul", [a, b])[0]

    def vector_and(self, a: Operand, b: Operand) -> Value:
        """Bitwise and."""
        return self.op("vector.and", [a, b])[0]

    def vector_or(self, a: Operand, b: Operand) -> Value:
        """Bitwise or."""
        return self.op("vector.or", [a, b])[0]

    def vector_shl(self, a: Operand, b: Operand) -> Value:
        """Shifts left."""
        return self.op("vector.shl", [a, b])[0]

    def vector_lshr(self, a: Operand, b: Operand) -> Value:
        """Shifts right, filling with zeros."""
        return self.op("vector.lshr", [a, b])[0]

    def vector_smax(self, a: Operand, b: Operand) -> Value:
        """The signed maxima."""
        return self.op("vector.smax", [a, b])[0]

    def vector_smin(self, a: Operand, b: Operand) -> Value:
        """The signed minima."""
        return self.op("vector.smin", [a, b])[0]

    def vector_max(self, a: Operand, b: Operand) -> Value:
        """The maxima."""
        return self.op("vector.max", [a, b])[0]

    def vector_fma(self, a: Operand, b: Operand, c: Operand) -> Value:
        """`a * b + c`, fused where that is fast."""
        return self.op("vector.fma", [a, b, c])[0]

    def vector_sum(self, a: Operand) -> Value:
        """The sum of the elements, from the first."""
        return self.op("vector.sum", [a])[0]

    def vector_reduce_max(self, a: Operand) -> Value:
        """The largest element."""
        return self.op("vector.reduce_max", [a])[0]

    def vector_splat(self, a: Operand, *, type: Type) -> Value:
        """A vector of copies."""
        return self.op("vector.splat", [a], type=type)[0]

    def vector_undef(self, *, type: Type) -> Value:
        """A vector whose elements are yet to be inserted."""
        return self.op("vector.undef", [], type=type)[0]

    def vector_extract(self, a: Operand, *, index: int) -> Value:
        """One element."""
        return self.op("vector.extract", [a], index=index)[0]

    def vector_insert(self, a: Operand, element: Operand, *, index: int) -> Value:
        """The vector with one element replaced."""
        return self.op("vector.insert", [a, element], index=index)[0]

    def vector_pack(self, *elements: Operand, type: Type) -> Value:
        """A vector of these scalars."""
        return self.op("vector.pack", [*elements], type=type)[0]

    def vector_concat(self, a: Operand, b: Operand, *, type: Type) -> Value:
        """The elements of `a`, then those of `b`."""
        return self.op("vector.concat", [a, b], type=type)[0]

    def vector_cmp(self, a: Operand, b: Operand, *, pred: Literal["eq", "ne", "lt", "le", "gt", "ge", "ult", "ule", "ugt", "uge"]) -> Value:
        """Compares each pair of integers."""
        return self.op("vector.cmp", [a, b], pred=pred)[0]

    def vector_select(self, mask: Operand, a: Operand, b: Operand) -> Value:
        """Each element from `a` where the mask holds, else from `b`. One `i1` chooses for all."""
        return self.op("vector.select", [mask, a, b])[0]

    def vector_trunc(self, a: Operand, *, type: Type) -> Value:
        """Keeps the low bits of each element."""
        return self.op("vector.trunc", [a], type=type)[0]

    def vector_sext(self, a: Operand, *, type: Type) -> Value:
        """Widens each element with its sign."""
        return self.op("vector.sext", [a], type=type)[0]

    def vector_trunc_f32_to(self, a: Operand, *, type: Type) -> Value:
        """Rounds each element to a 16-bit float."""
        return self.op("vector.trunc_f32_to", [a], type=type)[0]

    def vector_bitcast(self, a: Operand, *, type: Type) -> Value:
        """The same bits as another type."""
        return self.op("vector.bitcast", [a], type=type)[0]

    def thread_id(self, *, axis: Literal["x", "y", "z"] = "x") -> Value:
        """The thread's index in its workgroup."""
        return self.op("gpu.thread_id", [], axis=axis)[0]

    def block_id(self, *, axis: Literal["x", "y", "z"] = "x") -> Value:
        """The workgroup's index in the grid."""
        return self.op("gpu.block_id", [], axis=axis)[0]

    def lane_id(self) -> Value:
        """The lane's index in its wave."""
        return self.op("tile.lane_id", [])[0]

    def global_load_typed(self, ptr: Operand, index: Operand, *, type: Type | None = None, align: int | None = None) -> Value:
        """Loads element `index`."""
        return self.op("memref.global_load_typed", [ptr, index], type=type, align=align)[0]

    def global_load(self, ptr: Operand, index: Operand, *, align: int | None = None) -> Value:
        """Loads f16 element `index`."""
        return self.op("memref.global_load", [ptr, index], align=align)[0]

    def global_load_vN(self, ptr: Operand, index: Operand, *, type: Type, align: int | None = None, nontemporal: bool | None = None) -> Value:
        """Loads the elements from `index` on."""
        return self.op("memref.global_load_vN", [ptr, index], type=type, align=align, nontemporal=nontemporal)[0]

    def global_store_typed(self, ptr: Operand, index: Operand, value: Operand, *, align: int | None = None) -> None:
        """Stores element `index`."""
        self.op("memref.global_store_typed", [ptr, index, value], align=align)

    def global_store(self, ptr: Operand, index: Operand, value: Operand, *, align: int | None = None) -> None:
        """Stores f16 element `index`."""
        self.op("memref.global_store", [ptr, index, value], align=align)

    def global_store_vN(self, ptr: Operand, index: Operand, value: Operand, *, align: int | None = None, nontemporal: bool | None = None) -> None:
        """Stores the elements from `index` on."""
        self.op("memref.global_store_vN", [ptr, index, value], align=align, nontemporal=nontemporal)

    def cooperative_global_store(self, ptr: Operand, indices: Operand, values: Operand) -> None:
        """Each lane stores each of its values at the element that the index of the same number names."""
        self.op("memref.cooperative_global_store", [ptr, indices, values])

    def av_load_b128(self, ptr: Operand) -> Value:
        """Loads 16 bytes as the whole device sees them."""
        return self.op("tile.av_load_b128", [ptr])[0]

    def av_store_b128(self, ptr: Operand, value: Operand) -> None:
        """Stores 16 bytes for the whole device to see."""
        self.op("tile.av_store_b128", [ptr, value])

    def global_ptr_add(self, ptr: Operand, offset: Operand) -> Value:
        """Adds unsigned bytes, staying in the object."""
        return self.op("tile.global_ptr_add", [ptr, offset])[0]

    def global_ptr_offset(self, ptr: Operand, offset: Operand) -> Value:
        """Adds bytes, which may be negative, with no promise to stay in the object."""
        return self.op("tile.global_ptr_offset", [ptr, offset])[0]

    def global_ptr_to_i64(self, ptr: Operand) -> Value:
        """The pointer's address."""
        return self.op("tile.global_ptr_to_i64", [ptr])[0]

    def global_addr_of(self, ptr: Operand, index: Operand) -> Value:
        """The address of element `index`."""
        return self.op("tile.global_addr_of", [ptr, index])[0]

    def smem_alloc(self, *, type: Type, exclusive: bool | None = None) -> Value:
        """An array in LDS, aligned to 16 bytes. Unless it is `exclusive`, it may share space with one that lives at another time."""
        return self.op("tile.smem_alloc", [], type=type, exclusive=exclusive)[0]

    def smem_store(self, smem: Operand, indices: Sequence[Operand], value: Operand) -> None:
        """Stores one element."""
        self.op("tile.smem_store", [smem, *indices, value])

    def smem_store_vN(self, smem: Operand, indices: Sequence[Operand], value: Operand, *, align: int | None = None) -> None:
        """Stores consecutive elements."""
        self.op("tile.smem_store_vN", [smem, *indices, value], align=align)

    def smem_store_vN_f32(self, smem: Operand, indices: Sequence[Operand], value: Operand, *, align: int | None = None) -> None:
        """Stores f32 values at one of the array's own elements."""
        self.op("tile.smem_store_vN_f32", [smem, *indices, value], align=align)

    def smem_load_vN(self, smem: Operand, indices: Sequence[Operand], *, type: Type, align: int | None = None) -> Value:
        """Loads consecutive elements."""
        return self.op("tile.smem_load_vN", [smem, *indices], type=type, align=align)[0]

    def smem_load_vN_f32(self, smem: Operand, indices: Sequence[Operand], *, type: Type, align: int | None = None) -> Value:
        """Loads f32 values from one of the array's own elements on."""
        return self.op("tile.smem_load_vN_f32", [smem, *indices], type=type, align=align)[0]

    def smem_load_v4(self, smem: Operand, indices: Sequence[Operand]) -> Value:
        """Loads four f16 at a row and a column."""
        return self.op("tile.smem_load_v4", [smem, *indices])[0]

    def smem_addr_of(self, smem: Operand) -> Value:
        """The array's address."""
        return self.op("tile.smem_addr_of", [smem])[0]

    def smem_ptr_add(self, address: Operand, offset: Operand) -> Value:
        """Adds bytes to an address."""
        return self.op("tile.smem_ptr_add", [address, offset])[0]

    def ds_read_tr16_b64(self, smem: Operand, indices: Sequence[Operand], *, type: Type) -> Value:
        """Reads 16-bit elements, transposed across the lanes."""
        return self.op("tile.ds_read_tr16_b64", [smem, *indices], type=type)[0]

    def ds_read_tr16_b128(self, smem: Operand, indices: Sequence[Operand], *, type: Type) -> Value:
        """Reads 16-bit elements, transposed across the lanes."""
        return self.op("tile.ds_read_tr16_b128", [smem, *indices], type=type)[0]

    def ds_read_tr_b8(self, smem: Operand, indices: Sequence[Operand], *, type: Type) -> Value:
        """Reads 8-bit elements, transposed across the lanes."""
        return self.op("tile.ds_read_tr_b8", [smem, *indices], type=type)[0]

    def smem_store_distributed(self, smem: Operand, values: Operand) -> None:
        """Meant to store each lane's part of an accumulator tile."""
        self.op("tile.smem_store_distributed", [smem, values])

    def global_atomic_add(self, ptr: Operand, index: Operand, value: Operand, *, ordering: Literal["monotonic", "acquire", "release", "acq_rel", "seq_cst"] = "monotonic") -> Value:
        """Adds to element `index` atomically, and gives what it held."""
        return self.op("memref.global_atomic_add", [ptr, index, value], ordering=ordering)[0]

    def global_atomic_add_f32(self, ptr: Operand, index: Operand, value: Operand) -> None:
        """Adds to element `index` atomically."""
        self.op("memref.global_atomic_add_f32", [ptr, index, value])

    def global_atomic_add_pk_f16(self, ptr: Operand, index: Operand, value: Operand, *, ordering: Literal["monotonic", "acquire", "release", "acq_rel", "seq_cst"] = "monotonic") -> Value:
        """Adds a pair atomically, and gives the old pair."""
        return self.op("memref.global_atomic_add_pk_f16", [ptr, index, value], ordering=ordering)[0]

    def global_atomic_add_pk_bf16(self, ptr: Operand, index: Operand, value: Operand, *, ordering: Literal["monotonic", "acquire", "release", "acq_rel", "seq_cst"] = "monotonic") -> Value:
        """Adds a pair atomically, and gives the old pair."""
        return self.op("memref.global_atomic_add_pk_bf16", [ptr, index, value], ordering=ordering)[0]

    def lds_atomic_add(self, smem: Operand, indices: Sequence[Operand], value: Operand, *, ordering: Literal["monotonic", "acquire", "release", "acq_rel", "seq_cst"] = "monotonic") -> Value:
        """Adds to an element in LDS atomically, and gives what it held."""
        return self.op("tile.lds_atomic_add", [smem, *indices, value], ordering=ordering)[0]

    def fence(self, *, ordering: Literal["acquire", "release", "acq_rel", "seq_cst"], scope: Literal["workgroup", "agent", "system"]) -> None:
        """Orders memory accesses."""
        self.op("memref.fence", [], ordering=ordering, scope=scope)

    def buffer_rsrc(self, ptr: Operand, num_bytes: Operand) -> Value:
        """A raw descriptor, with the target's word 3. It cannot be carried."""
        return self.op("tile.buffer_rsrc", [ptr, num_bytes])[0]

    def buffer_load_vN(self, rsrc: Operand, voffset: Operand, soffset: Operand, *, type: Type, cachepolicy: int | None = None) -> Value:
        """Loads at `voffset + soffset` bytes; what is out of range is zero."""
        return self.op("tile.buffer_load_vN", [rsrc, voffset, soffset], type=type, cachepolicy=cachepolicy)[0]

    def buffer_load(self, rsrc: Operand, voffset: Operand, soffset: Operand, *, type: Type, cachepolicy: int | None = None) -> Value:
        """Loads at `voffset + soffset` bytes; what is out of range is zero."""
        return self.op("tile.buffer_load", [rsrc, voffset, soffset], type=type, cachepolicy=cachepolicy)[0]

    def buffer_load_f16(self, rsrc: Operand, voffset: Operand, soffset: Operand, *, cachepolicy: int | None = None) -> Value:
        """Loads at `voffset + soffset` bytes; what is out of range is zero."""
        return self.op("tile.buffer_load_f16", [rsrc, voffset, soffset], cachepolicy=cachepolicy)[0]

    def buffer_load_bf16(self, rsrc: Operand, voffset: Operand, soffset: Operand, *, cachepolicy: int | None = None) -> Value:
        """Loads at `voffset + soffset` bytes; what is out of range is zero."""
        return self.op("tile.buffer_load_bf16", [rsrc, voffset, soffset], cachepolicy=cachepolicy)[0]

    def buffer_load_f16_d16(self, rsrc: Operand, voffset: Operand, soffset: Operand, *, cachepolicy: int | None = None) -> Value:
        """Loads at `voffset + soffset` bytes; what is out of range is zero."""
        return self.op("tile.buffer_load_f16_d16", [rsrc, voffset, soffset], cachepolicy=cachepolicy)[0]

    def buffer_load_vN_f16(self, rsrc: Operand, voffset: Operand, soffset: Operand, *, type: Type, cachepolicy: int | None = None) -> Value:
        """Loads at `voffset + soffset` bytes; what is out of range is zero."""
        return self.op("tile.buffer_load_vN_f16", [rsrc, voffset, soffset], type=type, cachepolicy=cachepolicy)[0]

    def buffer_load_vN_bf16(self, rsrc: Operand, voffset: Operand, soffset: Operand, *, type: Type, cachepolicy: int | None = None) -> Value:
        """Loads at `voffset + soffset` bytes; what is out of range is zero."""
        return self.op("tile.buffer_load_vN_bf16", [rsrc, voffset, soffset], type=type, cachepolicy=cachepolicy)[0]

    def buffer_store_vN(self, rsrc: Operand, voffset: Operand, soffset: Operand, value: Operand, *, cachepolicy: int | None = None) -> None:
        """Stores at `voffset + soffset` bytes; what is out of range is dropped."""
        self.op("tile.buffer_store_vN", [rsrc, voffset, soffset, value], cachepolicy=cachepolicy)

    def buffer_store_f16(self, rsrc: Operand, voffset: Operand, soffset: Operand, value: Operand, *, cachepolicy: int | None = None) -> None:
        """Stores at `voffset + soffset` bytes; what is out of range is dropped."""
        self.op("tile.buffer_store_f16", [rsrc, voffset, soffset, value], cachepolicy=cachepolicy)

    def buffer_store_bf16(self, rsrc: Operand, voffset: Operand, soffset: Operand, value: Operand, *, cachepolicy: int | None = None) -> None:
        """Stores at `voffset + soffset` bytes; what is out of range is dropped."""
        self.op("tile.buffer_store_bf16", [rsrc, voffset, soffset, value], cachepolicy=cachepolicy)

    def buffer_store_f32(self, rsrc: Operand, voffset: Operand, soffset: Operand, value: Operand, *, cachepolicy: int | None = None) -> None:
        """Stores at `voffset + soffset` bytes; what is out of range is dropped."""
        self.op("tile.buffer_store_f32", [rsrc, voffset, soffset, value], cachepolicy=cachepolicy)

    def buffer_store_vN_f16(self, rsrc: Operand, voffset: Operand, soffset: Operand, value: Operand, *, cachepolicy: int | None = None) -> None:
        """Stores at `voffset + soffset` bytes; what is out of range is dropped."""
        self.op("tile.buffer_store_vN_f16", [rsrc, voffset, soffset, value], cachepolicy=cachepolicy)

    def buffer_store_vN_bf16(self, rsrc: Operand, voffset: Operand, soffset: Operand, value: Operand, *, cachepolicy: int | None = None) -> None:
        """Stores at `voffset + soffset` bytes; what is out of range is dropped."""
        self.op("tile.buffer_store_vN_bf16", [rsrc, voffset, soffset, value], cachepolicy=cachepolicy)

    def buffer_store_vN_f32(self, rsrc: Operand, voffset: Operand, soffset: Operand, value: Operand, *, cachepolicy: int | None = None) -> None:
        """Stores at `voffset + soffset` bytes; what is out of range is dropped."""
        self.op("tile.buffer_store_vN_f32", [rsrc, voffset, soffset, value], cachepolicy=cachepolicy)

    def buffer_atomic_fadd_f32(self, rsrc: Operand, voffset: Operand, soffset: Operand, value: Operand, *, cachepolicy: int = 0) -> None:
        """Adds atomically at `voffset + soffset` bytes."""
        self.op("tile.buffer_atomic_fadd_f32", [rsrc, voffset, soffset, value], cachepolicy=cachepolicy)

    def async_buffer_load_lds(self, rsrc: Operand, smem: Operand, voffset: Operand, soffset: Operand, *, dwords: Literal[1, 3, 4], aux: int = 0) -> None:
        """Copies each lane's dwords to its slot at the start of an array, or after an address in LDS."""
        self.op("tile.async_buffer_load_lds", [rsrc, smem, voffset, soffset], dwords=dwords, aux=aux)

    def async_buffer_load_lds_addr(self, rsrc: Operand, address: Operand, voffset: Operand, soffset: Operand, *, dwords: Literal[1, 3, 4], aux: int = 0) -> None:
        """Copies each lane's dwords to its slot after the wave's LDS address."""
        self.op("tile.async_buffer_load_lds_addr", [rsrc, address, voffset, soffset], dwords=dwords, aux=aux)

    def buffer_load_lds_async(self, rsrc: Operand, smem: Operand, voffset: Operand, soffset: Operand, *, dwords: Literal[1, 3, 4], aux: int = 0) -> None:
        """Copies each lane's dwords, and leaves all waiting to `tile.wait_asyncmark`."""
        self.op("tile.buffer_load_lds_async", [rsrc, smem, voffset, soffset], dwords=dwords, aux=aux)

    def global_load_lds(self, ptr: Operand, offset: Operand, address: Operand, *, size_bytes: Literal[1, 2, 4, 12, 16], aux: int = 0) -> None:
        """Copies each lane's bytes to its slot after the wave's LDS address."""
        self.op("tile.global_load_lds", [ptr, offset, address], size_bytes=size_bytes, aux=aux)

    def global_load_async_to_lds(self, ptr: Operand, index: Operand, smem: Operand, indices: Sequence[Operand], *, width_bytes: Literal[1, 4, 8, 16], offset_bytes: int = 0, cpol: int = 0) -> None:
        """Copies each lane's bytes to a place of its own."""
        self.op("tile.global_load_async_to_lds", [ptr, index, smem, *indices], width_bytes=width_bytes, offset_bytes=offset_bytes, cpol=cpol)

    def tile_alloc(self, *, type: Type, vec: int, per_phase: int, max_phase: int, pinned: bool = False) -> Value:
        """A row-major swizzled tile, or several along a first dimension. Unless it is `pinned`, a copy may lower `max_phase`."""
        return self.op("wavegate.tile_alloc", [], type=type, vec=vec, per_phase=per_phase, max_phase=max_phase, pinned=pinned)[0]

    def tile_view(self, tile: Operand, origin: Sequence[Operand], *, type: Type) -> Value:
        """The part of a tile that starts at `origin`, each index of which must be a multiple of the view's extent."""
        return self.op("wavegate.tile_view", [tile, *origin], type=type)[0]

    def tile_copy(self, source: Operand, offset: Operand, stride: Operand, rows: Operand, columns: Operand, tile: Operand, *, vec: int = 1, route: Literal["auto", "direct", "registers"] = "auto", computed: bool = False) -> None:
        """The whole workgroup starts to copy `source[offset + row * stride + column]` to each place of the tile, and zero beyond `rows` and `columns`. `vec` promises that `offset`, `stride`, `columns` and the source's address are multiples of that many elements."""
        self.op("wavegate.tile_copy", [source, offset, stride, rows, columns, tile], vec=vec, route=route, computed=computed)

    def tile_sync(self) -> None:
        """Waits until the wave's tile copies have landed, then for the workgroup."""
        self.op("wavegate.tile_sync", [])

    def tile_read(self, tile: Operand, row: Operand, column: Operand, *, type: Type | None = None) -> Value:
        """Reads consecutive elements of a row. `column` must be a multiple of their number."""
        return self.op("wavegate.tile_read", [tile, row, column], type=type)[0]

    def sync(self, *, fence: Literal["compiler", "workgroup"] | None = None) -> None:
        """Waits for loads, copies and LDS, then for the workgroup. It does not wait for gfx1250's async copies."""
        self.op("tile.sync", [], fence=fence)

    def sync_lds_only(self, *, fence: Literal["compiler", "workgroup"] | None = None) -> None:
        """Waits for LDS, then for the workgroup. Copies stay in flight."""
        self.op("tile.sync_lds_only", [], fence=fence)

    def s_barrier_bare(self, *, fence: Literal["compiler", "workgroup"] | None = None) -> None:
        """Waits for the workgroup alone."""
        self.op("tile.s_barrier_bare", [], fence=fence)

    def sync_half_block(self, selector: Operand) -> None:
        """A bare barrier in the waves whose selector is not zero."""
        self.op("tile.sync_half_block", [selector])

    def s_waitcnt(self, *, vmcnt: int = -1, lgkmcnt: int = -1, expcnt: int = -1) -> None:
        """Waits until no more than these counts are in flight; -1 does not wait. `vmcnt` covers stores on every target."""
        self.op("tile.s_waitcnt", [], vmcnt=vmcnt, lgkmcnt=lgkmcnt, expcnt=expcnt)

    def s_wait_asynccnt(self, *, n: int) -> None:
        """Waits until at most `n` of gfx1250's async copies are in flight. Elsewhere it does nothing."""
        self.op("tile.s_wait_asynccnt", [], n=n)

    def asyncmark(self) -> None:
        """Closes a group of async copies."""
        self.op("tile.asyncmark", [])

    def wait_asyncmark(self, *, n: int) -> None:
        """Waits until at most `n` groups are in flight."""
        self.op("tile.wait_asyncmark", [], n=n)

    def sched_barrier(self, *, mask: int) -> None:
        """Lets only the kinds in `mask` be scheduled across it."""
        self.op("tile.sched_barrier", [], mask=mask)

    def sched_group_barrier(self, *, mask: int, count: int, group: int) -> None:
        """Schedules `count` instructions of the kinds in `mask` together."""
        self.op("tile.sched_group_barrier", [], mask=mask, count=count, group=group)

    def s_setprio(self, *, level: int) -> None:
        """Sets the wave's priority."""
        self.op("tile.s_setprio", [], level=level)

    def iglp_opt(self, *, level: int) -> None:
        """Chooses a scheduling strategy."""
        self.op("tile.iglp_opt", [], level=level)

    def s_wait_event(self, *, imm: int) -> None:
        """Waits for the events in a mask."""
        self.op("tile.s_wait_event", [], imm=imm)

    def s_prefetch_inst(self, ptr: Operand, length: Operand) -> None:
        """A hint to fetch code. It changes no value."""
        self.op("tile.s_prefetch_inst", [ptr, length])

    def s_alloc_vgpr(self, *, count: int) -> Value:
        """Asks for `count` VGPRs at run time. Gives 1 if the wave got them, else 0."""
        return self.op("tile.s_alloc_vgpr", [], count=count)[0]

    def trap(self) -> None:
        """Stops the kernel with an error."""
        self.op("tile.trap", [])

    def mma(self, a: Operand, b: Operand, c: Operand, scales: Sequence[Operand] = (), *, op_id: str | None = None, scale_sel: Sequence[int] | None = None) -> Value:
        """`a x b + c`, by the instruction `op_id`, on the fragments that the wave's lanes hold."""
        return self.op("tile.mma", [a, b, c, *scales], op_id=op_id, scale_sel=scale_sel)[0]

    def register_p_from_qk_c(self, accumulator: Operand, *, type: Type) -> Value:
        """Meant to turn one MFMA's result into the next one's A."""
        return self.op("tile.register_p_from_qk_c", [accumulator], type=type)[0]

    def readfirstlane(self, v: Operand) -> Value:
        """The first active lane's value."""
        return self.op("tile.readfirstlane", [v])[0]

    def pin_sgpr(self, v: Operand) -> Value:
        """The value unchanged."""
        return self.op("tile.pin_sgpr", [v])[0]

    def readlane(self, v: Operand, lane: Operand) -> Value:
        """One lane's value."""
        return self.op("tile.readlane", [v, lane])[0]

    def writelane(self, v: Operand, lane: Operand, old: Operand) -> Value:
        """`v` in one lane, and `old` in the others."""
        return self.op("tile.writelane", [v, lane, old])[0]

    def wave_ballot(self, predicate: Operand) -> Value:
        """The mask of the lanes in which the predicate holds."""
        return self.op("tile.wave_ballot", [predicate])[0]

    def wave_any(self, predicate: Operand) -> Value:
        """1 if the predicate holds in some lane, else 0."""
        return self.op("tile.wave_any", [predicate])[0]

    def wave_all(self, predicate: Operand) -> Value:
        """1 if every lane of the wave is active and the predicate holds in all, else 0."""
        return self.op("tile.wave_all", [predicate])[0]

    def ds_bpermute(self, address: Operand, v: Operand) -> Value:
        """The value of lane `address / 4`."""
        return self.op("tile.ds_bpermute", [address, v])[0]

    def ds_bpermute_b64(self, address: Operand, v: Operand) -> Value:
        """The 64-bit value of lane `address / 4`."""
        return self.op("tile.ds_bpermute_b64", [address, v])[0]

    def ds_swizzle_xor(self, v: Operand, *, xor_mask: int) -> Value:
        """The value of the lane whose index is this one's xor the mask."""
        return self.op("tile.ds_swizzle_xor", [v], xor_mask=xor_mask)[0]

    def ds_swizzle(self, v: Operand, *, offset: int) -> Value:
        """The instruction with its raw pattern."""
        return self.op("tile.ds_swizzle", [v], offset=offset)[0]

    def dpp_xor(self, v: Operand, *, xor_mask: int) -> Value:
        """The value of the lane whose index is this one's xor the mask."""
        return self.op("tile.dpp_xor", [v], xor_mask=xor_mask)[0]

    def quad_perm(self, v: Operand, *, ctrl: int) -> Value:
        """The value of the lane of its quad that two bits of `ctrl` name."""
        return self.op("tile.quad_perm", [v], ctrl=ctrl)[0]

    def mov_dpp(self, v: Operand, *, row_shr: int | None = None, row_shl: int | None = None, bound_ctrl: bool = False) -> Value:
        """A shift within 16 lanes. A lane with no source gets zero under `bound_ctrl`, else keeps `v`."""
        return self.op("tile.mov_dpp", [v], row_shr=row_shr, row_shl=row_shl, bound_ctrl=bound_ctrl)[0]

    def mov_dpp8(self, v: Operand, *, sel: int) -> Value:
        """The value of the lane among its 8 that three bits of `sel` name."""
        return self.op("tile.mov_dpp8", [v], sel=sel)[0]

    def permlanex16(self, v: Operand) -> Value:
        """The value of the lane whose index is this one's xor 16."""
        return self.op("tile.permlanex16", [v])[0]

    def permlane16(self, old: Operand, v: Operand, low: Operand, high: Operand, *, fi: bool = False, bound_ctrl: bool = False) -> Value:
        """The value of the lane among its 16 that four bits of `low` and `high` name."""
        return self.op("tile.permlane16", [old, v, low, high], fi=fi, bound_ctrl=bound_ctrl)[0]

    def permlane64(self, v: Operand) -> Value:
        """The value of the same lane in the wave's other half."""
        return self.op("tile.permlane64", [v])[0]

    def permlane32_swap(self, a: Operand, b: Operand) -> tuple[Value, ...]:
        """Exchanges the upper half of the wave's `a` with the lower half of its `b`."""
        return self.op("tile.permlane32_swap", [a, b])

    def wave_reduce(self, v: Operand, *, reduce_op: Literal["add", "max", "min", "fadd", "fmax"], strategy: int = 0) -> Value:
        """The sum, or the signed extreme, over the active lanes."""
        return self.op("tile.wave_reduce", [v], reduce_op=reduce_op, strategy=strategy)[0]

    def perm_b32(self, a: Operand, b: Operand, sel: Operand) -> Value:
        """Picks bytes within the lane: 0 to 3 are those of `b`, 4 to 7 those of `a`."""
        return self.op("tile.perm_b32", [a, b, sel])[0]

    def alignbyte(self, a: Operand, b: Operand, shift: Operand) -> Value:
        """The low word of the 64 bits `a:b`, shifted right by `shift & 3` bytes."""
        return self.op("tile.alignbyte", [a, b, shift])[0]

    def s_wqm(self, mask: Operand) -> Value:
        """Fills each group of four bits of a uniform mask that has one set."""
        return self.op("tile.s_wqm", [mask])[0]

    def byte_perm(self, a: Operand, b: Operand, *, sel: int) -> Value:
        """As `tile.perm_b32`, with a constant selector."""
        return self.op("tile.byte_perm", [a, b], sel=sel)[0]

    def inline_asm(self, *inputs: Operand, type: Type | Sequence[Type] = (), template: str, constraints: str, sideeffect: bool = True, convergent: bool | None = None, required_arch: str | None = None, required_llvm_flavor: str | None = None, minimum_llvm_flavor: str | None = None) -> tuple[Value, ...]:
        """LLVM's inline assembly. `$n` counts the outputs first."""
        return self.op("tile.inline_asm", [*inputs], type=type, template=template, constraints=constraints, sideeffect=sideeffect, convergent=convergent, required_arch=required_arch, required_llvm_flavor=required_llvm_flavor, minimum_llvm_flavor=minimum_llvm_flavor)

    def exec_and_saveexec(self, mask: Operand) -> Value:
        """Gives the execution mask, then narrows it to the lanes of `mask`."""
        return self.op("tile.exec_and_saveexec", [mask])[0]

    def exec_xor(self, saved: Operand) -> Value:
        """The execution mask xor `saved`: the lanes that were switched off."""
        return self.op("tile.exec_xor", [saved])[0]

    def exec_or_saveexec(self, mask: Operand) -> Value:
        """Gives the execution mask, then adds the lanes of `mask`."""
        return self.op("tile.exec_or_saveexec", [mask])[0]

    def exec_or(self, saved: Operand) -> None:
        """Adds the lanes of `saved` to the execution mask."""
        self.op("tile.exec_or", [saved])
