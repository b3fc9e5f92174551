package translate

import (
	"encoding/binary"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"github.com/gokiln/kiln/ir"
	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/ssa/ssautil"
)

// go/ssa makes a switch a chain of comparisons. A long chain of constants becomes a binary search
// here: after the first comparison, added nodes of the graph halve the range until a few are left.
// Those that fail go on to the chain's last comparison, whose edge to the default has its phis.
// A string is first looked up in a sorted table, and the search is over its index.
// A chain of thresholds in order, such as x < 1, x < 5, x < 9, is searched with its own comparisons.

const (
	maxChain  = 16 // comparisons that are left as they are
	leafChain = 4  // comparisons at the end of a search
)

// A search is one such switch.
type search struct {
	subject ssa.Value
	texts   []string // sorted, if the subject is a string
}

// A caseTest compares a subject with a key, which is an integer or an index in the texts.
type caseTest struct {
	*search
	key       constant.Value
	block     int
	threshold *ssa.BinOp // in place of a search and a key
}

// A pivot is an added node, which tests whether the subject is below a key, or meets a threshold.
type pivot caseTest

func (b *body) addSearches(fn *ssa.Function) {
	if len(fn.Blocks) <= maxChain {
		return
	}
	b.pivots, b.cases = map[int]pivot{}, map[*ssa.BinOp]caseTest{}
	for _, chain := range ssautil.Switches(fn) {
		cases := searchable(chain.ConstCases)
		if len(cases) > maxChain && hasInfo(chain.X.Type(), types.IsInteger|types.IsString) {
			b.addSearch(&search{subject: chain.X}, cases)
		}
	}
	seen := map[int]bool{}
	for _, block := range fn.DomPreorder() {
		if seen[block.Index] {
			continue
		}
		tests := thresholds(block)
		for _, test := range tests {
			seen[test.block] = true
		}
		if len(tests) > maxChain {
			b.link(tests)
		}
	}
}

// thresholds returns the chain that starts in a block, in which each comparison implies the next.
func thresholds(block *ssa.BasicBlock) (tests []caseTest) {
	order := map[token.Token]token.Token{token.LSS: token.LEQ, token.LEQ: token.LEQ, token.GTR: token.GEQ, token.GEQ: token.GEQ}
	for ; ; block = block.Succs[1] {
		branch, ok := last(block).(*ssa.If)
		if !ok {
			return tests
		}
		op, ok := branch.Cond.(*ssa.BinOp)
		if !ok || op.Block() != block || order[op.Op] == token.ILLEGAL || len(*op.Referrers()) > 1 {
			return tests
		}
		limit, ok := op.Y.(*ssa.Const)
		if !ok || !hasInfo(limit.Type(), types.IsNumeric) {
			return tests
		}
		if len(tests) > 0 {
			before := tests[len(tests)-1]
			if len(block.Instrs) > 2 || len(block.Preds) > 1 || op.X != before.threshold.X || op.Op != before.threshold.Op ||
				!constant.Compare(before.key, order[op.Op], limit.Value) {
				return tests
			}
		}
		tests = append(tests, caseTest{key: limit.Value, block: block.Index, threshold: op})
	}
}

// link puts a search over the sorted tests in the middle between the first and the last.
func (b *body) link(tests []caseTest) {
	root := b.bisect(tests[1:len(tests)-1], tests[len(tests)-1].block)
	b.graph[tests[0].block][1] = root
}

func comparison(c ssautil.ConstCase) *ssa.BinOp { return last(c.Block).(*ssa.If).Cond.(*ssa.BinOp) }

// searchable returns the cases up to the first whose place in the order matters.
func searchable(cases []ssautil.ConstCase) []ssautil.ConstCase {
	seen := map[string]bool{}
	for i, c := range cases {
		if c.Value.Value == nil || seen[c.Value.Value.ExactString()] || len(*comparison(c).Referrers()) > 1 {
			return cases[:i]
		}
		seen[c.Value.Value.ExactString()] = true
	}
	return cases
}

func (b *body) addSearch(s *search, cases []ssautil.ConstCase) {
	if isString(s.subject.Type()) {
		for _, c := range cases {
			s.texts = append(s.texts, constant.StringVal(c.Value.Value))
		}
		slices.Sort(s.texts)
	}
	tests := make([]caseTest, len(cases))
	for i, c := range cases {
		tests[i] = caseTest{search: s, key: constant.ToInt(c.Value.Value), block: c.Block.Index}
		if s.texts != nil {
			index, _ := slices.BinarySearch(s.texts, constant.StringVal(c.Value.Value))
			tests[i].key = constant.MakeInt64(int64(index))
		}
		b.cases[comparison(c)] = tests[i]
	}
	slices.SortFunc(tests[1:len(tests)-1], func(x, y caseTest) int { return constant.Sign(constant.BinaryOp(x.key, token.SUB, y.key)) })
	b.link(tests)
}

// bisect returns the node that searches the sorted tests, and goes to miss if all fail.
func (b *body) bisect(tests []caseTest, miss int) int {
	if len(tests) <= leafChain {
		for _, test := range slices.Backward(tests) {
			b.graph[test.block][1], miss = miss, test.block
		}
		return miss
	}
	half := len(tests) / 2
	successors := []int{b.bisect(tests[:half], miss), b.bisect(tests[half:], miss)}
	b.pivots[len(b.graph)] = pivot(tests[half])
	if tests[half].threshold != nil {
		b.pivots[len(b.graph)] = pivot(tests[half-1]) // the loosest of the first half
	}
	b.graph = append(b.graph, successors)
	return len(b.graph) - 1
}

// caseOf returns the test that a comparison stands for, if it is part of a search.
func (f *frame) caseOf(op *ssa.BinOp) (test caseTest, ok bool) {
	if f.body != nil { // an initialiser has none
		test, ok = f.cases[op]
	}
	return test, ok
}

func (t *translator) matches(test caseTest) *ir.Value {
	subject := t.subject(test.search)
	return t.op(ir.OpEq, subject, t.number(subject.Type, test.key))
}

func (t *translator) below(p pivot) *ir.Value {
	if p.threshold != nil {
		return t.binary(p.threshold).words[0].v
	}
	subject := t.subject(p.search)
	return t.op(ir.OpLt, subject, t.number(subject.Type, p.key))
}

// subject returns the integer that a search is for. The first comparison, which dominates the rest, computes it.
func (t *translator) subject(s *search) *ir.Value {
	return lookup(&t.frame.subjects, s, func() *ir.Value {
		v := t.value(s.subject)
		if s.texts == nil {
			return v.words[0].v
		}
		if text, known := t.knownText(v); known {
			return t.int(int64(slices.Index(s.texts, text)))
		}
		found := t.callSupport("FindString", v, t.text(stringTable(s.texts)), scalar(t.int(int64(len(s.texts)))))
		return found.words[0].v
	})
}

// stringTable lays texts out as the routine FindString reads them.
func stringTable(texts []string) string {
	var offsets, bytes []byte
	for _, text := range append(slices.Clip(texts), "") {
		offsets = binary.LittleEndian.AppendUint32(offsets, uint32(4*(len(texts)+1)+len(bytes)))
		bytes = append(bytes, text...)
	}
	return string(offsets) + string(bytes)
}
