
#define IN_ANY
#define IN_GLOBAL __attribute__((address_space(1)))
#define IN_LDS __attribute__((address_space(3)))
#define IN_CONSTANT __attribute__((address_space(4)))
typedef IN_ANY char *in_any_ptr;
typedef IN_GLOBAL char *in_global_ptr;
typedef IN_LDS char *in_lds_ptr;
typedef IN_CONSTANT char *in_constant_ptr;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long u64;
typedef _Float16 f16;
typedef __bf16 bf16;
typedef float f32;
typedef double f64;

#if __has_cpp_attribute(clang::atomic)
#define IN_DEVICE_MEMORY [[clang::atomic(no_fine_grained_memory, no_remote_memory, ignore_denormal_mode)]]
#else
#define IN_DEVICE_MEMORY
#endif

template <int Order, int Scope, class Dword>
__attribute__((device)) static Dword atomic_add_to(in_global_ptr at_, Dword more_) {
  if constexpr (__is_same(Dword, f32) || __is_same(Dword, u32)) {
    IN_DEVICE_MEMORY { return __hip_atomic_fetch_add((IN_GLOBAL Dword *)at_, more_, Order, Scope); }
  } else {
    u32 old_ = __hip_atomic_load((IN_GLOBAL u32 *)at_, __ATOMIC_RELAXED, Scope);
    while (!__hip_atomic_compare_exchange_strong((IN_GLOBAL u32 *)at_, &old_,
                                                 __builtin_bit_cast(u32, __builtin_bit_cast(Dword, old_) + more_),
                                                 Order, __ATOMIC_RELAXED, Scope)) {}
    return __builtin_bit_cast(Dword, old_);
  }
}

template <int Order, int Scope, class Dword>
__attribute__((device)) static Dword atomic_add_to(in_lds_ptr at_, Dword more_) {
  return __hip_atomic_fetch_add((IN_LDS Dword *)at_, more_, Order, Scope);
}
