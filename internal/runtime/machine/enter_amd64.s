#include "textflag.h"

// func enter(code uintptr, state *abi.MachineState)
// The frame makes the assembler save BP, and Go restores R14 and X15 after any assembly function.
// The code pushes two words at most, for which Go's reserve below the stack's limit has room.
TEXT ·enter(SB), NOSPLIT, $16-16
	MOVQ code+0(FP), CX
	MOVQ state+8(FP), AX
	CALL CX
	RET
