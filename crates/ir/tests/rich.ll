; Syntax from LLVM 18 to trunk, in one module.
source_filename = "r\C3\A9sum\C3\A9.hip"
target triple = "amdgpu9.42-amd-amdhsa"
module asm ".set answer, 42"

%pair = type { i8, %"inner type" }
%"inner type" = type <{ [2 x double], <4 x i8> }>
$shared = comdat any

@text = private unnamed_addr addrspace(4) constant [3 x i8] c"a\0A\00", align 1
@0 = protected addrspace(1) externally_initialized global %pair zeroinitializer, section "data", comdat($shared), !dbg !5
@table = addrspace(1) global [1 x ptr] [ptr addrspacecast (ptr addrspace(4) getelementptr inbounds nuw (i8, ptr addrspace(4) @text, i64 1) to ptr)]
@other = alias void (i32, ...), ptr @many

declare !dbg !2 void @many(i32 noundef signext, ...) #0

define protected amdgpu_kernel void @"k 1"(ptr addrspace(1) noundef captures(none) %0, ptr addrspace(4) byref({ i32, [2 x i64] }) align 8 %1, i32 range(i32 0, 9) %n) local_unnamed_addr #0 !dbg !2 {
  %3 = or disjoint i32 %n, 16
    #dbg_value(i32 %3, !4, !DIExpression(DW_OP_plus_uconst, 1), !3)
  call void @llvm.dbg.value(metadata i32 %3, metadata !4, metadata !DIExpression())
  store float f0x3F3504F3, ptr addrspace(1) %0
  store float -inf, ptr addrspace(1) %0
  store float 0.1, ptr addrspace(1) %0
  store half 0xH3C00, ptr addrspace(1) %0
  store float 0x3FF0000000000000, ptr addrspace(1) %0
  store float 0x1.8p3, ptr addrspace(1) %0
  %4 = fadd nnan contract <2 x float> splat (float +nan(0x3F)), <float 1.0e+00, float poison>
  %c = icmp samesign ult i32 %3, u0x20
  br i1 %c, label %5, label %"the end", !prof !{!"branch_weights", i32 1, i32 2}

5:
  %i = phi i32 [ 0, %2 ], [ %next, %5 ], [ %next, %5 ]
  %next = add nuw nsw i32 %i, 1
  %old = atomicrmw volatile fadd ptr addrspace(1) %0, float 1.0 syncscope("agent") monotonic, align 4, !amdgpu.no.remote.memory !{}
  %both = cmpxchg weak ptr addrspace(1) %0, i32 0, i32 %i acq_rel acquire, align 4
  %won = extractvalue { i32, i1 } %both, 1
  tail call void asm sideeffect "s_nop 0 ; one\0A\09s_nop 1", "~{memory}"() #0, !dbg !3
  call void (i32, ...) @other(i32 1, double 2.0) [ "tag"(i32 %i) ]
  switch i32 %next, label %5 [
    i32 3, label %5
    i32 -1, label %"the end"
  ]

"the end":
  ret void
}

attributes #0 = { nounwind memory(argmem: readwrite) some_future_attribute(1, 2) alignstack=16 "target-cpu"="gfx942" }

!named = !{!1}
!1 = !DIFile(filename: "a.hip", directory: ".", checksumkind: CSK_MD5)
!2 = distinct !DISubprogram(name: "k", file: !1, line: 5, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, type: null)
!3 = !DILocation(line: 7, column: 3, scope: !2)
!4 = !DIFutureNode(scope: !2, extraData: i64 -1)
!5 = !DIGlobalVariableExpression(var: !4, expr: !DIExpression())
