package pass

import (
	"errors"
	"fmt"
	"slices"
)

// A Rule says that one pass needs another to have run before it.
type Rule struct {
	First, Then string
	// NotBetween lists the passes that would undo the work of First. Without Then, they may not follow it at all.
	NotBetween []string
	Why        string
}

// Flatten returns a pipeline's passes in order, with those of each group in its place.
func Flatten(pipeline []Pass) (passes []Pass) {
	for _, p := range pipeline {
		if p.Group != nil {
			passes = append(passes, Flatten(p.Group)...)
		} else {
			passes = append(passes, p)
		}
	}
	return passes
}

// CheckOrder returns an error for each rule that a pipeline breaks, or that names a pass which it lacks.
// A pass may be listed several times: a rule is about the first Then, and the last First before it.
func CheckOrder(pipeline []Pass, rules []Rule) error {
	var names []string
	for _, p := range Flatten(pipeline) {
		names = append(names, p.Name)
	}
	var errs []error
	for _, rule := range rules {
		if problem := rule.check(names); problem != "" {
			errs = append(errs, fmt.Errorf("%s: %s", problem, rule.Why))
		}
	}
	return errors.Join(errs...)
}

func (r Rule) check(names []string) (problem string) {
	for _, name := range append([]string{r.First, r.Then}, r.NotBetween...) {
		if name != "" && !slices.Contains(names, name) {
			return "there is no pass " + name
		}
	}
	if r.Then != "" {
		names = names[:slices.Index(names, r.Then)]
	}
	if !slices.Contains(names, r.First) {
		return r.First + " must come before " + r.Then
	}
	for _, name := range slices.Backward(names) {
		if name == r.First {
			break
		}
		if slices.Contains(r.NotBetween, name) {
			return name + " comes too soon after " + r.First
		}
	}
	return ""
}
