package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/gokiln/kiln/internal/judge"
	"github.com/rogpeppe/go-internal/testscript"
)

// goEnvironment lets a script's go command share the caches of the one that runs the tests,
// and its programs find the same drivers.
var goEnvironment = sync.OnceValue(func() (env []string) {
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "CGO_ENABLED"} {
		env = append(env, name+"="+goSetting(name))
	}
	for _, name := range []string{"VK_DRIVER_FILES", "LD_LIBRARY_PATH"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return append(env, "GOPROXY=off", "GOFLAGS=-buildvcs=false", "KILN_CACHE=off")
})

func goSetting(name string) string {
	out, _ := exec.Command("go", "env", name).Output()
	return strings.TrimSpace(string(out))
}

// downloadModules fetches the requirements that a build on this system leaves out.
var downloadModules = sync.OnceValue(func() error { return exec.Command("go", "mod", "download").Run() })

// userModule is the script command "usermodule DIR". It makes DIR the module example.com/user,
// which gets Kiln from the checkout by a replace line.
func userModule(ts *testscript.TestScript, _ bool, args []string) {
	root := judge.ModuleRoot()
	const self = "github.com/gokiln/kiln"
	text := strings.Replace(ts.ReadFile(filepath.Join(root, "go.mod")), "module "+self, "module example.com/user", 1)
	text = regexp.MustCompile(`(?m)^tool .*$`).ReplaceAllString(text, "")
	text += "\nrequire " + self + " v0.0.0\n\nreplace " + self + " => " + strconv.Quote(root) + "\n"
	ts.Check(os.WriteFile(ts.MkAbs(filepath.Join(args[0], "go.mod")), []byte(text), 0o666))
	ts.Check(os.WriteFile(ts.MkAbs(filepath.Join(args[0], "go.sum")), []byte(ts.ReadFile(filepath.Join(root, "go.sum"))), 0o666))
}

// replaceInFile is the script command "replace FILE REGEXP TEXT". TEXT may hold \r and \n.
func replaceInFile(ts *testscript.TestScript, _ bool, args []string) {
	old, pattern := ts.ReadFile(args[0]), regexp.MustCompile(args[1])
	if !pattern.MatchString(old) {
		ts.Fatalf("%s has no match for %s", args[0], pattern)
	}
	text := pattern.ReplaceAllLiteralString(old, strings.NewReplacer(`\r`, "\r", `\n`, "\n").Replace(args[2]))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o666))
}
