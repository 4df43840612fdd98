// Direct copies from global memory to LDS that compile for every AMD GPU. Written by `wavegate header`.
//
//   __shared__ float4 tile[256];
//   wavegate::copy_to_lds<16>(source + threadIdx.x, tile + threadIdx.x);
//   wavegate::wait_for_copies();
//   __syncthreads();
//
// Each lane passes its own source and its own slot. The slots of a wave's lanes must lie
// `lds_stride<Size>` bytes apart, in the order of the lanes, and be aligned to 4 bytes. A copy of 1 or 2
// bytes fills its dword with zeros. A copy of 12 bytes leaves the fourth dword alone.
#ifndef WAVEGATE_LDS_COPY_H
#define WAVEGATE_LDS_COPY_H

// Whether the compiler's builtin takes 12 and 16 bytes. A version number cannot tell: ROCm 7.1's clang 20
// refuses them, and upstream's does not. With 0, assembly gives the same instruction.
#ifndef WAVEGATE_WIDE_COPY_BUILTIN
#define WAVEGATE_WIDE_COPY_BUILTIN @GATE@
#endif

#if @STRIDED@
#define WAVEGATE_STRIDED_COPIES
#endif
#if @WIDE@
#define WAVEGATE_WIDE_COPIES
#endif
#if @NAMED@
#define WAVEGATE_COPY_TEXT(type) "s_nop 4\n\tglobal_load_lds_" type " %0, off"
#else
#define WAVEGATE_COPY_TEXT(type) "s_nop 4\n\tglobal_load_" type " %0, off lds"
#endif
#if @ASYNC@
#if __has_builtin(__builtin_amdgcn_global_load_async_to_lds_b128)
#define WAVEGATE_ASYNC_COPIES
#endif
#endif

#define WAVEGATE_INLINE __attribute__((device, always_inline)) static inline
#define WAVEGATE_IN(space, type, pointer) ((__attribute__((address_space(space))) type *)(pointer))

namespace wavegate {

template <unsigned Size> constexpr unsigned lds_stride = Size <= 4 ? 4 : 16;

template <unsigned Size> WAVEGATE_INLINE void copy_to_lds(const void *source, void *slot) {
  static_assert(Size == 1 || Size == 2 || Size == 4 || Size == 12 || Size == 16, "copy 1, 2, 4, 12 or 16 bytes");
  auto from = WAVEGATE_IN(1, char, source);
  auto to = WAVEGATE_IN(3, char, slot);
#if defined(WAVEGATE_STRIDED_COPIES)
#if defined(WAVEGATE_WIDE_COPIES)
  constexpr bool has_instruction = true;
#else
  constexpr bool has_instruction = Size <= 4;
#endif
  if constexpr (has_instruction) {
    auto base = to - __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)) * lds_stride<Size>;
    // The builtin checks its size even in a branch that is not taken, unless the size depends on `Size`.
#if __clang_major__ >= 20 && __has_builtin(__builtin_amdgcn_global_load_lds)
    if constexpr (Size <= 4 || WAVEGATE_WIDE_COPY_BUILTIN) {
      __builtin_amdgcn_global_load_lds(from, base, Size, 0, 0);
      return;
    }
#endif
    unsigned m0 = __builtin_amdgcn_readfirstlane((unsigned)(unsigned long)base);
#define WAVEGATE_COPY(size, type) \
  if constexpr (Size == size) asm volatile(WAVEGATE_COPY_TEXT(type) : : "v"(from), "{m0}"(m0) : "memory")
    WAVEGATE_COPY(1, "ubyte");
    WAVEGATE_COPY(2, "ushort");
    WAVEGATE_COPY(4, "dword");
    WAVEGATE_COPY(12, "dwordx3");
    WAVEGATE_COPY(16, "dwordx4");
#undef WAVEGATE_COPY
    return;
  }
#elif defined(WAVEGATE_ASYNC_COPIES)
  typedef int Two __attribute__((ext_vector_type(2)));
  typedef int Four __attribute__((ext_vector_type(4)));
  if constexpr (Size == 16)
    __builtin_amdgcn_global_load_async_to_lds_b128(WAVEGATE_IN(1, Four, from), WAVEGATE_IN(3, Four, to), 0, 0);
  if constexpr (Size == 12)
    __builtin_amdgcn_global_load_async_to_lds_b64(WAVEGATE_IN(1, Two, from), WAVEGATE_IN(3, Two, to), 0, 0);
  if constexpr (Size == 12 || Size == 4)
    __builtin_amdgcn_global_load_async_to_lds_b32(WAVEGATE_IN(1, int, from), WAVEGATE_IN(3, int, to), Size - 4, 0);
  if constexpr (Size >= 4) return;
#endif
  typedef unsigned __attribute__((may_alias)) Dword;
  typedef unsigned short __attribute__((may_alias)) Word;
  for (unsigned at = 0; at < (Size + 3) / 4; ++at)
    WAVEGATE_IN(3, Dword, to)[at] = Size == 1   ? *WAVEGATE_IN(1, unsigned char, from)
                                    : Size == 2 ? *WAVEGATE_IN(1, Word, from)
                                                : WAVEGATE_IN(1, Dword, from)[at];
}

// Waits until this wave's copies have landed. Other waves may read them after the next barrier.
WAVEGATE_INLINE void wait_for_copies() {
#if defined(WAVEGATE_STRIDED_COPIES)
  asm volatile("s_waitcnt vmcnt(0)" : : : "memory");
#elif defined(WAVEGATE_ASYNC_COPIES)
  asm volatile("s_wait_asynccnt 0" : : : "memory");
#endif
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
}

} // namespace wavegate

#undef WAVEGATE_STRIDED_COPIES
#undef WAVEGATE_WIDE_COPIES
#undef WAVEGATE_ASYNC_COPIES
#undef WAVEGATE_COPY_TEXT
#undef WAVEGATE_INLINE
#undef WAVEGATE_IN
#endif
