declare i32 @julia.air.thread_position_in_grid.i32()

define cc103 void @vadd(ptr %a, ptr %b, ptr %c) {
  %i = call i32 @julia.air.thread_position_in_grid.i32()
  %wide = zext nneg i32 %i to i64
  %pa = getelementptr inbounds nuw float, ptr %a, i64 %wide
  %pb = getelementptr inbounds nuw float, ptr %b, i64 %wide
  %pc = getelementptr inbounds nuw float, ptr %c, i64 %wide
  %x = load float, ptr %pa
  %y = load float, ptr %pb
  %sum = fadd float %x, %y
  store float %sum, ptr %pc
  ret void
}
