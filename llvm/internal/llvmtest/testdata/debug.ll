; Valid in LLVM 14, 15 and 22: each kind of debug information that all of them have.
@g = global i32 0, !dbg !30

define void @f(i32 %x) !dbg !10 {
  call void @llvm.dbg.value(metadata i32 %y, metadata !14, metadata !DIExpression(DW_OP_LLVM_convert, 32, DW_ATE_signed, DW_OP_stack_value)), !dbg !15
  %y = add i32 %x, 1, !dbg !15
  call void @llvm.dbg.value(metadata !DIArgList(i32 %x, i32 7), metadata !14, metadata !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_LLVM_fragment, 0, 16)), !dbg !15
  call void @llvm.dbg.label(metadata !17), !dbg !15
  ret void, !dbg !DILocation(line: 9, scope: !18, inlinedAt: !16, isImplicitCode: true)
}

declare void @llvm.dbg.value(metadata, metadata, metadata)
declare void @llvm.dbg.label(metadata)

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!1}
!others = !{!40, !41, !42, !43, !44, !45, !46, !47}

!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2, producer: "p", isOptimized: true, flags: "-O", runtimeVersion: 2, splitDebugFilename: "s", emissionKind: FullDebug, enums: !{!20}, retainedTypes: !{!22}, globals: !{!30}, imports: !{!32}, macros: !{!34}, dwoId: 18446744073709551615, splitDebugInlining: false, debugInfoForProfiling: true, nameTableKind: GNU, rangesBaseAddress: true, sysroot: "/", sdk: "k")
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = !DIFile(filename: "a.c", directory: "", checksumkind: CSK_MD5, checksum: "000102030405060708090a0b0c0d0e0f", source: "int g;")
!3 = !DIBasicType(name: "int", size: 32, align: 32, encoding: DW_ATE_signed, flags: DIFlagBigEndian)
!10 = distinct !DISubprogram(name: "f", linkageName: "_f", scope: !2, file: !2, line: 1, type: !11, isLocal: true, isOptimized: true, scopeLine: 2, flags: DIFlagPrototyped | DIFlagPublic, unit: !0, declaration: !12, retainedNodes: !{!14}, thrownTypes: !{!3})
!11 = !DISubroutineType(cc: DW_CC_LLVM_Swift, types: !{null, !3})
!12 = !DISubprogram(name: "f", scope: !22, type: !11, containingType: !22, virtualIndex: 0, thisAdjustment: -8, spFlags: DISPFlagPureVirtual, templateParams: !{!26, !27})
!13 = distinct !DILexicalBlock(scope: !10, file: !2, line: 3, column: 4)
!14 = !DILocalVariable(name: "x", arg: 1, scope: !13, file: !2, line: 3, type: !3, align: 64)
!15 = !DILocation(line: 4, column: 65535, scope: !13)
!16 = distinct !DILocation(line: 5, scope: !10)
!17 = !DILabel(scope: !10, name: "top", file: !2, line: 6)
!18 = !DILexicalBlockFile(scope: !13, file: !2, discriminator: 2)
!20 = !DICompositeType(tag: DW_TAG_enumeration_type, name: "e", baseType: !3, elements: !21)
!21 = !{!DIEnumerator(name: "low", value: -9223372036854775808), !DIEnumerator(name: "high", value: 18446744073709551615, isUnsigned: true), !DIEnumerator(name: "wide", value: -170141183460469231731687303715884105728)}
!22 = distinct !DICompositeType(tag: DW_TAG_class_type, name: "c", scope: !31, file: !2, line: 7, size: 64, align: 8, offset: 1, flags: DIFlagVirtualInheritance, elements: !{!23}, runtimeLang: DW_LANG_ObjC, vtableHolder: !22, identifier: "_c")
!23 = !DIDerivedType(tag: DW_TAG_member, name: "m", scope: !22, baseType: !24, size: 3, offset: 8, flags: DIFlagBitField, extraData: i64 8, annotations: !{})
!24 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: null, dwarfAddressSpace: 0)
!26 = !DITemplateTypeParameter(name: "T", type: !3, defaulted: true)
!27 = !DITemplateValueParameter(name: "N", type: !3, value: i32* @g)
!29 = distinct !DIGlobalVariable(name: "g", linkageName: "_g", scope: !0, file: !2, line: 8, type: !3, isLocal: true, align: 32)
!30 = !DIGlobalVariableExpression(var: !29, expr: !DIExpression())
!31 = !DINamespace(name: "n", scope: null, exportSymbols: true)
!32 = !DIImportedEntity(tag: DW_TAG_imported_module, name: "i", scope: !0, entity: !33, file: !2, line: 9)
!33 = !DIModule(scope: null, name: "m", configMacros: "-D", includePath: "i", apinotes: "a", file: !2, line: 10, isDecl: true)
!34 = !DIMacroFile(line: 11, file: !2, nodes: !{!DIMacro(type: DW_MACINFO_define, line: 12, name: "M", value: "1")})
!40 = !DICompositeType(tag: DW_TAG_array_type, baseType: !3, elements: !{!41, !42, !43}, dataLocation: !DIExpression(DW_OP_push_object_address), rank: 0)
!41 = !DISubrange(count: -1, lowerBound: 0)
!42 = !DISubrange(lowerBound: -3, upperBound: !DIExpression(DW_OP_constu, 4), stride: 2)
!43 = !DIGenericSubrange(count: 4, lowerBound: -1, stride: !DIExpression(DW_OP_lit0))
!44 = !DIStringType(name: "s", stringLengthExpression: !DIExpression(DW_OP_deref), size: 8, encoding: DW_ATE_UTF)
!45 = !DICommonBlock(scope: null, name: "b", line: 13)
!46 = !GenericDINode(tag: DW_TAG_entry_point, header: "h", operands: {!3, null, !"s"})
!47 = !DIObjCProperty(name: "p", line: 14, setter: "set", getter: "get", attributes: 7, type: !3)
