//go:build unix

package check

import (
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"syscall"

	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

// A will is text for standard error, should the program end before it is revoked. Go has no hook
// at a program's end, so a shell waits on a pipe from us, and prints a file if that breaks.
// C's library starts it, since Go's own means would add 30 KB to every program. A nil will does nothing.
type will struct {
	libc       native.Library
	stream     uintptr // of the pipe
	pipe, file int
}

// executor outlasts the signals that end a program. An empty line ends the text.
const executor = `trap '' INT TERM; exec >&2; read -r line && exit
while read -r line && [ "$line" ]; do printf '%s\n' "$line"; done </dev/fd/`

// newWill returns nil where there is no shell or no temporary folder.
func newWill() *will {
	libc, err := native.Open("libc.so.6", "/usr/lib/libSystem.B.dylib")
	if err != nil {
		return nil
	}
	path := os.TempDir() + "/kiln" + strconv.FormatUint(rand.Uint64(), 36)
	file, err := syscall.Open(path, syscall.O_RDWR|syscall.O_CREAT|syscall.O_EXCL, 0o600)
	if err != nil {
		return nil
	}
	syscall.Unlink(path)
	script, mode := native.CString(executor+strconv.Itoa(file)), native.CString("w")
	stream := native.Call(libc.Symbol("popen"), native.Address(script), native.Address(mode))
	runtime.KeepAlive(script)
	runtime.KeepAlive(mode)
	if stream == 0 {
		syscall.Close(file)
		return nil
	}
	w := &will{libc, stream, int(native.Call32(libc.Symbol("fileno"), stream)), file}
	syscall.CloseOnExec(w.pipe)
	syscall.CloseOnExec(w.file)
	return w
}

// set takes whole lines. It leaves the file's offset, which the shell may share, at the start.
func (w *will) set(text string) {
	if w != nil {
		syscall.Pwrite(w.file, []byte(text+"\n"), 0)
	}
}

// revoke is the last call.
func (w *will) revoke() {
	if w != nil {
		syscall.Write(w.pipe, []byte{'\n'})
		native.Call(w.libc.Symbol("pclose"), w.stream)
		syscall.Close(w.file)
	}
}
