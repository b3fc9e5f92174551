package gen

import (
	"fmt"
	"go/token"
	"os"
	"runtime"
	"slices"

	"github.com/gokiln/kiln/internal/compiler/lower"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/internal/frontend"
	"golang.org/x/sync/errgroup"
)

// check adds all of p's errors to errs, those that only the compiler finds included, and reports whether there were none.
func check(p *frontend.Package, errs *errorList) bool {
	var found []*[]*frontend.Diagnostic
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for _, k := range p.Kernels {
		for _, instance := range k.Instances {
			refusals := new([]*frontend.Diagnostic)
			found = append(found, refusals)
			workers.Go(func() error {
				if err := checkInstance(p, k, instance); err != nil {
					*refusals = p.Diagnose(err)
					p.Blame(k, instance, *refusals)
				}
				return nil
			})
		}
	}
	workers.Wait()

	refusals := p.Errors
	for _, more := range found {
		refusals = slices.Concat(refusals, *more)
	}
	for _, d := range refusals {
		errs.add(d)
	}
	return len(refusals) == 0
}

// checkInstance returns what every device would refuse at the first launch.
func checkInstance(p *frontend.Package, k *frontend.Kernel, instance *frontend.Instance) (err error) {
	defer func() {
		if os.Getenv("KILN_TRACE") != "" {
			return
		}
		if r := recover(); r != nil {
			err = errorAt(p, k.Func.Pos(), "internal error in compiling %s: %v (KILN_TRACE=1 shows where)", instance.Name, r)
		}
	}()
	err = lower.Check(instance.IR)
	if err == nil && tiles.Used(instance.IR) {
		_, err = tiles.Expand(instance.IR.Clone(), tiles.Unit{})
	}
	return err
}

// An errorList says each thing once, however many instances or kernels meet it.
type errorList struct {
	list []error
	seen map[string]bool
}

func (l *errorList) add(err error) {
	if l.seen == nil {
		l.seen = map[string]bool{}
	}
	if text := err.Error(); !l.seen[text] {
		l.seen[text] = true
		l.list = append(l.list, err)
	}
}

func errorAt(p *frontend.Package, at token.Pos, format string, args ...any) error {
	return &frontend.Diagnostic{Pos: p.Fset.Position(at), Message: fmt.Sprintf(format, args...)}
}
