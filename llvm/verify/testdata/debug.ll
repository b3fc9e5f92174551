declare void @llvm.dbg.value(metadata, metadata, metadata)

define void @f(i32 %x) !dbg !3 {
  call void @llvm.dbg.value(metadata i32 %x, metadata !5, metadata !DIExpression()) ; WARNING requires a !dbg
  call void @llvm.dbg.value(metadata i32 %x, metadata !2, metadata !DIExpression()), !dbg !6 ; WARNING invalid debug variable
  call void @g() ; WARNING must have a !dbg location
  ret void, !dbg !DILocation(scope: !4) ; WARNING wrong subprogram
}

define void @g() !dbg !4 {
  call void @llvm.dbg.value(metadata i32 0, metadata !5, metadata !DIExpression()), !dbg !DILocation(scope: !4) ; WARNING mismatched subprogram
  ret void
}

define void @h() !dbg !4 { ; WARNING more than one function
  ret void
}

!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, enums: !{null}) ; WARNING invalid enums
!2 = !DIFile(filename: "a", directory: "")
!3 = distinct !DISubprogram(unit: !1)
!4 = distinct !DISubprogram(line: 1, unit: !1) ; WARNING no file
!5 = !DILocalVariable(scope: !3)
!6 = !DILocation(scope: !3)
