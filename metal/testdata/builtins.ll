; Typed pointers, and builtins of several types at two levels of calls, one of them through a cast.
declare <3 x i32> @julia.air.thread_position_in_grid.v3i32()
declare <2 x i16> @julia.air.thread_position_in_grid.v2i16()
declare <3 x i16> @julia.air.threadgroup_position_in_grid.v3i16()
declare <2 x i32> @julia.air.threads_per_grid.v2i32()
declare i16 @julia.air.thread_index_in_simdgroup.i16()
declare i32 @julia.air.thread_index_in_threadgroup.i32()
declare i16 @julia.air.threads_per_threadgroup.i16()
declare i32 @air.simd_sum.u.i32(i32)
declare void @llvm.trap()

define internal cc102 i32 @linear() {
  %p = call <3 x i32> @julia.air.thread_position_in_grid.v3i32()
  %short = call <2 x i16> @julia.air.thread_position_in_grid.v2i16()
  %grid = call <2 x i32> @julia.air.threads_per_grid.v2i32()
  %xy = zext <2 x i16> %short to <2 x i32>
  %x = extractelement <2 x i32> %xy, i32 0
  %y = extractelement <2 x i32> %xy, i32 1
  %z = extractelement <3 x i32> %p, i32 2
  %width = extractelement <2 x i32> %grid, i32 0
  %height = extractelement <2 x i32> %grid, i32 1
  %planes = mul i32 %z, %height
  %row = add i32 %planes, %y
  %start = mul i32 %row, %width
  %i = add i32 %start, %x
  ret i32 %i
}

define internal i32 @where() {
  %short = call <3 x i16> @julia.air.threadgroup_position_in_grid.v3i16()
  %g = zext <3 x i16> %short to <3 x i32>
  %weighted = mul <3 x i32> %g, <i32 1, i32 10, i32 100>
  %sum = call i32 @llvm.vector.reduce.add.v3i32(<3 x i32> %weighted)
  ret i32 %sum
}
declare i32 @llvm.vector.reduce.add.v3i32(<3 x i32>)

define internal void @stop(i1 %really) {
  br i1 %really, label %trap, label %done
trap:
  call void @llvm.trap()
  unreachable
done:
  ret void
}

define internal void @fill([5 x i32]* %out, i32 %scale) {
  %i = call cc102 i32 @linear()
  %where = call i32 @where()
  %short = call i16 @julia.air.thread_index_in_simdgroup.i16()
  %lane = zext i16 %short to i32
  %index = call i32 @julia.air.thread_index_in_threadgroup.i32()
  %scaled = mul i32 %index, %scale
  %narrow = call i16 @julia.air.threads_per_threadgroup.i16()
  %width = zext i16 %narrow to i32
  %count = mul i32 %width, 141
  %lanes = call i32 @air.simd_sum.u.i32(i32 1)
  %a = insertvalue [5 x i32] undef, i32 %where, 0
  %b = insertvalue [5 x i32] %a, i32 %lane, 1
  %c = insertvalue [5 x i32] %b, i32 %scaled, 2
  %d = insertvalue [5 x i32] %c, i32 %count, 3
  %e = insertvalue [5 x i32] %d, i32 %lanes, 4
  %to = getelementptr [5 x i32], [5 x i32]* %out, i32 %i
  store [5 x i32] %e, [5 x i32]* %to
  call void @stop(i1 true)
  ret void
}

define cc103 void @kernel(i32* %out, {} %nothing, [7 x i32] %scales, i32 %which) {
  %copy = alloca [7 x i32]
  store [7 x i32] %scales, [7 x i32]* %copy
  %at = getelementptr [7 x i32], [7 x i32]* %copy, i32 0, i32 %which
  %scale = load i32, i32* %at
  call void bitcast (void ([5 x i32]*, i32)* @fill to void (i32*, i32)*)(i32* %out, i32 %scale) [ "note"(i32 %which) ]
  store i32 -1, i32* %out ; the trap has ended the thread
  ret void
}
