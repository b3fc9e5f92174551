; Valid in LLVM 22: what releases after the last with typed pointers have added.
@g = global ptr getelementptr inbounds nuw inrange(-8, 16) (i8, ptr @g, i64 8), code_model "large", no_sanitize_address
@signed = global [2 x ptr] [ptr ptrauth (ptr @g, i32 1, i64 2, ptr @g), ptr ptrauth (ptr @g, i32 0)]
@splat = global <4 x i32> splat (i32 5)
@address = global i64 ptrtoaddr (ptr @g to i64)

/* A comment of the other kind. */
declare range(i32 -1, 5) i32 @attrs(ptr captures(address_is_null, ret: address, provenance) initializes((0, 4), (8, 12)), float nofpclass(nan ninf), i128 range(i128 3, 36893488147419103232), ptr captures(none) dead_on_return) memory(read, argmem: readwrite, errnomem: none) uwtable(sync) allockind("alloc,zeroed")
declare riscv_vls_cc(256) void @vector(target("spirv.Image", float, 1, 0))

define void @f(i64 %0, ptr %p, <vscale x 2 x i32> %v) !dbg !2 {
  %5 = trunc nuw nsw i64 %0 to i32
    #dbg_value(i32 %5, !3, !DIExpression(), !4)
    #dbg_value(!DIArgList(i32 %5, i32 %b), !3, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_extract_bits_zext, 0, 8), !4)
  %a = zext nneg i32 %5 to i64
  %b = or disjoint i32 %5, 1, !dbg !4
  %c = icmp samesign ult i32 %b, 4
  %d = getelementptr nusw i8, ptr %p, i64 %a
  %e = atomicrmw usub_sat ptr %d, i32 1 monotonic, align 4
  %f = fpext nnan float 1.0 to double
  %g = add <vscale x 2 x i32> %v, splat (i32 1)
  %room = alloca i32, align 4, addrspace("A"), !DIAssignID !5
    #dbg_assign(i32 poison, !3, !DIExpression(), !5, ptr %room, !DIExpression(), !4)
    #dbg_declare(ptr %room, !3, !DIExpression(), !4)
    #dbg_label(!6, !4)
  %h = call i32 @llvm.umax.i32(i32 %b, i32 %e)
  callbr void asm "", "!i"() to label %next [label %other]
next:
  ret void
other:
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!7}
!types = !{!10, !11, !12, !13, !14, !15}
!0 = distinct !DICompileUnit(sourceLanguageName: DW_LNAME_C, sourceLanguageVersion: 199901, file: !1, nameTableKind: Apple)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = distinct !DISubprogram(name: "f", file: !1, unit: !0, spFlags: DISPFlagDefinition, targetFuncName: "t", keyInstructions: true)
!3 = !DILocalVariable(name: "x", scope: !2, type: !10)
!4 = !DILocation(line: 1, scope: !2, atomGroup: 3, atomRank: 2)
!5 = distinct !DIAssignID()
!6 = !DILabel(scope: !2, name: "l", file: !1, line: 2, column: 3, isArtificial: true, coroSuspendIdx: 0)
!7 = !{i32 2, !"Debug Info Version", i32 3}
!10 = !DIBasicType(name: "int", size: 32, dataSize: 17, num_extra_inhabitants: 5)
!11 = !DIFixedPointType(name: "r", size: 32, encoding: DW_ATE_signed_fixed, kind: Rational, numerator: -107, denominator: 108)
!12 = !DIFixedPointType(name: "b", size: 32, encoding: DW_ATE_signed_fixed, kind: Binary, factor: -5)
!13 = !DISubrangeType(name: "s", size: 8, baseType: !10, lowerBound: 1, upperBound: 9, bias: 4)
!14 = !DIDerivedType(tag: DW_TAG_LLVM_ptrauth_type, baseType: !10, size: !DIExpression(DW_OP_constu, 8), ptrAuthKey: 2, ptrAuthIsAddressDiscriminated: true, ptrAuthExtraDiscriminator: 1234, ptrAuthIsaPointer: true, ptrAuthAuthenticatesNullValues: false)
!15 = !DICompositeType(tag: DW_TAG_array_type, baseType: !10, specification: !10, enumKind: DW_APPLE_ENUM_KIND_Closed, bitStride: i32 7)
