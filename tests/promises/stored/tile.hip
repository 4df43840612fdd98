// Stages a tile in LDS with a direct copy. Fine on an MI300X (gfx942); Radeons since gfx11 cannot do it.
// tile.ll is this file after:
//   clang -x hip --offload-arch=gfx942 --cuda-device-only -nogpuinc -nogpulib -O2 \
//     -gline-tables-only -fdebug-compilation-dir=. -S -emit-llvm tile.hip
#define GLOBAL __attribute__((address_space(1)))
#define LDS __attribute__((address_space(3)))

extern "C" __attribute__((global, amdgpu_flat_work_group_size(64, 64))) void reverse(float *in, float *out) {
  __attribute__((shared)) float tile[64];
  unsigned lane = __builtin_amdgcn_workitem_id_x();
  __builtin_amdgcn_global_load_lds((GLOBAL void *)(in + lane), (LDS void *)tile, 4, 0, 0);
  __builtin_amdgcn_s_waitcnt(0);
  __builtin_amdgcn_s_barrier();
  out[lane] = tile[63 - lane];
}
