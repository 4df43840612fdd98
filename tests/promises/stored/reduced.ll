target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @reverse() {
  tail call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) null, ptr addrspace(3) null, i32 0, i32 0, i32 0)
  ret void
}
declare void @llvm.amdgcn.global.load.lds(ptr addrspace(1), ptr addrspace(3), i32, i32, i32)
