; 14 15 22
source_filename = "summary.c"

@table = constant [1 x void (i8*)*] [void (i8*)* @leaf]
@seen = internal global i32 0
@kept = global i32* @seen
@other = alias void (i8*), void (i8*)* @leaf

declare void @"odd name"()

define void @leaf(i8* %p) {
  ret void
}

define hidden void @root(i8* %p) !prof !0 {
  ret void
}

!0 = !{!"function_entry_count", i64 5}

^0 = module: (path: "summary.o", hash: (0, 0, 0, 0, 0))
^1 = gv: (name: "other", summaries: (alias: (module: ^0, flags: (linkage: external, live: 1), aliasee: ^2)))
^2 = gv: (name: "leaf", summaries: (function: (module: ^0, flags: (linkage: external), insts: 1, params: ((param: 0, offset: [0, -1])))))
^3 = gv: (name: "root", summaries: (function: (module: ^0, flags: (linkage: external, visibility: hidden, dsoLocal: 1), insts: 7, funcFlags: (noRecurse: 1, mayThrow: 1), calls: ((callee: ^2, hotness: hot), (callee: ^7)), typeIdInfo: (typeTests: (11, 12), typeCheckedLoadVCalls: (vFuncId: (guid: 13, offset: 8)), typeTestAssumeConstVCalls: ((vFuncId: (guid: 14, offset: 0), args: (5, 6)))), params: ((param: 0, offset: [-4, 3], calls: ((callee: ^2, param: 0, offset: [1, 1])))), refs: (writeonly ^5, readonly ^4, ^6))))
^4 = gv: (name: "table", summaries: (variable: (module: ^0, flags: (linkage: external), varFlags: (readonly: 1, writeonly: 0, constant: 1, vcall_visibility: 1), vTableFuncs: ((virtFunc: ^2, offset: 0)), refs: (^2))))
^5 = gv: (name: "seen", summaries: (variable: (module: ^0, flags: (linkage: internal, dsoLocal: 1), varFlags: (readonly: 0, writeonly: 1))))
^6 = gv: (name: "kept", summaries: (variable: (module: ^0, flags: (linkage: external), varFlags: (readonly: 0), refs: (^5))))
^7 = gv: (name: "odd name")
^8 = typeidCompatibleVTable: (name: "Shape", summary: ((offset: 0, ^4)))
^9 = flags: 8
^10 = blockcount: 2
