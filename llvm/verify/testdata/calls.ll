@resolved = ifunc void (), ptr @plain ; ERROR resolver must be a definition
declare void @plain()
declare void @waits() convergent
declare void @takes(ptr preallocated(i8))
declare !kcfi_type !{i64 1} void @typed() ; ERROR 32-bit integer
declare void @writes(ptr writable) memory(argmem: read) ; ERROR writable and memory
declare void @streams() "aarch64_pstate_sm_enabled" "aarch64_pstate_sm_compatible" ; ERROR incompatible
declare i8 @llvm.experimental.deoptimize.i8(...)
declare cc40 i16 @llvm.experimental.deoptimize.i16(...) ; ERROR same calling convention
declare i64 @llvm.aarch64.ldxr.p0(ptr)
declare void @llvm.arm.cdp(i32, i32, i32, i32, i32, i32)
declare i32 @llvm.amdgcn.mov.dpp.i32(i32, i32, i32, i32, i1)

define void @intrinsics(ptr %p, i32 %n) {
  call i64 @llvm.aarch64.ldxr.p0(ptr elementtype(i8) %p)
  call i64 @llvm.aarch64.ldxr.p0(ptr %p) ; ERROR requires elementtype
  call void @llvm.arm.cdp(i32 1, i32 2, i32 3, i32 4, i32 5, i32 %n) ; ERROR immarg
  call i32 @llvm.amdgcn.mov.dpp.i32(i32 %n, i32 1, i32 1, i32 1, i1 true)
  call i32 @llvm.amdgcn.mov.dpp.i32(i32 1, i32 %n, i32 1, i32 1, i1 true) ; ERROR immarg
  call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr %p) ; ERROR initialized constant
  call void @llvm.lifetime.end.p0(ptr poison)
  call void @llvm.lifetime.end.p0(ptr %p) ; ERROR alloca or poison
  call i1 @llvm.scmp(i8 1, i8 2) ; ERROR at least 2 bits
  call i32 @llvm.experimental.get.vector.length(i32 1, i32 0, i1 true) ; ERROR VF must be positive
  call <3 x i8> @llvm.vector.partial.reduce.add(<3 x i8> poison, <8 x i8> poison) ; ERROR partial reduction
  call i32 @llvm.callbr.landingpad(i32 %n) ; ERROR callbr operand
  call i32 asm "", "=r,0"(i32 0)
  call i32 asm "", "=r,1"(i32 0) ; ERROR failed to parse
  call <2147483649 x i16> %p() ; ERROR alignment
  ptrtoaddr ptr %p to i32 ; ERROR address width
  %one = call token @llvm.call.preallocated.setup(i32 1)
  call void @takes(ptr preallocated(i8) %p) ["preallocated"(token %one)]
  call void @takes(ptr preallocated(i8) %p) ["preallocated"(token %one)] ; ERROR at most one call
  %two = call token @llvm.call.preallocated.setup(i32 2)
  call void @takes(ptr preallocated(i8) %p) ["preallocated"(token %two)] ; ERROR number of preallocated
  ret void
}

define void @attachments(ptr %p) {
  store ptr %p, ptr %p, !mmra !{!"a", !"b"}, !captures !{!"address"}, !noalias.addrspace !{i32 1, i32 2}
  add i8 1, 1, !mmra !{!"a", !"b"} ; ERROR unexpected instruction
  fence acquire, !mmra !{!"a"} ; ERROR not an MMRA tag
  load i8, ptr %p, !noalias.addrspace !{i64 1, i64 2} ; ERROR Range types
  store ptr %p, ptr %p, !captures !{!"all"} ; ERROR invalid entry
  load ptr, ptr %p, !callee_type !{} ; ERROR only exist on calls
  load ptr, ptr %p, !nofree !{} ; ERROR only to inttoptr
  call void %p(), !alloc_token !{} ; ERROR a string and an integer
  ret void
}

define void @convergence() {
  %entry = call token @llvm.experimental.convergence.entry() ; ERROR only in a convergent function
  call token @llvm.experimental.convergence.loop() ; ERROR must have a convergencectrl
  call token @llvm.experimental.convergence.anchor() ["convergencectrl"(token %entry)] ; ERROR cannot have
  call void @waits() ["convergencectrl"(token %entry)]
  call void @waits() ["convergencectrl"(token none)] ; ERROR can only be produced
  call void @plain() ["convergencectrl"(token %entry)] ; ERROR in a convergent call
  call void @waits() ; ERROR Cannot mix
  ret void
}

define void @nested() personality ptr null {
  ret void
a:
  %p = cleanuppad within %q [] ; ERROR nested within itself
  unreachable
b:
  %q = cleanuppad within %p []
  unreachable
}

define void @exits() personality ptr null {
  ret void
a:
  %p = cleanuppad within none [] ; ERROR each other's exceptions
  cleanupret from %p unwind label %b
b:
  %q = cleanuppad within none []
  cleanupret from %q unwind label %a
again:
  cleanupret from %q unwind to caller ; ERROR out of a funclet pad
dispatch:
  %s = catchswitch within none [label %catch] unwind to caller
catch:
  %c = catchpad within %s []
  invoke void @plain() ["funclet"(token %c)] to label %done unwind label %a ; ERROR out of a catch
done:
  ret void
}
