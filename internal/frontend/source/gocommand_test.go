package source

import (
	"runtime"
	"strings"
	"testing"
)

func TestOnlyFlagsThatChooseFilesAreKept(t *testing.T) {
	config := Config{Env: []string{`GOFLAGS=-json -race -x -u --mod=mod '-tags=a b' '-ldflags=-s -tags=c' -f={{.Dir}}`}}
	if got, want := config.askGo().loadFlags(), `-buildvcs=false --mod=mod '-tags=a b'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestANewerGoGetsAHint(t *testing.T) {
	for version, hinted := range map[string]bool{"go1.999.1": true, runtime.Version(): false, "go1.21.0": false, "": false} {
		if hint := (goCommand{GOVERSION: version}).hint(); strings.Contains(hint, "build kiln again") != hinted {
			t.Errorf("under %q the hint is %q", version, hint)
		}
	}
}
