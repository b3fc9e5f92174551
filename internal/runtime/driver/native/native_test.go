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

func TestCall32PassesEveryArgument(t *testing.T) {
	strlen(t)
	var got [12]uintptr
	function := Callback(func(a, b, c, d, e, f, g, h, i, j, k, l uintptr) uintptr {
		growStack(1000)
		runtime.GC()
		got = [...]uintptr{a, b, c, d, e, f, g, h, i, j, k, l}
		return ^uintptr(6)
	})
	want := [...]uintptr{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, ^uintptr(0)}
	if result := Call32(function, want[:]...); result != -7 || got != want {
		t.Errorf("passed %v and returned %d, want %v and -7", got, result, want)
	}
}

func TestOpenReportsOnTheFirstName(t *testing.T) {
	if _, err := Open("kiln-first", "kiln-second"); err == nil || strings.Contains(err.Error(), "second") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkCall(b *testing.B) {
	function, text := strlen(b), CString("")
	b.Run("Call", func(b *testing.B) {
		for b.Loop() {
			Call(function, Address(text))
		}
	})
	b.Run("Call32", func(b *testing.B) {
		for b.Loop() {
			Call32(function, Address(text))
		}
	})
	runtime.KeepAlive(text)
}
