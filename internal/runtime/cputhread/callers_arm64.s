#include "textflag.h"

// func callers(chain []uintptr) int
TEXT ·callers(SB), NOSPLIT|NOFRAME, $0-32
	MOVD chain_base+0(FP), R0
	MOVD chain_len+8(FP), R1
	MOVD R29, R2
	MOVD ZR, R3
next:
	CMP  R1, R3
	BEQ  done
	CBZ  R2, done
	MOVD 8(R2), R4
	MOVD R4, (R0)(R3<<3)
	MOVD (R2), R2
	ADD  $1, R3
	B    next
done:
	MOVD R3, ret+24(FP)
	RET
