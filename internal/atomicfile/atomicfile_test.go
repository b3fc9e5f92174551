package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFailedWriteKeepsTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "out")
	if err := WriteBytes(path, []byte("old")); err != nil {
		t.Fatal(err)
	}
	broken := errors.New("broken")
	err := Write(path, func(w io.Writer) error {
		io.WriteString(w, "half")
		return broken
	})
	got, _ := os.ReadFile(path)
	entries, _ := os.ReadDir(dir)
	if !errors.Is(err, broken) || string(got) != "old" || len(entries) != 1 {
		t.Errorf("error %v, content %q, %d files; want the error, the old content and one file", err, got, len(entries))
	}
}

func TestErrorNamesTheCallersPath(t *testing.T) {
	path := filepath.Join(t.TempDir(), "absent", "out")
	if err := WriteBytes(path, nil); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("error %v does not name %s", err, path)
	}
}

func TestBatchReplacesAllOrNothing(t *testing.T) {
	dir := t.TempDir()
	first := filepath.Join(dir, "first")
	if err := os.WriteFile(first, []byte("old"), 0o666); err != nil {
		t.Fatal(err)
	}
	var b Batch
	if err := b.AddBytes(first, []byte("new")); err != nil {
		t.Fatal(err)
	}
	if b.AddBytes(filepath.Join(dir, "absent", "second"), nil) == nil {
		t.Fatal("wrote into a folder that does not exist")
	}
	b.Discard()
	entries, _ := os.ReadDir(dir)
	if text, _ := os.ReadFile(first); string(text) != "old" || len(entries) != 1 {
		t.Errorf("the first file holds %q, and the folder %v", text, entries)
	}
}
