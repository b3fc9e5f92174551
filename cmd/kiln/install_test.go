package main

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gokiln/kiln/internal/test/judge"
	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

var release = module.Version{Path: "github.com/gokiln/kiln", Version: "v0.1.0"}

// TestInstall does what a new user does, in an empty module and with a module cache of its own.
// Kiln comes as a release would, and its dependencies from the cache of the go command that runs the test.
func TestInstall(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds Kiln")
	}
	root := judge.ModuleRoot()
	archive := moduleZip(t, root)
	dependencies := moduleCacheProxy(t)

	for name, serve := range map[string]func(*testing.T, string) []string{
		"proxy": func(t *testing.T, dir string) []string {
			versions := filepath.Join(dir, release.Path, "@v")
			writeFile(t, filepath.Join(versions, "list"), release.Version+"\n")
			writeFile(t, filepath.Join(versions, release.Version+".info"), `{"Version":"`+release.Version+`"}`)
			writeFile(t, filepath.Join(versions, release.Version+".mod"), readFile(t, filepath.Join(root, "go.mod")))
			writeFile(t, filepath.Join(versions, release.Version+".zip"), readFile(t, archive))
			return []string{"GOPROXY=" + fileURL(dir) + "," + dependencies}
		},
		"git": func(t *testing.T, dir string) []string {
			judge.Tool(t, "git")
			if err := zip.Unzip(dir, release, archive); err != nil {
				t.Fatal(err)
			}
			git := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_ALLOW_PROTOCOL=file"}
			runIn(t, dir, git, "git", "init", "-q")
			runIn(t, dir, git, "git", "add", "-f", ".")
			runIn(t, dir, git, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "release")
			runIn(t, dir, git, "git", "tag", release.Version)
			return append(git, "GOPROXY="+dependencies, "GONOPROXY="+release.Path,
				"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url."+fileURL(dir)+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+release.Path)
		},
	} {
		t.Run(name, func(t *testing.T) {
			// With -trimpath, the build cache serves whichever folder the modules are in, so Kiln is built once.
			env := append(serve(t, t.TempDir()), "GOMODCACHE="+t.TempDir(), "GOFLAGS=-modcacherw -trimpath", "GOSUMDB=off", "GOWORK=off", "KILN_CACHE=off")
			dir := t.TempDir()
			runIn(t, dir, env, "go", "mod", "init", "example.com/user")
			runIn(t, dir, env, "go", "get", "-tool", release.Path+"/cmd/kiln@latest")
			if err := os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "user"))); err != nil {
				t.Fatal(err)
			}
			runIn(t, dir, env, "go", "tool", "kiln", "gen")
			if out := runIn(t, dir, env, "go", "test", "-v"); !strings.Contains(out, "--- PASS: TestSaxpy/cpu") {
				t.Errorf("the user's test did not run:\n%s", out)
			}
		})
	}
}

// moduleCacheProxy returns a GOPROXY that serves Kiln's requirements with no network.
func moduleCacheProxy(t *testing.T) string {
	if err := downloadModules(); err != nil {
		judge.Missing(t, "a module that Kiln requires")
	}
	return fileURL(filepath.Join(goSetting("GOMODCACHE"), "cache", "download"))
}

// moduleZip packs the checkout by the rules that a proxy applies, and returns the archive's path.
func moduleZip(t *testing.T, root string) string {
	mod, err := modfile.Parse("go.mod", []byte(readFile(t, filepath.Join(root, "go.mod"))), nil)
	if err != nil {
		t.Fatal(err)
	}
	if len(mod.Replace) > 0 {
		t.Fatal("go.mod has a replace line, which users' builds would ignore")
	}
	var files []zip.File
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		name := filepath.ToSlash(strings.TrimPrefix(path, root+string(filepath.Separator)))
		switch {
		case err != nil || path == root:
			return err
		case entry.IsDir() && (name == "build" || name[0] == '.'):
			return filepath.SkipDir
		case !entry.IsDir() && name != ".git":
			files = append(files, zipFile{name, path})
		}
		return nil
	})
	var archive bytes.Buffer
	if err == nil {
		err = zip.Create(&archive, release, files)
	}
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "kiln.zip")
	writeFile(t, path, archive.String())
	return path
}

type zipFile struct{ name, onDisk string }

func (f zipFile) Path() string                 { return f.name }
func (f zipFile) Lstat() (fs.FileInfo, error)  { return os.Lstat(f.onDisk) }
func (f zipFile) Open() (io.ReadCloser, error) { return os.Open(f.onDisk) }

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

func runIn(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
		t.Fatal(err)
	}
}
