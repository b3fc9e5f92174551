package diskcache

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var key, data = Key{1}, []byte("compiled code")

// filled returns the path of an entry in a new cache.
func filled(t *testing.T) string {
	t.Setenv("KILN_CACHE", filepath.Join(t.TempDir(), "new"))
	Put(key, data)
	if !bytes.Equal(Get(key), data) {
		t.Fatal("the entry was not read back")
	}
	return key.path()
}

func TestDamageIsAMiss(t *testing.T) {
	path := filled(t)
	whole, err := os.ReadFile(path)
	must(t, err)
	for i := range whole {
		flipped := slices.Clone(whole)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, whole[:i], slices.Concat(whole, whole[:i+1])} {
			must(t, os.WriteFile(path, damaged, 0o600))
			if Get(key) != nil {
				t.Fatalf("%q was read", damaged)
			}
		}
	}
	Put(key, data)
	if !bytes.Equal(Get(key), data) {
		t.Error("the entry was not mended")
	}
}

func TestAnEntryUnderAnotherNameIsAMiss(t *testing.T) {
	other := Key{1, 2}
	must(t, os.Rename(filled(t), other.path()))
	if Get(other) != nil {
		t.Error("it was read")
	}
}

func TestAnotherUsersEntryIsAMiss(t *testing.T) {
	if err := os.Chown(filled(t), os.Geteuid()+1, -1); err != nil {
		t.Skip("only the superuser can give a file away")
	}
	if Get(key) != nil {
		t.Error("it was read")
	}
}

func TestNothingIsWrittenThroughALink(t *testing.T) {
	path, precious := filled(t), filepath.Join(t.TempDir(), "precious")
	must(t, os.Rename(path, precious))
	if err := os.Symlink(precious, path); err != nil {
		t.Skip(err)
	}
	if Get(key) != nil {
		t.Error("the link was followed")
	}
	Put(key, []byte("other"))
	if text, _ := os.ReadFile(precious); !bytes.HasSuffix(text, data) {
		t.Errorf("the file behind the link now holds %q", text)
	}
}

func TestAFolderThatCannotBeUsedHoldsNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("file", nil, 0o600))
	for _, folder := range []string{"off", "file", filepath.Join("file", "below")} {
		t.Setenv("KILN_CACHE", folder)
		Put(key, data)
		if Get(key) != nil {
			t.Errorf("%s holds an entry", folder)
		}
	}
	if made, _ := os.ReadDir("."); len(made) != 1 {
		t.Errorf("the folder holds %v", made)
	}
}

func TestTheEntriesUsedLongestAgoMakeRoom(t *testing.T) {
	foreign := filepath.Join(filepath.Dir(filled(t)), "notes.txt")
	must(t, os.WriteFile(foreign, nil, 0o600))
	large := make([]byte, shardBytes/4)
	for i := range byte(3) {
		k, when := Key{1, 1 + i}, time.Now().Add(time.Duration(i)*time.Hour-24*time.Hour)
		Put(k, large)
		must(t, os.Chtimes(k.path(), when, when))
	}
	Get(Key{1, 1})
	Put(Key{1, 4}, large)
	for i, want := range []bool{true, true, false, true, true} {
		if kept := Get(Key{1, byte(i)}) != nil; kept != want {
			t.Errorf("entry %d is kept: %v, want %v", i, kept, want)
		}
	}
	_, err := os.Stat(foreign)
	must(t, err)
}

func TestWritersAtOnceLeaveAWholeEntry(t *testing.T) {
	filled(t)
	var writers sync.WaitGroup
	for i := range byte(8) {
		writers.Go(func() { Put(key, bytes.Repeat([]byte{i}, 1<<16)) })
	}
	writers.Wait()
	if got := Get(key); len(got) != 1<<16 || bytes.Count(got, got[:1]) != len(got) {
		t.Errorf("got %d mixed bytes", len(got))
	}
}
