package metallib

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// A Target holds the versions that go with a release of macOS.
type Target struct {
	Container, AIR, Language Version
}

var targets = map[uint16]Target{
	11: {Version{1, 2, 5}, Version{2, 3, 0}, Version{2, 3, 0}},
	12: {Version{1, 2, 6}, Version{2, 4, 0}, Version{2, 4, 0}},
	13: {Version{1, 2, 7}, Version{2, 5, 0}, Version{3, 0, 0}},
	14: {Version{1, 2, 7}, Version{2, 6, 0}, Version{3, 1, 0}},
	15: {Version{1, 2, 8}, Version{2, 7, 0}, Version{3, 2, 0}},
	26: {Version{1, 2, 9}, Version{2, 8, 0}, Version{4, 0, 0}},
	27: {Version{1, 2, 9}, Version{2, 9, 0}, Version{4, 1, 0}},
}

// TargetFor returns the versions that Apple's tools write for a release of macOS: 11 to 15, 26 or 27.
func TargetFor(macOS Version) (Target, error) {
	t, ok := targets[macOS.Major]
	if !ok {
		return t, fmt.Errorf("unknown macOS version %v: the known ones are 11 to 15, 26 and 27", macOS)
	}
	return t, nil
}

var firstWithPlatform = Version{1, 2, 6}

// New returns a library of copies of the functions, for the given release of macOS and later ones.
// Each needs a name, a type and a module from [NewModule]. Versions left zero become those of
// [TargetFor], and the UUID is derived from the content.
func New(macOS Version, functions ...*Function) (*Library, error) {
	target, err := TargetFor(macOS)
	if err != nil {
		return nil, err
	}
	l := &Library{Version: target.Container, MacOS: true}
	if l.Version.Compare(firstWithPlatform) >= 0 {
		l.Platform, l.Deployment = MacOS, macOS
	}
	named := map[string]bool{}
	for _, given := range functions {
		f := *given
		switch {
		case f.Name == "" || strings.Contains(f.Name, "\x00"):
			return nil, fmt.Errorf("%q cannot be the name of a function", f.Name)
		case named[f.Name]:
			return nil, fmt.Errorf("two functions are named %q", f.Name)
		case f.Module == nil:
			return nil, fmt.Errorf("function %q has no module", f.Name)
		}
		if err := checkModule(f.Module); err != nil {
			return nil, fmt.Errorf("function %q: %w", f.Name, err)
		}
		if f.AIR == (Version{}) {
			f.AIR = target.AIR
		}
		if f.Language == (Version{}) {
			f.Language = target.Language
		}
		f.layout, named[f.Name] = nil, true
		l.Functions = append(l.Functions, &f)
	}
	if err := l.DeriveUUID(); err != nil {
		return nil, err
	}
	return l, nil
}

// DeriveUUID sets the UUID from everything else in the library. Call it after a change,
// since Metal may use the UUID as the key of a cache.
func (l *Library) DeriveUUID() error {
	blank := *l
	blank.UUID = new([16]byte)
	sum := sha256.New()
	if _, err := blank.WriteTo(sum); err != nil {
		return err
	}
	id := [16]byte(sum.Sum(nil))
	id[6], id[8] = id[6]&0x0f|0x80, id[8]&0x3f|0x80 // version 8 of RFC 9562
	l.UUID = &id
	return nil
}
