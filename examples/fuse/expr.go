package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"math"
	"strconv"

	"github.com/gokiln/kiln/ir"
)

// An expr is an operator with its operands, a variable, or else a number.
type expr struct {
	operator *operator
	operands []*expr
	variable string
	number   float32
}

// An operator has its form in the IR, and in plain Go to check the device against.
type operator struct {
	op    ir.Op
	arity int
	apply func(x, y float64) float64
}

func unary(op ir.Op, f func(float64) float64) *operator {
	return &operator{op, 1, func(x, _ float64) float64 { return f(x) }}
}

var negate = unary(ir.OpNeg, func(x float64) float64 { return -x })

var operators = map[string]*operator{
	"+":    {ir.OpAdd, 2, func(x, y float64) float64 { return x + y }},
	"-":    {ir.OpSub, 2, func(x, y float64) float64 { return x - y }},
	"*":    {ir.OpMul, 2, func(x, y float64) float64 { return x * y }},
	"/":    {ir.OpDiv, 2, func(x, y float64) float64 { return x / y }},
	"min":  {ir.OpMin, 2, func(x, y float64) float64 { return min(x, y) }},
	"max":  {ir.OpMax, 2, func(x, y float64) float64 { return max(x, y) }},
	"pow":  {ir.OpPow, 2, math.Pow},
	"abs":  unary(ir.OpAbs, math.Abs),
	"sqrt": unary(ir.OpSqrt, math.Sqrt),
	"exp":  unary(ir.OpExp, math.Exp),
	"log":  unary(ir.OpLog, math.Log),
	"sin":  unary(ir.OpSin, math.Sin),
	"cos":  unary(ir.OpCos, math.Cos),
	"tanh": unary(ir.OpTanh, math.Tanh),
}

// parse reads an expression in Go's syntax.
func parse(text string) (*expr, error) {
	node, err := parser.ParseExpr(text)
	if err != nil {
		return nil, err
	}
	return translate(node)
}

func translate(node ast.Expr) (*expr, error) {
	switch node := ast.Unparen(node).(type) {
	case *ast.Ident:
		return &expr{variable: node.Name}, nil
	case *ast.BasicLit:
		if x, err := strconv.ParseFloat(node.Value, 32); err == nil {
			return &expr{number: float32(x)}, nil
		}
	case *ast.UnaryExpr:
		if node.Op == token.SUB {
			return call(node, negate, node.X)
		}
	case *ast.BinaryExpr:
		return call(node, operators[node.Op.String()], node.X, node.Y)
	case *ast.CallExpr:
		name := types.ExprString(node.Fun)
		if name == "relu" && len(node.Args) == 1 {
			return call(node, operators["max"], node.Args[0], &ast.BasicLit{Value: "0"})
		}
		return call(node, operators[name], node.Args...)
	}
	return nil, fmt.Errorf("%s is not a variable, a float32 or an operator", types.ExprString(node))
}

func call(node ast.Expr, o *operator, args ...ast.Expr) (*expr, error) {
	if o == nil || o.arity != len(args) {
		return nil, fmt.Errorf("%s: no such operator takes these operands", types.ExprString(node))
	}
	e := &expr{operator: o}
	for _, arg := range args {
		operand, err := translate(arg)
		if err != nil {
			return nil, err
		}
		e.operands = append(e.operands, operand)
	}
	return e, nil
}

// at computes element i in plain Go.
func (e *expr) at(i int, variables map[string][]float32) float32 {
	switch {
	case e.variable != "":
		return variables[e.variable][i]
	case e.operator == nil:
		return e.number
	}
	var x [2]float64
	for n, operand := range e.operands {
		x[n] = float64(operand.at(i, variables))
	}
	return float32(e.operator.apply(x[0], x[1]))
}
