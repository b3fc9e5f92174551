package pass

import (
	"slices"
	"strings"

	"github.com/gokiln/kiln/llvm"
)

const (
	lineTablesOnly = 2   // a compile unit's emissionKind
	languageC99    = 0xc // DW_LANG_C99
	lastLanguage14 = 0x25
)

// beyondLines lists the fields that describe variables and types, or that LLVM 14 lacks.
var beyondLines = map[llvm.NodeKind][]string{
	llvm.DILocation:    {"atomGroup", "atomRank"},
	llvm.DICompileUnit: {"enums", "retainedTypes", "globals", "imports", "macros", "sourceLanguageName", "sourceLanguageVersion", "nameTableKind"},
	llvm.DISubprogram: {"containingType", "templateParams", "declaration", "retainedNodes", "thrownTypes", "annotations",
		"targetFuncName", "keyInstructions"},
}

// keepOnlyLines cuts metadata down to line information, aliasing and loop hints. The rest describes
// values that the passes change, in forms that vary with each release of LLVM.
func (u *unit) keepOnlyLines() {
	m := u.m
	m.NamedMetadata = slices.DeleteFunc(m.NamedMetadata, func(list *llvm.NamedMetadata) bool {
		return !slices.Contains([]string{"llvm.dbg.cu", "llvm.module.flags", "air.version", "air.language_version"}, list.Name)
	})
	for _, v := range m.Variables {
		v.Metadata = nil
	}
	for _, f := range m.Functions {
		f.Metadata = slices.DeleteFunc(f.Metadata, func(a llvm.Attachment) bool { return a.Kind != "dbg" || f.IsDeclaration() })
		u.rewrite(f, withoutVariables)
	}
	noType := (&llvm.Node{Kind: llvm.DISubroutineType}).SetRef("types", llvm.Tuple())
	for _, n := range m.Nodes() {
		for _, field := range beyondLines[n.Kind] {
			n.Unset(field)
		}
		switch n.Kind {
		case llvm.DISubprogram:
			n.SetRef("type", noType).Unset("scope")
			if file := n.Child("file"); file != nil {
				n.SetRef("scope", file)
			}
		case llvm.DICompileUnit:
			if language := n.Int("language"); language == 0 || language > lastLanguage14 {
				n.SetInt("language", languageC99)
			}
			n.SetInt("emissionKind", lineTablesOnly)
		}
	}
}

func withoutVariables(_ *llvm.Builder, in *llvm.Instr) llvm.Value {
	if f := in.Callee(); in.Op.IsDebugRecord() || f != nil && strings.HasPrefix(f.Name, "llvm.dbg.") {
		return nil
	}
	in.Metadata = slices.DeleteFunc(in.Metadata, func(a llvm.Attachment) bool { return a.Kind != "tbaa" && a.Kind != "llvm.loop" })
	if loop := in.Metadata.Get("llvm.loop"); loop != nil {
		// Its places would tie the loop to one copy of the function.
		loop.Ops = slices.DeleteFunc(loop.Ops, func(v llvm.Value) bool {
			n, _ := v.(*llvm.Node)
			return n.Is(llvm.DILocation)
		})
	}
	return in
}

// duplicate adds an internal copy of f to the module, and returns it with the twin of each local.
// It comes after keepOnlyLines.
func (u *unit) duplicate(f *llvm.Function) (*llvm.Function, map[llvm.Value]llvm.Value) {
	twin, locals := f.Clone(f.ValueType)
	twin.Linkage, twin.Visibility = llvm.Internal, llvm.DefaultVisibility
	twin.Attrs.Func = withoutMarks(twin.Attrs.Func)
	u.symbols.Add(twin)
	if subprogram := f.Metadata.Get("dbg"); subprogram != nil {
		moved := relocation{subprogram: subprogram.Clone()}
		twin.Metadata.Set("dbg", moved[subprogram])
		for in := range twin.Instrs() {
			in.Loc = moved.of(in.Loc)
		}
	}
	return twin, locals
}

// A relocation maps the places and scopes of a function to those of its copy.
type relocation map[*llvm.Node]*llvm.Node

func (r relocation) of(n *llvm.Node) *llvm.Node {
	if moved := r[n]; moved != nil {
		return moved
	}
	if !n.Is(llvm.DILocation, llvm.DILexicalBlock, llvm.DILexicalBlockFile) {
		return n
	}
	outward := "scope"
	if n.Child("inlinedAt") != nil {
		outward = "inlinedAt"
	}
	moved := n.Clone()
	r[n] = moved
	return moved.SetRef(outward, r.of(n.Child(outward)))
}
