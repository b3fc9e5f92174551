#include "textflag.h"

// func callers(chain []uintptr) int
TEXT ·callers(SB), NOSPLIT|NOFRAME, $0-32
	MOVQ chain_base+0(FP), DI
	MOVQ chain_len+8(FP), CX
	MOVQ BP, SI
	XORL AX, AX
next:
	CMPQ AX, CX
	JEQ  done
	TESTQ SI, SI
	JEQ  done
	MOVQ 8(SI), DX
	MOVQ DX, (DI)(AX*8)
	MOVQ (SI), SI
	INCQ AX
	JMP  next
done:
	MOVQ AX, ret+24(FP)
	RET
