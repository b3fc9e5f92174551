// Package recording finds work that is given to the wrong queue inside a call of kiln.Record.
package recording

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/gokiln/kiln/internal/frontend/source"
	"golang.org/x/tools/go/types/typeutil"
)

// A Mistake is work that would run at once, and be missing from the graph.
type Mistake struct {
	Pos     token.Pos
	Message string
}

// Check looks at the functions that a package's files give to Record. Their types may have errors.
func Check(files []*ast.File, info *types.Info) (mistakes []Mistake) {
	for _, file := range files {
		for node := range ast.Preorder(file) {
			call, ok := node.(*ast.CallExpr)
			if !ok || len(call.Args) != 2 || calleeName(info, call) != "Record" {
				continue
			}
			if w := workOf(call, files, info); w != nil {
				ast.Inspect(w.body, w.visit)
				mistakes = append(mistakes, w.mistakes...)
			}
		}
	}
	return mistakes
}

// calleeName returns the name of the function or method of package kiln that is called, or "".
func calleeName(info *types.Info, call *ast.CallExpr) string {
	f := typeutil.StaticCallee(info, call)
	if f == nil || f.Pkg() == nil || f.Pkg().Path() != source.KilnPath {
		return ""
	}
	if receiver := f.Signature().Recv(); receiver != nil {
		return typeName(receiver.Type()) + "." + f.Name()
	}
	return f.Name()
}

// typeName returns the name of the type of package kiln that t is or points to, or "".
func typeName(t types.Type) string {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	named, ok := types.Unalias(t).(*types.Named)
	if !ok || named.Obj().Pkg() == nil || named.Obj().Pkg().Path() != source.KilnPath {
		return ""
	}
	return named.Obj().Name()
}

// A work is the function that one call of Record is given.
type work struct {
	info     *types.Info
	device   string // Record's first argument, as it is written
	node     ast.Node
	body     *ast.BlockStmt
	lent     types.Object // the parameter; nil if it has no name
	mistakes []Mistake
}

// workOf returns nil unless the function is a literal, or is declared in the files.
func workOf(record *ast.CallExpr, files []*ast.File, info *types.Info) *work {
	w := &work{info: info, device: types.ExprString(record.Args[0])}
	var signature *ast.FuncType
	if literal, ok := ast.Unparen(record.Args[1]).(*ast.FuncLit); ok {
		w.node, w.body, signature = literal, literal.Body, literal.Type
	} else if d := declarationOf(record.Args[1], files, info); d != nil {
		w.node, w.body, signature = d, d.Body, d.Type
	}
	if w.body == nil || signature.Params.NumFields() != 1 {
		return nil
	}
	if names := signature.Params.List[0].Names; len(names) > 0 {
		w.lent = info.Defs[names[0]]
	}
	return w
}

func declarationOf(function ast.Expr, files []*ast.File, info *types.Info) *ast.FuncDecl {
	f := typeutil.StaticCallee(info, &ast.CallExpr{Fun: function})
	for _, file := range files {
		for _, decl := range file.Decls {
			if d, ok := decl.(*ast.FuncDecl); ok && f != nil && d.Name.Pos() == f.Pos() {
				return d
			}
		}
	}
	return nil
}

// queuesNothing lists the calls of package kiln that take a Queue and give it no work for a graph.
var queuesNothing = []string{"Read", "Readable", "Writable", "Scratch", "Device.After", "Stream.After"}

func (w *work) visit(node ast.Node) bool {
	if _, ok := node.(*ast.GoStmt); ok {
		return false // other goroutines may use the device
	}
	call, ok := node.(*ast.CallExpr)
	if !ok {
		return true
	}
	switch name := calleeName(w.info, call); {
	case name == "Record":
		return false // which is checked by itself
	case name == "Buffer.Write":
		w.report(call, "a buffer's Write method uses the device's own queue: use kiln.Write with the queue that Record lends")
	case !slices.Contains(queuesNothing, name):
		for i, arg := range call.Args {
			if w.takesQueue(call, i) && w.runs(arg) {
				w.report(arg, fmt.Sprintf("work given to %s runs at once, and is not recorded: use the queue that Record lends", types.ExprString(arg)))
			}
		}
	}
	return true
}

func (w *work) report(at ast.Node, message string) {
	w.mistakes = append(w.mistakes, Mistake{at.Pos(), "inside kiln.Record, " + message})
}

func (w *work) takesQueue(call *ast.CallExpr, i int) bool {
	signature, ok := w.info.TypeOf(call.Fun).(*types.Signature)
	if !ok {
		// A launcher that has not been generated yet has no type.
		name, isName := call.Fun.(*ast.Ident)
		return i == 0 && isName && w.info.Uses[name] == nil
	}
	return i < signature.Params().Len() && typeName(signature.Params().At(i).Type()) == "Queue"
}

// runs reports whether a queue is likely to be a running one of the device that records.
func (w *work) runs(queue ast.Expr) bool {
	switch typeName(w.info.TypeOf(queue)) {
	case "Stream":
		return true
	case "Device":
		text := types.ExprString(queue)
		return text == w.device || !w.usesLent() || text == w.lent.Name()+".Device()"
	case "Queue":
		// One from outside may have been set to the lent queue.
		return !w.usesLent() || types.ExprString(queue)+".Device()" == w.device && !w.declares(queue)
	}
	return false
}

func (w *work) declares(e ast.Expr) bool {
	name, ok := e.(*ast.Ident)
	if !ok || w.info.Uses[name] == nil {
		return false
	}
	pos := w.info.Uses[name].Pos()
	return w.node.Pos() <= pos && pos < w.node.End()
}

func (w *work) usesLent() bool {
	for node := range ast.Preorder(w.body) {
		if name, ok := node.(*ast.Ident); ok && w.lent != nil && w.info.Uses[name] == w.lent {
			return true
		}
	}
	return false
}
