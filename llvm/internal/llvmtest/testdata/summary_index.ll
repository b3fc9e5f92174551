; 14 15 22
^0 = module: (path: "a.o", hash: (1, 2, 3, 4, 5))
^1 = module: (path: "b.o", hash: (0, 0, 0, 0, 0))
^2 = gv: (guid: 18446744073709551000, summaries: (function: (module: ^0, flags: (linkage: weak_odr, canAutoHide: 1), insts: 3, calls: ((callee: ^5, hotness: cold)), typeIdInfo: (typeTests: (^6), typeTestAssumeVCalls: (vFuncId: (^6, offset: 8))), refs: (readonly ^3))))
^3 = gv: (guid: 20, summaries: (variable: (module: ^1, flags: (linkage: common), varFlags: (readonly: 1), refs: (^2))))
^4 = gv: (guid: 10, summaries: (alias: (module: ^1, flags: (linkage: weak), aliasee: ^3)))
^5 = gv: (guid: 30, summaries: (function: (module: ^1, flags: (linkage: external, notEligibleToImport: 1), insts: 9)))
^6 = typeid: (name: "Shape", summary: (typeTestRes: (kind: inline, sizeM1BitWidth: 5, alignLog2: 3, inlineBits: 9), wpdResolutions: ((offset: 0, wpdRes: (kind: singleImpl, singleImplName: "area")), (offset: 8, wpdRes: (kind: indir, resByArg: (args: (1, 2), byArg: (kind: uniformRetVal, info: 4), args: (3), byArg: (kind: virtualConstProp, byte: 1, bit: 2)))))))
^7 = flags: 1
^8 = blockcount: 12
