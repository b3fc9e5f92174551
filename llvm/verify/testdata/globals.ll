$c = comdat any
@common = common global i32 1 ; ERROR must have a zero initializer
@declared = external global i32, comdat($c) ; ERROR may not be in a Comdat
@appended = appending global i32 0 ; ERROR Only global arrays
@imported = dllimport global i32 0 ; ERROR dllimport, but not external
@scalable = global <vscale x 1 x i8> zeroinitializer ; ERROR scalable
@llvm.used = appending global [1 x i8*] [i8* null] ; ERROR invalid llvm.used member
@llvm.global_ctors = appending global [0 x { i32, void ()* }] zeroinitializer ; ERROR third field
@entry = global i8* blockaddress(@defined, %top) ; ERROR entry block
@taken = global void ()* @llvm.donothing ; ERROR address of an intrinsic
@self = alias i8, i8* @self ; ERROR cycle
@dangling = alias i32, i32* @declared ; ERROR must point to a definition
@weak = weak alias i32, i32* @common
@second = alias i32, i32* @weak ; ERROR interposable
@resolved = ifunc void (), i32* @common ; ERROR Function resolver

%opaque = type opaque
declare void @llvm.donothing()
declare void @a(i32 nonnull) ; ERROR 'nonnull' applied to incompatible type
declare void @b(i8 signext zeroext) ; ERROR 'zeroext and signext'
declare void @c(i8* nest, i8* nest) ; ERROR multiple 'nest'
declare i32 @d(i8* sret(i8)) ; ERROR Invalid struct return
declare void @e(%opaque* byval(%opaque)) ; ERROR unsized
declare i32 @f(i8 returned) ; ERROR 'returned'
declare void @g(i32 immarg) ; ERROR only applies to intrinsics
declare void @h() optnone ; ERROR requires 'noinline'
declare void @i(i8*) allocsize(0) ; ERROR integer parameter
declare void @j() "frame-pointer"="some" ; ERROR invalid value
declare void @k(token) ; ERROR takes token
declare fastcc void @l(...) ; ERROR varargs
declare amdgpu_kernel i32 @m() ; ERROR void return
declare !prof !0 void @n() ; ERROR declaration may not have a !prof
define void @defined() {
top:
  ret void
}

!llvm.module.flags = !{!1, !2, !3, !4}
!llvm.ident = !{!5}
!kept = !{!6, !7, !8, !9}
!0 = !{!"function_entry_count", i64 1}
!1 = !{i32 1, !"a", i32 1}
!2 = !{i32 1, !"a", i32 2} ; ERROR must be unique
!3 = !{i32 9, !"b", i32 1} ; ERROR invalid behavior
!4 = !{i32 3, !"c", !{!"a", i32 3}} ; ERROR required value
!5 = !{i32 1} ; ERROR should be a string
!6 = !DIBasicType(tag: DW_TAG_member) ; ERROR invalid tag
!7 = !DIDerivedType(tag: DW_TAG_typedef, baseType: !5) ; ERROR invalid baseType
!8 = !DIExpression(DW_OP_LLVM_fragment, 0, 8, DW_OP_deref) ; ERROR invalid expression
!9 = !DISubrange(count: 1, upperBound: 1) ; ERROR count or upperBound
