package translate

import (
	"fmt"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// A Refusal says why a kernel cannot be compiled.
type Refusal struct {
	Pos     token.Pos
	Message string
	Advice  string // what to write instead
	Chain   []Call // innermost first

	text ssa.Instruction // whose formatted text is read, if making that would lift the refusal
}

// A Call is one step on the way from a kernel to a refusal.
type Call struct {
	Callee, Caller string
	Pos            token.Pos
}

// HostAdvice is all that can be done about code that the user cannot change.
const HostAdvice = "do this on the host, and pass the result to the kernel"

func (f *frame) foreign() bool { return f.library || f.dependency }

// userFrame returns the innermost frame of the user's own code.
func (t *translator) userFrame() *frame {
	f := t.frame
	for f.foreign() && f.caller != nil {
		f = f.caller
	}
	return f
}

// libraryCall returns the frame of the library's or dependency's function that the user's code called, if this is inside one.
func (t *translator) libraryCall() *frame {
	user := t.userFrame()
	for f := t.frame; f != user; f = f.caller {
		if f.caller == user {
			return f
		}
	}
	return nil
}

// refuse reports at the user's line. Inside a library it gives up the whole call, since the user
// can only mend the call and one message about it is enough.
func (t *translator) refuse(message, advice string) {
	if t.abandoned == nil {
		t.record(t.refusal(message, advice))
		t.abandoned = t.libraryCall()
	}
}

// refusal words a refusal of the current instruction for the user's line.
func (t *translator) refusal(message, advice string) Refusal {
	if called := t.libraryCall(); called != nil && !t.isSupport(called.fn) {
		message = fmt.Sprintf("%s cannot run on a device: at %s, %s", functionName(called.fn), t.placeName(t.frame.pos), message)
		advice = HostAdvice
	}
	return t.refusalAt(t.userFrame().pos, message, advice)
}

// refuseOnce is refuse for a mistake that is met at many places.
func (t *translator) refuseOnce(message, advice string) {
	if !slices.ContainsFunc(t.refusals, func(r Refusal) bool { return r.Message == message }) {
		t.refuse(message, advice)
	}
}

func (t *translator) refuseAt(pos token.Pos, message, advice string) {
	if file := t.program.FileAt(pos); file == nil || file.Package.Library() || file.Package.Dependency() || t.frame.foreign() && pos == t.userFrame().pos {
		t.refuse(message, advice)
	} else if t.abandoned == nil {
		t.record(t.refusalAt(pos, message, advice))
	}
}

// record keeps the first refusal at each place.
func (t *translator) record(r Refusal) {
	if !slices.ContainsFunc(t.refusals, func(earlier Refusal) bool { return earlier.Pos == r.Pos }) {
		t.refusals = append(t.refusals, r)
	}
}

func (t *translator) refusalAt(pos token.Pos, message, advice string) Refusal {
	r := Refusal{Pos: pos, Message: message, Advice: advice}
	callee := t.userFrame()
	for f := callee.caller; f != nil; f = f.caller {
		if !f.foreign() {
			r.Chain = append(r.Chain, Call{functionName(callee.fn), functionName(f.fn), f.pos})
			callee = f
		}
	}
	return r
}

// alreadyRefused reports whether v, if any, came from something that was refused.
func (t *translator) alreadyRefused(v ssa.Value) bool {
	return v != nil && t.word(v).mayName(t.refused)
}

func (t *translator) refuseChannel(c ssa.Value) {
	if !t.alreadyRefused(c) {
		t.refuse("a kernel cannot use a channel", "write results to a slice, at an index from gpu.AtomicAdd")
	}
}

func (t *translator) refuseAddress() {
	t.refuse("a kernel can convert a number to a pointer only if it has just come from one", "keep the pointer, or an index into a slice")
}

func (t *translator) refuseBodiless(fn *ssa.Function) {
	name := functionName(fn)
	switch obj := fn.Object(); {
	case obj != nil && t.program.FileAt(obj.Pos()) != nil && t.program.FileAt(obj.Pos()).Package.Dependency():
		t.refuse(name+" has no Go body to compile", HostAdvice)
	case obj == nil || obj.Pkg() == nil || t.program.HasBodies(obj.Pkg()) && !t.program.FileAt(obj.Pos()).Package.Standard:
		t.refuse(name+" has no Go body to compile", "write it in plain Go")
	case obj.Pkg().Path() == "regexp" && strings.Contains(name, "Compile"):
		t.refuse(name+" cannot run on a device", "keep its result in a package variable, which the host fills")
	case obj.Pkg().Path() == "path/filepath":
		t.refuse(name+" cannot run on a device, since its results differ between systems", "use package path")
	case obj.Pkg().Path() == "fmt" && strings.Contains(strings.ToLower(name), "scan"):
		t.refuse(name+" cannot run on a device", "use packages strings and strconv")
	case obj.Pkg().Path() == "sync" && strings.HasPrefix(name, "sync.Map."):
		t.refuse(name+" cannot run on a device", "use a plain map, or package algo's hash table for one that threads share")
	case obj.Pkg().Path() == "fmt" || obj.Pkg().Path() == "log":
		t.refuse(name+" cannot run on a device", "use println")
	case obj.Pkg().Path() == "sync":
		t.refuse(name+" cannot run on a device", "use sync/atomic, or a barrier in a group kernel")
	default:
		t.refuse(name+" cannot run on a device", "call it on the host, and pass the result to the kernel")
	}
}

func (t *translator) placeName(pos token.Pos) string {
	at := t.program.Fset.Position(pos)
	if !at.IsValid() {
		return "in generated code"
	}
	return fmt.Sprintf("%s:%d", filepath.Base(at.Filename), at.Line)
}

func typeName(typ types.Type) string {
	return types.TypeString(types.Unalias(typ), (*types.Package).Name)
}

// functionName returns a name such as "math.Sin", "geo.Ray.At" or "a function in main.Shade".
func functionName(fn *ssa.Function) string {
	if fn.Parent() != nil {
		outer := functionName(fn.Parent())
		if fn.Synthetic != "" || strings.HasPrefix(outer, "a function") {
			return outer
		}
		return "a function in " + outer
	}
	obj, ok := fn.Object().(*types.Func)
	if !ok || obj.Pkg() == nil {
		return fn.Name()
	}
	if recv := obj.Signature().Recv(); recv != nil {
		receiver, _, _ := strings.Cut(strings.TrimPrefix(typeName(recv.Type()), "*"), "[")
		return receiver + "." + obj.Name()
	}
	return obj.Pkg().Name() + "." + obj.Name()
}
