package source

import (
	"encoding/json"
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// A goCommand is the settings of the go command that lists packages.
type goCommand struct {
	GOFLAGS, GOVERSION string
}

// askGo reads the settings, which "go env -w" may have made. If it fails, loading meets the same error.
func (c Config) askGo() (tool goCommand) {
	// The flags override any in GOFLAGS that would change what "go env" does.
	ask := exec.Command("go", "env", "-json", "-changed=false", "-u=false", "-w=false", "GOFLAGS", "GOVERSION")
	ask.Dir, ask.Env = c.Dir, slices.Concat(os.Environ(), c.Env)
	settings, _ := ask.Output()
	_ = json.Unmarshal(settings, &tool)
	return tool
}

// flagWords splits GOFLAGS, in which quotes may surround a whole flag.
var flagWords = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)

// choosingFlags are those that decide which files are built, or how the module cache is kept.
var choosingFlags = []string{"tags", "mod", "modfile", "modcacherw", "overlay"}

// loadFlags returns GOFLAGS for listing packages. Other flags, such as -json and -race, would change
// the listing's form, or ask for what the platform cannot do.
func (tool goCommand) loadFlags() string {
	kept := []string{"-buildvcs=false"} // an empty GOFLAGS would yield to the saved one
	for _, flag := range flagWords.FindAllString(tool.GOFLAGS, -1) {
		name, _, _ := strings.Cut(strings.Trim(flag, `'"-`), "=")
		if slices.Contains(choosingFlags, name) {
			kept = append(kept, flag)
		}
	}
	return strings.Join(kept, " ")
}

// hint returns what to add to an error in Go source, if the type checker that is built into this
// program is older than the go command. The source may then be right.
func (tool goCommand) hint() string {
	built, running := version.Lang(runtime.Version()), version.Lang(tool.GOVERSION)
	if built == "" || version.Compare(running, built) <= 0 {
		return ""
	}
	return fmt.Sprintf(" (this kiln was built with %s and may misread the code of %s: build kiln again with that Go)", built, running)
}
