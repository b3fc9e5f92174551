; Valid in LLVM 14, 15 and 22: MemProf metadata and the order of uses.
declare i8* @malloc(i64)

define i8* @f(i64 %n) {
  %a = call i8* @malloc(i64 %n), !memprof !0, !callsite !5
  %b = call i8* @malloc(i64 %n), !callsite !{i64 7}
  ret i8* %a
  uselistorder i64 %n, { 1, 0 }
}

!0 = !{!1, !3}
!1 = !{!2, !"cold"}
!2 = !{i64 1, i64 -2}
!3 = !{!4, !"notcold"}
!4 = !{i64 1, i64 3}
!5 = !{i64 1}
