package launch

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
)

// checkTags reports a kernel that was compiled from a file which this build left out.
func (k *Kernel) checkTags() error {
	for _, s := range k.Sources {
		if s.Constraint != "" && excluded(s.Constraint) {
			return fmt.Errorf(`the launcher is stale: it was generated from %s, which is only for "%s"; run "kiln gen" with this build's -tags`, s.File, s.Constraint)
		}
	}
	return nil
}

// excluded reports whether the -tags of this build are sure to fail a constraint.
func excluded(expression string) bool {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return false
	}
	c := condition{rest: expression}
	for _, setting := range info.Settings {
		if setting.Key == "-tags" {
			c.tags = strings.Split(setting.Value, ",")
		}
	}
	return !c.or() && !c.unsure
}

// A condition evaluates a build constraint that "kiln gen" has parsed once already.
// Package go/build/constraint would add 30 KB to every program.
type condition struct {
	rest   string
	tags   []string
	unsure bool // a tag was one that the toolchain sets itself
}

func (c *condition) skip(operator string) (found bool) {
	c.rest, found = strings.CutPrefix(strings.TrimSpace(c.rest), operator)
	return found
}

func (c *condition) or() bool {
	holds := c.and()
	for c.skip("||") {
		holds = c.and() || holds
	}
	return holds
}

func (c *condition) and() bool {
	holds := c.operand()
	for c.skip("&&") {
		holds = c.operand() && holds
	}
	return holds
}

func (c *condition) operand() bool {
	if c.skip("!") {
		return !c.operand()
	}
	if c.skip("(") {
		defer c.skip(")")
		return c.or()
	}
	tag := c.rest[:strings.IndexAny(c.rest+" ", " )&|")]
	c.rest = c.rest[len(tag):]
	c.unsure = c.unsure || strings.Contains(tag, ".") || slices.Contains([]string{"gc", "race", "msan", "asan"}, tag)
	return slices.Contains(c.tags, tag)
}
