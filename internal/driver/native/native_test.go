package native

import (
	"runtime"
	"strings"
	"testing"
)

func strlen(t testing.TB) uintptr {
	library, err := Open("no-such-library", "libc.so.6", "/usr/lib/libSystem.B.dylib", "msvcrt.dll")
	if err != nil {
		t.Skip(err)
	}
	if library.Symbol("no_such_function") != 0 {
		t.Error("a missing function has an address")
	}
	return library.Symbol("strlen")
}

func growStack(depth int) byte {
	var frame [1024]byte
	if depth > 0 {
		frame[depth%len(frame)] = growStack(depth - 1)
	}
	return frame[0]
}

func TestAddressSurvivesAMoveOfTheStack(t *testing.T) {
	function := strlen(t)
	var text [8]byte
	address := Address(&text)
	growStack(1000)
	copy(text[:], "kiln")
	if n := Call(function, address); n != 4 || GoString(&text[0]) != "kiln" {
		t.Errorf("C counted %d bytes, want 4", n)
	}
}

func TestOpenReportsOnTheFirstName(t *testing.T) {
	if _, err := Open("kiln-first", "kiln-second"); err == nil || strings.Contains(err.Error(), "second") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkCall(b *testing.B) {
	function, text := strlen(b), CString("")
	for b.Loop() {
		Call(function, Address(text))
	}
	runtime.KeepAlive(text)
}
