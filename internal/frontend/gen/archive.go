package gen

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gokiln/kiln/internal/abi/stored"
	"github.com/gokiln/kiln/internal/compiler/tiles"
	"github.com/gokiln/kiln/internal/frontend"
	"github.com/gokiln/kiln/ir"
)

// The stored IR of kiln_gen.go is in the folder kiln_gen: an archive for each kernel, and the table of lines.
const (
	archiveSuffix = ".kirz"
	linesFile     = "lines.csv"
)

// storeOf returns the folder that belongs to a generated Go file.
func storeOf(output string) string { return strings.TrimSuffix(output, ".go") }

var notInFileName = regexp.MustCompile(`[^A-Za-z0-9_]`)

// archiveName ends in a hash, since file systems and module zips do not tell Sum from sum, and reserve names such as Aux.
func archiveName(kernel string) string {
	name := notInFileName.ReplaceAllString(kernel, "_")
	return fmt.Sprintf("%.64s-%.3x%s", name, sha256.Sum256([]byte(kernel)), archiveSuffix)
}

// addDescription stores the kernel's IR, and writes the launch.Kernel that embeds it.
func (o *output) addDescription(families []family) {
	var instances []*frontend.Instance
	var kernels []*ir.Kernel
	for _, f := range families {
		for _, v := range f.variants {
			instances, kernels = append(instances, v), append(kernels, v.IR)
		}
	}
	name, dependencies := o.kernel.Func.Name(), o.dependenciesOf(o.kernel)
	extras, general := o.addVariables(instances, dependencies)
	kernels = append(kernels, general...)
	summary, _ := json.MarshalIndent(dependencies.sources, "", "\t") // strings always encode
	archive := stored.Pack(stored.Members(summary, kernels, dependencies.locator(o.lines)))
	if slices.ContainsFunc(kernels, tiles.Used) {
		extras += ", Tiles: " + o.launch("Tiles")
	}
	file := archiveName(name)
	if o.kernel.Template != nil {
		file = qualifiedName(o.kernel) + archiveSuffix
	}
	o.embed(o.private("IR", 0), file, archive)
	fmt.Fprintf(&o.details, "var %s = %s{Format: %s, Package: %q, Name: %q, IR: &%s, Lines: &%s%s}\n\n", o.private("Kernel", 0),
		o.launch("Kernel"), o.launch("Format"+strconv.Itoa(stored.Format)), o.kernel.Func.Pkg().Path(), name, o.private("IR", 0), o.linesName("Lines"), extras)
}

// addLines stores the table of lines, once all kernels have added to it.
func (o *output) addLines() {
	o.embed(o.linesName("Table"), linesFile, o.lines.Encode())
	fmt.Fprintf(&o.details, "var %s = %s{Table: &%s}\n", o.linesName("Lines"), o.launch("Lines"), o.linesName("Table"))
}

// linesName differs between the outputs of a package.
func (o *output) linesName(role string) string {
	return "_kiln" + role + strings.TrimPrefix(storeOf(o.fileName()), "kiln")
}

// embed stores a file beside the output, and declares the variable that holds it.
func (o *output) embed(variable, file string, data []byte) {
	o.imports["embed"], o.stored[file] = "_", data
	fmt.Fprintf(&o.details, "//go:embed %s/%s\nvar %s %s\n\n", storeOf(o.fileName()), file, variable, o.builtin("string"))
}
