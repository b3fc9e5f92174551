; Each thread copies up to 16 bytes, of the %size that %src and %dst have. They do not overlap.
declare i32 @julia.air.thread_position_in_grid.i32()

define cc103 void @move(ptr %dst, ptr %src, i32 %size) {
entry:
  %thread = call i32 @julia.air.thread_position_in_grid.i32()
  %first = shl i32 %thread, 4
  %next = add i32 %first, 16
  %whole = icmp ult i32 %next, %size
  %end = select i1 %whole, i32 %next, i32 %size
  br label %test
test:
  %i = phi i32 [ %first, %entry ], [ %following, %copy ]
  %more = icmp ult i32 %i, %end
  br i1 %more, label %copy, label %done
copy:
  %at = zext i32 %i to i64
  %from = getelementptr inbounds i8, ptr %src, i64 %at
  %to = getelementptr inbounds i8, ptr %dst, i64 %at
  %byte = load i8, ptr %from
  store i8 %byte, ptr %to
  %following = add i32 %i, 1
  br label %test
done:
  ret void
}
