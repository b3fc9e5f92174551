package verify

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/llvm"
)

// constraintForm splits a constraint into its role, "*" if indirect, its modifiers and its codes.
var constraintForm = regexp.MustCompile(`(?s)^([~=!]?)(\*?)([&%]*)((?:\{[^}]*\}|[^{])+)$`)

func (v *verifier) inlineAsm(in *llvm.Instr, asm *llvm.InlineAsm) {
	if !v.check(asm.Sig == in.Call.Sig && !asm.Sig.Variadic, "inline asm must have the type of its call, which cannot be variadic") {
		return
	}
	var outputs, results, args, inputs, clobbers, labels int
	for constraint := range strings.SplitSeq(asm.Constraints, ",") {
		if asm.Constraints == "" {
			break
		}
		parts := constraintForm.FindStringSubmatch(constraint)
		if !v.check(parts != nil && validConstraint(parts[1], parts[3], parts[4]) && !tiedBeyond(parts[4], outputs), "failed to parse constraints") {
			return
		}
		if parts[1] == "=" {
			outputs++
		}
		switch role, indirect := parts[1], parts[2] != ""; {
		case role == "~":
			clobbers++
		case role == "=" && !v.check(inputs+clobbers+labels == 0, "output constraint occurs after input, clobber or label constraint"),
			!v.check(clobbers == 0, "input or label constraint occurs after clobber constraint"):
			return
		case role == "!":
			labels++
		case role == "=" && !indirect:
			results++
		default:
			if role == "" {
				inputs++
			}
			v.asmArgument(in, args, indirect)
			args++
		}
	}
	v.check(args == len(in.Args), "number of input constraints does not match number of parameters")
	isStruct := in.Typ.Kind == llvm.StructKind
	v.check(results == 0 && in.Typ == llvm.Void || results == 1 && !isStruct || results > 1 && isStruct && len(in.Typ.Fields) == results,
		"number of output constraints does not match the return type")
	v.asmLabels(in, labels)
}

// tiedBeyond reports whether a constraint is the number of an output that does not exist.
func tiedBeyond(codes string, outputs int) bool {
	n, err := strconv.Atoi(codes)
	return err == nil && n >= outputs
}

func validConstraint(role, modifiers, codes string) bool {
	switch {
	case strings.ContainsAny(codes[:1], "#*&%") || role == "" && strings.ContainsAny(codes[:1], "~=!"):
		return false
	case role == "~":
		return codes[0] == '{' && modifiers == ""
	case role != "" && codes[0] >= '0' && codes[0] <= '9':
		return false // only an input can be tied to an output
	}
	return strings.Count(modifiers, "%") <= 1 && (!strings.Contains(modifiers, "&") || role == "=" && strings.Count(modifiers, "&") == 1)
}

func (v *verifier) asmArgument(in *llvm.Instr, i int, indirect bool) {
	if i >= len(in.Args) {
		return
	}
	typed := in.Call.Attrs.Param(i).Has("elementtype")
	if !indirect {
		v.check(!typed, "Elementtype attribute can only be applied for indirect constraints")
	} else if v.check(in.Args[i].Type().IsPointer(), "Operand for indirect constraint must have pointer type") {
		v.check(typed, "Operand for indirect constraint must have elementtype attribute")
	}
}

// asmLabels allows both forms of asm goto: up to LLVM 14 the labels are blockaddress arguments.
func (v *verifier) asmLabels(in *llvm.Instr, labels int) {
	if in.Op != llvm.OpCallBr {
		v.check(labels == 0, "Label constraints can only be used with callbr")
		return
	}
	addressed := map[llvm.Value]bool{}
	for _, arg := range in.Args {
		if e := as[*llvm.Expr](arg); e != nil && e.Op == llvm.OpBlockAddress && len(e.Args) == 2 {
			addressed[e.Args[1]] = true
		}
	}
	targets := in.Call.Dests[1:]
	v.check(labels == len(targets) || labels == 0 && all(targets, func(b *llvm.Block) bool { return addressed[b] }),
		"Number of label constraints does not match number of callbr dests")
}
