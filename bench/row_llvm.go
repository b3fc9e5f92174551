package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

func init() { register("llvm", benchVerify) }

// containersSource instantiates the standard containers COPIES times, at about 1.6 MB of IR each.
const containersSource = `
#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>
template <int N> struct Key {
  int a[N];
  std::string s;
  bool operator<(const Key &other) const { return a[0] < other.a[0]; }
};
template <int N> int work(int n) {
  std::map<Key<N>, std::vector<Key<N>>> groups;
  std::unordered_map<int, std::shared_ptr<Key<N>>> index;
  std::deque<Key<N>> keys(n);
  std::sort(keys.begin(), keys.end());
  for (auto &key : keys) {
    groups[key].push_back(key);
    index[key.a[0]] = std::make_shared<Key<N>>(key);
  }
  if constexpr (N > 1) return groups.size() + work<N - 1>(n);
  return 0;
}
int main(int n, char **) { return work<COPIES>(n); }
`

// benchVerify runs "kiln verify" and llvm-as on two modules, one about ten times the other.
func benchVerify(t *trial) error {
	if !t.onCPU() {
		return nil
	}
	dir, err := os.MkdirTemp("", "kiln-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	kiln := filepath.Join(dir, "kiln")
	for _, need := range [][]string{{"clang++-22", "--version"}, {"llvm-as-22", "--version"}, {"go", "build", "-o", kiln, "github.com/gokiln/kiln/cmd/kiln"}} {
		if err := exec.Command(need[0], need[1:]...).Run(); err != nil {
			t.table.notes = append(t.table.notes, fmt.Sprintf("llvm: skipped, since %s failed: %v", need[0], err))
			return nil
		}
	}
	for _, copies := range []int{2, 24} {
		module := filepath.Join(dir, "module.ll")
		clang := exec.Command("clang++-22", "-x", "c++", "-std=c++20", "-g", "-DCOPIES="+strconv.Itoa(copies), "-S", "-emit-llvm", "-o", module, "-")
		clang.Stdin = strings.NewReader(containersSource)
		if out, err := clang.CombinedOutput(); err != nil {
			return fmt.Errorf("clang++-22: %w\n%s", err, out)
		}
		if err := t.compareVerifiers(kiln, module); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) compareVerifiers(kiln, module string) error {
	info, err := os.Stat(module)
	if err != nil {
		return err
	}
	title := fmt.Sprintf("verify %.1f MB of LLVM text", float64(info.Size())/1e6)
	var peaks []string
	for _, command := range [][]string{{kiln, "verify", module}, {"llvm-as-22", "-disable-output", module}} {
		best, err := bestRun(command)
		if err != nil {
			return err
		}
		l := line{key: title, title: title}
		if command[0] != kiln {
			l.peer = command[0]
		}
		t.table.results = append(t.table.results, result{l, t.info, best.Seconds()})
		peaks = append(peaks, filepath.Base(command[0])+" "+resourcesOf(command))
	}
	t.table.notes = append(t.table.notes, title+": "+strings.Join(peaks, "; "))
	return nil
}

// bestRun times a command that must accept its input in silence.
func bestRun(command []string) (best time.Duration, err error) {
	for i := range 3 {
		start := time.Now()
		if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil || len(out) > 0 {
			return 0, fmt.Errorf("WRONG RESULT: %s: %v\n%.1000s", command[0], err, out)
		}
		if took := time.Since(start); i == 0 || took < best {
			best = took
		}
	}
	return best, nil
}

// resourcesOf asks GNU time, because the peak memory of a direct child would include our own.
func resourcesOf(command []string) string {
	out, err := exec.Command("time", append([]string{"-f", "%U %S %M"}, command...)...).CombinedOutput()
	var user, system, kibibytes float64
	if _, scanErr := fmt.Sscan(string(out), &user, &system, &kibibytes); err != nil || scanErr != nil {
		return "(measuring memory needs GNU time)"
	}
	return fmt.Sprintf("%.2f s of CPU and %.0f MiB at peak", user+system, kibibytes/1024)
}
