// Package verify checks an LLVM module as LLVM's verifier does, and mostly in its words.
//
// It accepts a module that any release from 14 to 22 accepts. Like LLVM, which drops broken debug
// information and carries on, it reports mistakes in that information as warnings.
package verify

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/internal/spell"
	"github.com/gokiln/kiln/llvm/text"
)

// Options choose among the checks. The zero value is the default.
type Options struct {
	// MemProf is 15 or 22 for exactly that release's rules for MemProf metadata, or 0 to accept both.
	MemProf int
	// Lint adds warnings about MemProf metadata that LLVM accepts but cannot use as intended.
	Lint bool
}

// A Problem is one failed check.
type Problem struct {
	Place   string // "file:line:col" for text; otherwise the file, if any, and the global
	Message string
	Culprit string // the instruction, node or value at fault, as LLVM's text; may be empty
	Warning bool
}

// Error returns the place and the message, and the culprit on a line below.
func (p Problem) Error() string {
	s := p.Message
	if p.Warning {
		s = "warning: " + s
	}
	if p.Place != "" {
		s = p.Place + ": " + s
	}
	if p.Culprit != "" {
		s += "\n  " + p.Culprit
	}
	return s
}

// Module returns every problem in m. Those of a function come in the order of its instructions.
func Module(m *llvm.Module, opts Options) []Problem {
	v := &verifier{m: m, opts: opts, constants: map[llvm.Value]bool{}, types: map[*llvm.Type]bool{}}
	v.metadataState.init(m)
	v.attrSets, v.aliasSteps = map[attrUse]bool{}, map[aliasStep]bool{}
	v.module()
	return v.problems
}

// Check returns nil if m is valid under the default options, and otherwise joins its problems,
// less the warnings.
func Check(m *llvm.Module) error {
	var failures []error
	for _, p := range Module(m, Options{}) {
		if !p.Warning {
			failures = append(failures, p)
		}
	}
	return errors.Join(failures...)
}

type verifier struct {
	m        *llvm.Module
	opts     Options
	layout   *llvm.Layout
	problems []Problem
	printer  *text.Printer
	culprits map[llvm.Value]string

	global llvm.GlobalValue // being checked
	in     *llvm.Instr      // being checked, or nil

	globals    map[llvm.GlobalValue]intrinsic
	constants  map[llvm.Value]bool // already checked
	types      map[*llvm.Type]bool
	attrSets   map[attrUse]bool
	aliasSteps map[aliasStep]bool // true while being followed
	escapes    escapes
	orderSize  int // the most that body.order has held
	body
	metadataState
}

// check reports a problem with the current instruction or global unless ok, which it returns.
func (v *verifier) check(ok bool, message string) bool {
	if !ok {
		v.report(nil, message, false)
	}
	return ok
}

// failf is check(false, ...) with a message that has to be made up.
func (v *verifier) failf(format string, args ...any) { v.check(false, fmt.Sprintf(format, args...)) }

// blame is check with a culprit of its own.
func (v *verifier) blame(ok bool, culprit llvm.Value, message string) bool {
	if !ok {
		v.report(culprit, message, false)
	}
	return ok
}

// report places a problem at the culprit if that is a node, and otherwise at what is being checked.
func (v *verifier) report(culprit llvm.Value, message string, warning bool) {
	var pos llvm.Pos
	switch {
	case v.in != nil:
		pos = v.in.Pos
		if culprit == nil {
			culprit = v.in
		}
	case v.global != nil:
		pos = v.global.Base().Pos
		if culprit == nil {
			culprit = v.global
		}
	}
	if n, ok := culprit.(*llvm.Node); ok && n != nil && n.Pos != 0 {
		pos = n.Pos
	}
	v.problems = append(v.problems, Problem{Place: v.place(pos), Message: message, Culprit: v.describe(culprit), Warning: warning})
}

func (v *verifier) place(pos llvm.Pos) string {
	place := v.m.Source.Place(pos)
	if line, _, _ := v.m.Source.Locate(pos); line > 0 || v.global == nil {
		return place
	}
	return strings.TrimPrefix(place+": in @"+spell.Safe(v.global.Base().Name), ": ")
}

func (v *verifier) describe(culprit llvm.Value) string {
	const longest = 400
	if culprit == nil {
		return ""
	}
	if v.printer == nil {
		v.printer, v.culprits = text.NewPrinter(v.m), map[llvm.Value]string{}
	}
	if s, ok := v.culprits[culprit]; ok {
		return s
	}
	s := v.printer.Describe(culprit)
	if len(s) > longest {
		s = s[:longest] + "..."
	}
	v.culprits[culprit] = s
	return s
}

func (v *verifier) module() {
	var err error
	v.layout, err = llvm.ParseLayout(v.m.DataLayout)
	if err != nil {
		v.failf("%v", err)
		v.layout, _ = llvm.ParseLayout("")
	}
	if s := v.m.Source; s != nil && s.PointeeError != "" {
		message := s.PointeeError + "; only LLVM 17 and later, which ignore pointee types, accept this"
		v.problems = append(v.problems, Problem{Place: s.Place(s.PointeePos), Message: message, Warning: true})
	}
	globals := v.m.Globals()
	v.declare(globals)
	for _, f := range v.m.Functions {
		v.global = f
		v.function(f)
	}
	for _, g := range globals {
		v.global = g
		v.globalValue(g)
	}
	v.global = nil
	v.checkEscapes()
	v.namedMetadata()
	v.debugInfo()
}

// asInt returns an integer constant's value without its sign.
func asInt(v llvm.Value) (uint64, bool) {
	c, ok := v.(*llvm.IntConst)
	if !ok {
		return 0, false
	}
	return c.Uint64(), true
}

func is[T llvm.Value](v llvm.Value) bool {
	_, ok := v.(T)
	return ok
}

// as returns v as a T, or the zero T.
func as[T llvm.Value](v llvm.Value) T {
	t, _ := v.(T)
	return t
}

func all[T any](list []T, ok func(T) bool) bool {
	for _, item := range list {
		if !ok(item) {
			return false
		}
	}
	return true
}

func isOp(v llvm.Value, op llvm.Opcode) bool {
	in := as[*llvm.Instr](v)
	return in != nil && in.Op == op
}

func isPowerOfTwo(n uint64) bool { return n != 0 && n&(n-1) == 0 }
