package launch

import (
	"go/build/constraint"
	"go/version"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
)

// Package go/build knows what this file does, but would add half a megabyte to every program that launches.
// A test holds the two to each other.

var (
	unixSystems = strings.Fields("aix android darwin dragonfly freebsd hurd illumos ios linux netbsd openbsd solaris")
	systems     = append(strings.Fields("js nacl plan9 wasip1 windows zos"), unixSystems...)
	processors  = strings.Fields(`386 amd64 amd64p32 arm armbe arm64 arm64be loong64 mips mipsle mips64 mips64le
		mips64p32 mips64p32le ppc ppc64 ppc64le riscv riscv64 s390 s390x sparc sparc64 wasm`)
	// parents has the systems that also take another's files.
	parents = map[string]string{"android": "linux", "illumos": "solaris", "ios": "darwin"}
)

// knownRelease is the Go whose experiments are on by default as [tagsOf] has them.
const (
	knownRelease = "go1.26"
	experiment   = "goexperiment."
)

// tags are the build tags of the running program.
type tags struct {
	set     map[string]bool
	release string // as "go1.26"
	level   string // of the processor, as "amd64.v3"
	// complete says that an experiment which is not in set is off.
	complete bool
}

func tagsOf(info *debug.BuildInfo) *tags {
	release, _, _ := strings.Cut(strings.TrimPrefix(runtime.Version(), "devel "), " ")
	t := &tags{set: map[string]bool{}, release: version.Lang(release)}
	for _, tag := range []string{runtime.GOOS, parents[runtime.GOOS], runtime.GOARCH, runtime.Compiler} {
		t.set[tag] = true
	}
	t.set["unix"] = slices.Contains(unixSystems, runtime.GOOS)
	if t.release == knownRelease {
		t.complete = true
		t.setExperiments("greenteagc,randomizedheapbase64,regabiargs,regabiwrappers")
		t.set[experiment+"dwarf5"] = runtime.GOOS != "darwin"
	}
	var chosen []string
	for _, s := range info.Settings {
		switch s.Key {
		case "-tags":
			chosen = strings.Split(s.Value, ",")
		case "-race", "-msan", "-asan":
			t.set[s.Key[1:]] = s.Value == "true"
		case "CGO_ENABLED":
			t.set["cgo"] = s.Value == "1"
		case "GOEXPERIMENT":
			t.setExperiments(s.Value)
		case "GOAMD64", "GOARM64":
			level, _, _ := strings.Cut(s.Value, ",")
			t.level = runtime.GOARCH + "." + level
		}
	}
	for _, tag := range chosen {
		t.set[tag] = true
	}
	return t
}

// setExperiments applies a value of GOEXPERIMENT, where "no" before a name turns that experiment off.
func (t *tags) setExperiments(list string) {
	for word := range strings.SplitSeq(list, ",") {
		name, off := strings.CutPrefix(word, "no")
		t.set[experiment+name] = !off
		if word != "none" {
			continue
		}
		t.complete = true
		for tag := range t.set {
			// Arguments in registers cannot be turned off.
			if strings.HasPrefix(tag, experiment) && !strings.HasPrefix(tag, experiment+"regabi") {
				t.set[tag] = false
			}
		}
	}
}

func (t *tags) has(tag string) (has, sure bool) {
	if tag == "boringcrypto" {
		tag = experiment + tag
	}
	if has, listed := t.set[tag]; listed {
		return has, true
	}
	switch {
	case strings.HasPrefix(tag, "go1."):
		return version.Lang(tag) == tag && version.Compare(tag, t.release) <= 0, t.release != ""
	case strings.HasPrefix(tag, runtime.GOARCH+"."):
		// Arm's v9.0 includes only up to v8.5, v9.1 up to v8.6, and so on.
		if strings.HasPrefix(t.level, "arm64.v9.") && strings.HasPrefix(tag, "arm64.v8.") {
			return tag[len(tag)-1] <= t.level[len(t.level)-1]+5, true
		}
		return len(tag) == len(t.level) && tag <= t.level, t.level != ""
	}
	return false, t.complete || !strings.HasPrefix(tag, experiment)
}

// satisfy evaluates a build constraint, which may be nil. It is not sure of a later Go's own experiments.
func (t *tags) satisfy(expr constraint.Expr) (holds, sure bool) {
	sure = true
	holds = expr == nil || expr.Eval(func(tag string) bool {
		has, known := t.has(tag)
		sure = sure && known
		return has
	})
	return holds, sure
}

// allowName reports whether the go command takes a file of this name, which may end as _linux_amd64_test.go does.
func (t *tags) allowName(name string) bool {
	if strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") {
		return false
	}
	stem, _, _ := strings.Cut(name, ".")
	words := strings.Split(strings.TrimSuffix(stem, "_test"), "_")[1:]
	for _, names := range [][]string{processors, systems} {
		if last := len(words) - 1; last >= 0 && slices.Contains(names, words[last]) {
			if !t.set[words[last]] {
				return false
			}
			words = words[:last]
		}
	}
	return true
}
