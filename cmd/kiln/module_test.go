package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/gokiln/kiln/internal/test/judge"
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
	samples := filepath.Join(judge.ModuleRoot(), "internal", "test", "compat", "testdata")
	return append(env, "SAMPLES="+samples, "GOPROXY=off", "GOFLAGS=-buildvcs=false", "KILN_CACHE=off")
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
	ts.Check(writeUserModule(ts.MkAbs(args[0])))
}

func writeUserModule(dir string) error {
	root := judge.ModuleRoot()
	mod, errMod := os.ReadFile(filepath.Join(root, "go.mod"))
	sum, errSum := os.ReadFile(filepath.Join(root, "go.sum"))
	text := strings.Replace(string(mod), "module "+release.Path, "module example.com/user", 1)
	text += "\nrequire " + release.Path + " v0.0.0\n\nreplace " + release.Path + " => " + strconv.Quote(root) + "\n"
	return errors.Join(errMod, errSum,
		os.WriteFile(filepath.Join(dir, "go.mod"), []byte(text), 0o666), os.WriteFile(filepath.Join(dir, "go.sum"), sum, 0o666))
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
