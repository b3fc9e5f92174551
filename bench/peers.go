package main

import (
	"bytes"
	"context"
	"embed"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

//go:embed peers
var peerSources embed.FS

const peerTimeout = 3 * time.Minute

// A twin has the same freedom with floats as Kiln's kernel. Both may fuse multiply-adds, and neither has fast math.
// Only on Vulkan may float32 quotients and roots be out in the last places, so for that driver a twin is
// built again with the same leave, from a source that has this in its name.
const approximate = "_approximate"

// nvccArguments returns those that build a source, with some more.
func nvccArguments(source string, more ...string) []string {
	if strings.Contains(source, approximate) {
		more = append(more, "-prec-div=false", "-prec-sqrt=false")
	}
	return append([]string{"-O3", "-std=c++17", "-arch=native", source}, more...)
}

// ofPeer makes a line that of a peer on the GPU, which comes from a source.
func (l line) ofPeer(peer, source string) line {
	l.peer, l.forEveryGPU, l.approximate = peer, true, strings.Contains(source, approximate)
	if l.approximate {
		l.peer += " with approximate quotients"
	}
	return l
}

// runPeers runs the rows' CUDA C++ and Python peers, one at a time. The slow starts overlap:
// nvcc compiles every peer at once, while Python imports its libraries.
func runPeers(t *table, rows []row) {
	dir, err := os.MkdirTemp("", "kiln-bench")
	if err == nil {
		defer os.RemoveAll(dir)
		err = os.CopyFS(dir, peerSources)
	}
	if err == nil {
		err = writeShapes(filepath.Join(dir, "peers"))
	}
	if err != nil {
		t.notes = append(t.notes, "no peers: "+err.Error())
		return
	}
	dir = filepath.Join(dir, "peers")
	os.Setenv("ROUND_SECONDS", fmt.Sprint(roundTime.Seconds())) // for common.h
	sources, scripts := peerFiles(rows, ".cu"), peerFiles(rows, ".py")
	nvcc, err := findNVCC()
	if err != nil && len(sources) > 0 {
		t.notes, sources = append(t.notes, "no CUDA C++ peers: nvcc is not installed"), nil
	}
	fmt.Fprintln(os.Stderr, "peers:", sources, scripts)
	failures := make([]error, len(sources))
	var compilers sync.WaitGroup
	for i, source := range sources {
		compilers.Go(func() {
			_, failures[i] = output(dir, nil, nvcc, nvccArguments(source, "-o", source+".exe")...)
		})
	}
	if len(scripts) > 0 {
		// The script measures nothing until its standard input ends.
		out, err := output(dir, compilers.Wait, "python3", append([]string{"common.py", fmt.Sprint(roundTime.Seconds())}, scripts...)...)
		t.addPeer("Python", out, err)
	}
	compilers.Wait()
	for i, source := range sources {
		out, err := "", failures[i]
		if err == nil {
			out, err = output(dir, nil, filepath.Join(dir, source+".exe"))
		}
		t.addPeer(source, out, err)
	}
}

var (
	libraries = map[string]func() (native.Library, error){}
	prebuilt  = flag.String("libraries", "", "a `folder` in which peers/NAME_library.cu may be built already, as NAME_library.so")
)

// loadPeer loads a CUDA C++ peer that is a shared library.
func loadPeer(source string) (native.Library, error) {
	if libraries[source] == nil {
		libraries[source] = sync.OnceValues(func() (native.Library, error) { return buildLibrary(source) })
	}
	return libraries[source]()
}

func buildLibrary(source string) (native.Library, error) {
	if *prebuilt != "" {
		path, err := filepath.Abs(filepath.Join(*prebuilt, strings.TrimSuffix(source, ".cu")+".so"))
		if _, missing := os.Stat(path); err == nil && missing == nil {
			return native.Open(path)
		}
	}
	nvcc, err := findNVCC()
	if err != nil {
		return native.Library{}, err
	}
	dir, err := os.MkdirTemp("", "kiln-bench")
	if err != nil {
		return native.Library{}, err
	}
	defer os.RemoveAll(dir)
	library := filepath.Join(dir, "peer.so")
	if err = os.CopyFS(dir, peerSources); err == nil {
		_, err = output(dir, nil, nvcc, nvccArguments("peers/"+source, "-shared", "-Xcompiler=-fPIC", "-o", library)...)
	}
	if err != nil {
		return native.Library{}, err
	}
	return native.Open(library)
}

func peerFiles(rows []row, suffix string) (names []string) {
	for _, r := range rows {
		for _, name := range []string{r.name + suffix, r.name + approximate + suffix} {
			if _, err := fs.Stat(peerSources, "peers/"+name); err == nil {
				names = append(names, name)
			}
		}
	}
	return names
}

func findNVCC() (string, error) {
	if path, err := exec.LookPath("nvcc"); err == nil {
		return path, nil
	}
	return exec.LookPath("/usr/local/cuda/bin/nvcc")
}

// A latch is an empty input that ends when its function returns.
type latch func()

func (wait latch) Read([]byte) (int, error) {
	wait()
	return 0, io.EOF
}

func output(dir string, input latch, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), peerTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = dir, &stderr
	if input != nil {
		cmd.Stdin = input
	}
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%w: %.600s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), err
}

// addPeer reads what a peer printed: lines of a key, the peer's name and the seconds of one call,
// separated by tabs. Any other line is a note.
func (t *table) addPeer(name, out string, err error) {
	for text := range strings.Lines(out) {
		text = strings.TrimSpace(text)
		fields := strings.Split(text, "\t")
		if seconds, err := strconv.ParseFloat(fields[len(fields)-1], 64); err == nil && len(fields) == 3 {
			t.results = append(t.results, result{line: line{key: fields[0]}.ofPeer(fields[1], name), seconds: seconds})
		} else if text != "" {
			t.notes = append(t.notes, name+": "+text)
		}
	}
	if err != nil {
		t.notes = append(t.notes, name+": "+err.Error())
	}
}
