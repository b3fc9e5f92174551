package variables

import (
	"runtime"
	"strings"
	"testing"
	"unsafe"
	"weak"
)

// If the old value were freed, a later one could get its address, and pass for it.
func TestSnapshotKeepsWhatItComparesByAddress(t *testing.T) {
	if unsafe.Sizeof(uintptr(0)) != 8 {
		t.Skip("only 64-bit hosts read variables")
	}
	const stringType, anyType = 1, 2
	layout := &Layout{
		Types: []Type{
			ByteType:   {Kind: Bytes, Size: 1, HostSize: 1, Plain: true},
			stringType: {Kind: String, Size: 24, HostSize: 16, Elem: ByteType},
			anyType:    {Kind: Any, Size: 16, HostSize: 16},
		},
		Dynamic: []Case{{Names: []string{"string"}, Type: stringType}},
	}
	text, boxed := new(strings.Repeat("a", 100)), new(any(strings.Repeat("b", 100)))
	roots := []Root{{At: unsafe.Pointer(text), Type: stringType}, {At: unsafe.Pointer(boxed), Type: anyType}}
	oldText := weak.Make(unsafe.StringData(*text))
	oldBox := weak.Make((*[2]*string)(unsafe.Pointer(boxed))[1])
	snapshot := Watch(layout, roots)

	*text, *boxed = "", nil
	runtime.GC()
	if oldText.Value() == nil {
		t.Error("the string was freed")
	}
	if oldBox.Value() == nil {
		t.Error("the interface's value was freed")
	}
	if snapshot.Current() {
		t.Error("the snapshot missed the change")
	}
}
