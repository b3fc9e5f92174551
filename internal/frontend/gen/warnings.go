package gen

import "github.com/gokiln/kiln/internal/compiler/lower"

// Warnings returns what is allowed in the plan's kernels, but probably wrong or slow.
func (p *Plan) Warnings() []error {
	var warnings errorList
	for _, pkg := range p.Packages {
		for _, d := range pkg.Warnings {
			warnings.add(d)
		}
		for _, k := range pkg.Kernels {
			for _, instance := range k.Instances {
				for _, race := range lower.Warnings(instance.IR) {
					for _, d := range pkg.Diagnose(race) {
						warnings.add(d)
					}
				}
			}
		}
	}
	return warnings.list
}
