package lower

import (
	"errors"

	"github.com/gokiln/kiln/internal/compiler/opt"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/internal/compiler/uniform"
	"github.com/gokiln/kiln/ir"
)

// Check returns what Kernel would refuse for every target, as [ir.Error] values joined together.
func Check(source *ir.Kernel) error {
	k, err := workingCopy(source)
	switch {
	case err != nil:
		return err
	case tiles.Used(k):
		return checkTiles(k)
	case !converges(k):
		return nil
	}
	if err := opt.Simplify(k); err != nil {
		return err
	}
	return checkConvergence(k)
}

// Warnings returns the likely mistakes in a verified kernel.
func Warnings(k *ir.Kernel) []*ir.Error {
	k = k.Clone()
	tiles.Outline(k)
	if opt.Simplify(k) != nil {
		return nil // Kernel reports it
	}
	return uniform.Analyze(k).Races()
}

// checkConvergence refuses each barrier and subgroup operation of a simplified kernel that only some threads may reach.
func checkConvergence(k *ir.Kernel) error {
	if !converges(k) {
		return nil
	}
	return join(uniform.Analyze(k).Refusals())
}

// checkTiles is Check for a kernel that has tiles. It leaves k fit for nothing else.
func checkTiles(k *ir.Kernel) error {
	tiles.Outline(k)
	if err := opt.Simplify(k); err != nil {
		return err
	}
	return errors.Join(checkConvergence(k), join(tiles.Disagreements(k)))
}

func join(refusals []*ir.Error) error {
	var errs []error
	for _, err := range refusals {
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
