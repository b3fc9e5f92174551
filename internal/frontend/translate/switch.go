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
	key   constant.Value
	block int
}

// A pivot is an added node, which tests whether the subject is below a key.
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
		tests[i] = caseTest{s, constant.ToInt(c.Value.Value), c.Block.Index}
		if s.texts != nil {
			index, _ := slices.BinarySearch(s.texts, constant.StringVal(c.Value.Value))
			tests[i].key = constant.MakeInt64(int64(index))
		}
		b.cases[comparison(c)] = tests[i]
	}
	first, middle, final := tests[0], tests[1:len(tests)-1], tests[len(tests)-1]
	slices.SortFunc(middle, func(x, y caseTest) int { return constant.Sign(constant.BinaryOp(x.key, token.SUB, y.key)) })
	root := b.bisect(middle, final.block)
	b.graph[first.block][1] = root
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
