#include "textflag.h"

// func enter(code uintptr, state *abi.MachineState)
// The code leaves R18, R28, R29 and the stack alone.
TEXT ·enter(SB), NOSPLIT, $16-16
	MOVD code+0(FP), R1
	MOVD state+8(FP), R16
	CALL (R1)
	RET
