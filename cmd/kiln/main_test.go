package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/gokiln/kiln/internal/test/judge"
	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"kiln": main})
}

// TestScripts runs testdata/script/*.txtar. In a script $CHECKOUT is the module's root and
// $CORPUS the corpus, [corpus] holds when that is present, [modules] when all of Kiln's
// requirements are, and "status N kiln ..." runs a command and requires that exit status.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"),
		Setup: func(env *testscript.Env) error {
			env.Setenv("CHECKOUT", judge.ModuleRoot())
			env.Setenv("CORPUS", judge.CorpusRoot())
			env.Vars = append(env.Vars, goEnvironment()...)
			return nil
		},
		Condition: func(cond string) (bool, error) {
			switch cond {
			case "corpus":
				_, err := os.Stat(judge.CorpusRoot())
				return err == nil, nil
			case "modules":
				return downloadModules() == nil || os.Getenv("CI") != "", nil
			}
			return false, strconv.ErrSyntax
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": requireStatus, "usermodule": userModule, "replace": replaceInFile, "kilnpath": kilnPath,
		},
	})
}

func requireStatus(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status N program [args...]")
	}
	got := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := err.(*exec.ExitError)
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = exit.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// kilnPath is the script command "kilnpath NAME". It sets that variable to the command's own file.
func kilnPath(ts *testscript.TestScript, _ bool, args []string) {
	path, err := exec.LookPath("kiln")
	ts.Check(err)
	ts.Setenv(args[0], path)
}
