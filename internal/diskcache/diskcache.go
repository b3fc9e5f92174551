// Package diskcache keeps compiled code between runs, in the folder that KILN_CACHE names.
//
// The cache only saves time, so no failure is reported: whatever is wrong with an entry or with
// the folder, the entry is missing. Drivers may crash on bad code, so each entry starts with a
// checksum of its key and its data, and is used only if the same user wrote it.
package diskcache

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sort"
	"strconv"
	"time"
)

// A Key sums up all that an entry depends on.
type Key [sha256.Size]byte

// The entries are spread over shards, each a folder with a limit of its own, so that making room
// means listing one small folder.
const (
	shards     = 8
	shardBytes = 32 << 20
	leastBytes = 64 << 10 // what a small entry counts as, which bounds their number
)

// MaxEntry is the most bytes that an entry holds.
const MaxEntry = shardBytes - sha256.Size

// path returns where the entry belongs, or "" if there is no cache.
func (k Key) path() string {
	folder := os.Getenv("KILN_CACHE")
	if folder == "off" {
		return ""
	}
	if folder == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return ""
		}
		folder = filepath.Join(user, "kiln")
	}
	// Users who share a folder each have their own shards.
	shard := "user" + strconv.Itoa(os.Getuid()) + "-" + strconv.Itoa(int(k[0]%shards))
	return filepath.Join(folder, shard, hex.EncodeToString(k[:]))
}

func (k Key) checksum(data []byte) []byte {
	hash := sha256.New()
	hash.Write(k[:])
	hash.Write(data)
	return hash.Sum(nil)
}

// Get returns what was put under the key, or nil.
func Get(key Key) []byte {
	path := key.path()
	// Opening a pipe would wait for a writer.
	named, err := os.Lstat(path)
	if err != nil || !named.Mode().IsRegular() || !isOwn(named) || named.Size() < sha256.Size || named.Size() > shardBytes {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	opened, err := file.Stat()
	if err != nil || !os.SameFile(named, opened) {
		return nil
	}
	entry := make([]byte, named.Size())
	if _, err := io.ReadFull(file, entry); err != nil {
		return nil
	}
	sum, data := entry[:sha256.Size], entry[sha256.Size:]
	if !bytes.Equal(sum, key.checksum(data)) {
		return nil
	}
	if now := time.Now(); now.Sub(named.ModTime()) > time.Hour {
		os.Chtimes(path, now, now) // the entries that were used longest ago go first
	}
	return data
}

// Put stores data under the key, unless it is larger than MaxEntry.
func Put(key Key, data []byte) {
	path := key.path()
	if path == "" || len(data) > MaxEntry {
		return
	}
	shard := filepath.Dir(path)
	if os.MkdirAll(shard, 0o700) != nil {
		return
	}
	if info, err := os.Lstat(shard); err != nil || !info.IsDir() || !isOwn(info) {
		return
	}
	makeRoom(shard, int64(sha256.Size+len(data)))
	// Renaming replaces a link or a pipe, where writing would go through it.
	temp, err := os.CreateTemp(shard, filepath.Base(path)+".")
	if err != nil {
		return
	}
	_, err = temp.Write(append(key.checksum(data), data...))
	if temp.Close() != nil || err != nil || os.Rename(temp.Name(), path) != nil {
		os.Remove(temp.Name())
	}
}

// makeRoom removes the oldest entries of a shard, until one more of that size fits.
func makeRoom(shard string, size int64) {
	listed, _ := os.ReadDir(shard)
	var entries []fs.FileInfo
	for _, entry := range listed {
		if info, err := entry.Info(); err == nil && isEntry(info) {
			entries = append(entries, info)
		}
	}
	sort.Slice(entries, func(i, j int) bool { return entries[i].ModTime().After(entries[j].ModTime()) })
	total := max(size, leastBytes)
	for _, entry := range entries {
		total += max(entry.Size(), leastBytes)
		if total > shardBytes {
			os.Remove(filepath.Join(shard, entry.Name()))
		}
	}
}

// isEntry reports whether Put made the file, be it whole or left by a process that was killed.
func isEntry(info fs.FileInfo) bool {
	key, _ := hex.DecodeString(info.Name()) // as far as it goes
	return len(key) == sha256.Size && info.Mode().IsRegular()
}
