package metal

import (
	"errors"
	"fmt"
	"os"

	"github.com/gokiln/kiln/internal/backend/metal/air"
	"github.com/gokiln/kiln/internal/backend/metal/pass"
	"github.com/gokiln/kiln/llvm"
	"github.com/gokiln/kiln/llvm/text"
	"github.com/gokiln/kiln/llvm/verify"
)

// A Pass is one step from LLVM IR to AIR.
type Pass struct{ step pass.Pass }

// Passes returns the steps in order: target, references, library, numbers, builtins, spaces, lower, arguments and module.
// Each leaves a valid module, which holds all that the next needs to know.
func Passes() []Pass {
	var passes []Pass
	for _, step := range pass.All {
		passes = append(passes, Pass{step})
	}
	return passes
}

// Name returns what the pass is called.
func (p Pass) Name() string { return p.step.Name }

// Run changes a valid module in place. After an error, m is of no further use.
func (p Pass) Run(m *llvm.Module, opts Options) error {
	config, err := opts.config()
	if err != nil {
		return err
	}
	return runPasses(m, config, []pass.Pass{p.step}, func() error { return verify.Check(m) })
}

// runPasses runs steps and then finish. A failure that is not a refusal of the input is Kiln's
// own, and its error names a file that holds the module as it came in.
func runPasses(m *llvm.Module, config pass.Config, steps []pass.Pass, finish func() error) (err error) {
	input, stage := text.String(m), ""
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%v", value)
		}
		if _, refused := err.(*air.Error); err != nil && !refused {
			err = fmt.Errorf("internal error in Kiln, at Metal's %q pass: %w\n%s", stage, err, keep(input))
		}
	}()
	for _, step := range steps {
		stage = step.Name
		if err := step.Run(m, config); err != nil {
			return err
		}
		if os.Getenv("KILN_VERIFY") == "1" {
			if err := verify.Check(m); err != nil {
				return err
			}
		}
	}
	return finish()
}

// keep writes a module to a temporary file, and says where.
func keep(module string) string {
	f, err := os.CreateTemp("", "kiln-metal-*.ll")
	if err == nil {
		_, err = f.WriteString(module)
		err = errors.Join(err, f.Close())
	}
	if err != nil {
		return fmt.Sprintf("the failing module could not be saved: %v", err)
	}
	return "the failing module is in " + f.Name()
}
