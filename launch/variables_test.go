package launch

import (
	"testing"
	"unsafe"

	"github.com/gokiln/kiln/internal/abi/variables"
)

func TestAWriteThatKeepsTheFingerprintEndsAConstant(t *testing.T) {
	if !readsVariables {
		t.Skip("this host does not read variables")
	}
	const sliceType = 1
	layout := variables.Layout{Types: []variables.Type{
		variables.ByteType: {Kind: variables.Bytes, Size: 1, HostSize: 1, Plain: true},
		sliceType:          {Kind: variables.Slice, Size: 32, HostSize: 24, Elem: variables.ByteType},
	}}
	table := make([]byte, 2, 8)
	roots := []variables.Root{{At: unsafe.Pointer(&table), Type: sliceType}}
	fingerprint := variables.Fingerprint(&layout, variables.Host{Layout: &layout}, roots[0].At, sliceType)
	fast, general := &form{constants: roots, watched: roots}, &form{}
	fast.ConstantLayout, fast.Constants = layout, []variables.Constant{{Fingerprint: fingerprint}}
	r := &chooser{forms: []*form{fast, general}}

	if now, err := r.read(); err != nil || now.form != fast {
		t.Fatalf("the first value does not get the fast form: %v", err)
	}
	table[:8][5] = 1
	if now, err := r.read(); err != nil || now.form != general {
		t.Errorf("a write to the spare capacity does not get the general form: %v", err)
	}
}
