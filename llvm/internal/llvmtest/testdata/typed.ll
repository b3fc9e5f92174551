; Valid in LLVM 14 and 15: globals, constants and instructions, with typed pointers.
source_filename = "typed \22quoted\22.c"
target datalayout = "e-m:e-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
module asm "nop"
module asm ".text"

%0 = type { i8, %list* }
%list = type { i32, %list*, %"odd name"* }
%"odd name" = type opaque
%packed = type <{ i8, i64 }>
%word = type i64

$group = comdat any
$big = comdat largest

@0 = private unnamed_addr constant [4 x i8] c"a\0A\\\00", align 1
@big = weak_odr global %0 { i8 -1, %list* @head }, comdat, align 4096
@head = internal global %list { i32 1, %list* @head, %"odd name"* null }, section "data", partition "part", !custom !0
@tls = thread_local(initialexec) global %packed <{ i8 1, i64 -9223372036854775808 }>
@extern = external hidden addrspace(3) externally_initialized global %word #1
@weak = extern_weak dllimport global i8
@common = common global [2 x <2 x i32>] zeroinitializer
@wide = global [3 x i128] [i128 -2, i128 18446744073709551616, i128 u0xFFFFFFFFFFFFFFFF]
@floats = global { half, bfloat, float, float, double, x86_fp80, fp128, ppc_fp128 } { half 0xH0001, bfloat 0xR7FC1, float 0x36A0000000000000, float 0x7FF4000000000000, double -0.1, x86_fp80 0xK4000C000000000000001, fp128 0xL00000000000000014000800000000000, ppc_fp128 0xM3FF00000000000003C90000000000000 }
@data = global { [2 x float], <2 x i16>, [2 x i1], {}, i32 } { [2 x float] [float 1.5, float -0.0], <2 x i16> <i16 -1, i16 2>, [2 x i1] [i1 true, i1 poison], {} {}, i32 undef }
@exprs = global { i64, i1, i8*, i32*, i32 } { i64 add nuw (i64 ptrtoint (%list* @head to i64), i64 8), i1 icmp ult (i8* @weak, i8* bitcast (%0* @big to i8*)), i8* blockaddress(@branches, %two), i32* getelementptr inbounds (%list, %list* @head, i64 0, inrange i32 0), i32 select (i1 icmp eq (i8* @weak, i8* null), i32 1, i32 2) }
@llvm.used = appending global [1 x i8*] [i8* bitcast (%0* @big to i8*)], section "llvm.metadata"

@alias = weak protected local_unnamed_addr alias i32, getelementptr (%list, %list* @head, i64 0, i32 0)
@chosen = ifunc void (), void ()* ()* @resolver

declare !custom !0 void @nothing()
declare i32 @printf(i8* nocapture readonly, ...)
declare i32 @personality(...)
declare noalias align 16 dereferenceable_or_null(8) i8* @allocate(i64 zeroext, i32) allocsize(0, 1) vscale_range(1, 4)
declare cc 102 void @passing(%list* sret(%list), %packed* byval(%packed) align 8, i8 inreg signext "key"="value")

define internal void ()* @resolver() comdat($group) prefix i32 1 prologue i8 144 {
  call void dso_local_equivalent @nothing()
  ret void ()* no_cfi @nothing
}

define dso_local fastcc float @arithmetic(i32 %a, float %x, <4 x i32> %v, <vscale x 2 x i64>) unnamed_addr #0 align 32 gc "shadow-stack" {
  %sum = add nuw nsw i32 %a, 1
  %2 = udiv exact i32 %sum, 3
  %3 = ashr i32 %2, %a
  %"a b" = xor i32 %3, -1
  %4 = fmul fast float %x, 2.0
  %5 = frem nnan arcp float %4, %x, !fpmath !{float 2.5}
  %6 = fneg nsz float %5
  %7 = fcmp ninf uno float %6, %x
  %8 = select contract i1 %7, float %6, float 0.0
  %9 = freeze float %8
  %10 = fptosi float %9 to i8
  %11 = extractelement <4 x i32> %v, i8 %10
  %12 = insertelement <4 x i32> %v, i32 %11, i64 0
  %13 = shufflevector <4 x i32> %12, <4 x i32> poison, <2 x i32> <i32 7, i32 undef>
  %14 = icmp sle <2 x i32> %13, zeroinitializer
  %15 = insertvalue { i32, [2 x float] } undef, float %9, 1, 1
  %16 = extractvalue { i32, [2 x float] } %15, 1, 1
  ret float %16
}

define void @memory(i32* %p, i64 %n, <2 x %list*> %lists, i8* %args) {
  %one = alloca %list, align 8
  %many = alloca i8, i64 %n, align 4294967296
  %field = getelementptr inbounds %list, %list* %one, i64 0, i32 1
  %fields = getelementptr %list, <2 x %list*> %lists, i64 1, <2 x i32> <i32 1, i32 1>
  %v = load volatile i32, i32* %p, align 4, !range !{i32 0, i32 10, i32 20, i32 -5}
  store atomic i32 %v, i32* %p syncscope("agent") release, align 4
  %w = load atomic i32, i32* %p syncscope("singlethread") acquire, align 4
  %pair = cmpxchg weak volatile i32* %p, i32 %v, i32 %w acq_rel monotonic, align 8
  %old = atomicrmw umax i32* %p, i32 1 seq_cst
  fence syncscope("agent") acquire
  %far = addrspacecast i32* %p to i32 addrspace(1)*
  %arg = va_arg i8* %args, double
  %heap = tail call i8* @allocate(i64 zeroext 8, i32 1) #1 [ "deopt"(i32 %v), "mine"() ], !memprof !1, !callsite !4
  %r = notail call i32 (i8*, ...) @printf(i8* getelementptr ([4 x i8], [4 x i8]* @0, i32 0, i32 0), double %arg)
  %t = call i32 asm sideeffect inteldialect "mov $0, $1", "=r,r,~{memory}"(i32 %r)
  call void bitcast (void ()* @nothing to void (i32)*)(i32 %t)
  ret void
}

define i32 @branches(i32 %n, i8* %target) {
entry:
  switch i32 %n, label %loop [
    i32 1, label %two
    i32 -2, label %two
  ]
done:
  ret i32 %next
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ], [ 5, %two ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done, !prof !{!"branch_weights", i32 9, i32 1}
two:
  indirectbr i8* %target, [label %loop, label %0]
0:
  unreachable
}

define void @landing() personality i32 (...)* @personality {
  invoke coldcc void @nothing() to label %ok unwind label %pad
ok:
  ret void
pad:
  %e = landingpad { i8*, i32 } cleanup catch i8* @weak filter [1 x i8*] [i8* @weak]
  resume { i8*, i32 } %e
}

define void @funclets() personality i32 (...)* @personality {
  invoke void @nothing() to label %ok unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %cleanup
handler:
  %catch = catchpad within %switch [i8* null, i32 64]
  call void @nothing() [ "funclet"(token %catch) ]
  catchret from %catch to label %ok
cleanup:
  %pad = cleanuppad within none []
  cleanupret from %pad unwind to caller
ok:
  ret void
}

define void @forwarding(i32 %n, ...) {
  musttail call void (i32, ...) @forwarding(i32 %n, ...)
  ret void
}

attributes #0 = { nounwind readnone uwtable alignstack=16 "flag" "frame-pointer"="all" }
attributes #1 = { "memprof"="cold" }

!named\20list = !{!0, !5}
!0 = distinct !{!0, null, !"text\00", i1 true, void ()* @nothing}
!1 = !{!2}
!2 = !{!3, !"cold"}
!3 = !{i64 -1, i64 2}
!4 = !{i64 -1}
!5 = !{}
