declare i32 @value()
declare i32 @personality(...)
declare i8 @llvm.bswap.i8(i8)
declare i32 @llvm.ctlz.i32(i32, i1)
declare i64 @llvm.umax.i32(i32, i32)
declare float @llvm.sqrt.f32(float, ...)
declare void @llvm.assume(i1)

define i32 @flow(i1 %c) {
entry:
  %early = add i32 %late, 1 ; ERROR does not dominate
  %late = add i32 %late, 1 ; ERROR reference their own value
  switch i32 0, label %left [i32 1, label %right  i32 1, label %right] ; ERROR Duplicate
left:
  %l = add i32 1, 1
  br label %join
right:
  %twice = phi i32 [ 1, %entry ], [ 2, %entry ] ; ERROR different incoming values
  br label %join
join:
  %few = phi i32 [ %l, %left ] ; ERROR one entry for each predecessor
  %other = phi i32 [ %l, %left ], [ 0, %entry ] ; ERROR do not match predecessors
  %use = add i32 %l, 1 ; ERROR does not dominate
  %low = phi i32 [ %l, %left ], [ 0, %right ] ; ERROR not grouped
  ret i32 0
dead:
  %fine = add i32 %fine, %l
  ret i32 %fine
}

define void @reentered() { ; ERROR must not have predecessors
top:
  br label %top
}

define i32 @unwinding() personality i32 (...)* @personality {
  %v = invoke i32 @value() to label %ok unwind label %pad
ok:
  %w = invoke i32 @value() to label %done unwind label %plain ; ERROR does not have an exception handling
done:
  ret i32 %w
pad:
  %e = landingpad i8 ; ERROR at least one clause
  ret i32 %v ; ERROR does not dominate
plain:
  resume i32 0 ; ERROR consistent type
}

define i32 @calls(i1 %c, i8** swifterror %error) {
  call i8 @llvm.bswap.i8(i8 0) ; ERROR even number of bytes
  call i32 @llvm.ctlz.i32(i32 0, i1 %c) ; ERROR non-immediate
  call i64 @llvm.umax.i32(i32 0, i32 0) ; ERROR incorrect argument type
  call float (float, ...) @llvm.sqrt.f32(float 0.0) ; ERROR variable arguments
  call void @llvm.assume(i1 %c) [ "unheard"() ] ; ERROR valid attribute names
  call i32 @value() [ "deopt"(), "deopt"() ] ; ERROR Multiple deopt
  call i32 @value() speculatable ; ERROR may not apply to call sites
  call void asm "", "r"() ; ERROR number of input constraints
  call void asm "", "~memory"() ; ERROR failed to parse constraints
  bitcast i8** %error to i8* ; ERROR swifterror
  %v = musttail call i32 @value() ; ERROR parameter counts
  ret i32 %v
}

define void @attachments(i32* %p, i24* %odd, i1 %c) {
  load atomic i24, i24* %odd monotonic, align 4 ; ERROR power-of-two size
  load i32, i32* %p, !range !{i32 1, i32 5, i32 4, i32 9} ; ERROR overlapping
  load i32, i32* %p, !range !{i8 1, i8 5} ; ERROR must match
  load i32, i32* %p, !nonnull !{} ; ERROR only to pointer
  load i32, i32* %p, !fpmath !{float 1.0} ; ERROR floating point result
  load i32, i32* %p, !tbaa !{!1, !1, i64 4} ; ERROR Offset not zero
  load i32, i32* %p, !tbaa !{!2, !1, i64 4}
  load i32, i32* %p, !tbaa !{!2, !{!"other", !0}, i64 4} ; ERROR Did not see access type
  load i32, i32* %p, !noalias !{!"s"} ; ERROR must consist of MDNodes
  select i1 %c, i8 0, i8 1, !prof !{!"branch_weights", i32 1} ; ERROR Wrong number
  ret void
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"pair", !1, i64 0, !1, i64 4}
