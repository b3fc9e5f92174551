package frontend

import "testing"

func TestNearMisses(t *testing.T) {
	for want, comments := range map[bool][]string{
		true: {
			"// kiln:kernel", "//\tkiln:kernel", "/* kiln:kernel */", "/*kiln:kernel*/", "///kiln:kernel", "// +kiln:kernel",
			"//Kiln:Kernel", "//KILN:KERNEL", "//kiln: kernel", "//kiln :kernel", "//kiln::kernel", "//kiln;kernel",
			"//kiln kernel", "//kiln-kernel", "//kiln.kernel", "//go:kiln kernel", "//go:kiln:kernel",
			"//kiln:kernal", "//kiln:kernels", "//kiln:gpu", "// kiln:kernal", "// kiln:krenel", "//klin:kernel", "//kin:kernel",
			"// kiln:kernel group=64", "// kiln:kernel T=int,uint fastmath", "// kiln:kernel unchecked fastmath", "// kiln:kernel fastmth",
			"// kiln:kernel // adds two vectors", "// kiln:kernel\r",
		},
		false: {
			"// Kiln kernels", "// kiln:kernel marks a kernel.", "// kiln: kernel Saxpy: saxpy.go:12: index out of range",
			"// //kiln:kernel", "//\t//kiln:kernel", "//go:generate go tool kiln gen", "//nolint:kernel", "// kiln: closed", "//",
		},
	} {
		for _, comment := range comments {
			if isNearMiss(comment) != want {
				t.Errorf("isNearMiss(%q) is not %t", comment, want)
			}
			if want && !MentionsKernel([]byte("package p\n\n"+comment+"\nfunc F(i int) {}\n")) {
				t.Errorf("a file with %q would not be loaded", comment)
			}
		}
	}
}
