#include "go_asm.h"
#include "textflag.h"

GLOBL ·trampoline(SB), NOPTR|RODATA, $8
DATA ·trampoline(SB)/8, $callFrame<>(SB)

#define ARG(n) (Frame_Args+8*n)(R11)
#define ON_STACK(n) MOVQ ARG(n), AX; MOVQ AX, (8*(n-6))(SP)

// callFrame is a C function of a *Frame. With the return address and the saved frame
// pointer, its 48 bytes leave the stack aligned to 16, as System V asks.
TEXT callFrame<>(SB), NOSPLIT, $48
	MOVQ DI, R11
	MOVQ ARG(0), DI
	MOVQ ARG(1), SI
	MOVQ ARG(2), DX
	MOVQ ARG(3), CX
	MOVQ ARG(4), R8
	MOVQ ARG(5), R9
	ON_STACK(6)
	ON_STACK(7)
	ON_STACK(8)
	ON_STACK(9)
	ON_STACK(10)
	ON_STACK(11)
	XORL AX, AX // no vector registers hold arguments
	MOVQ Frame_Function(R11), R11
	CALL R11
	RET
