// Package ir is Kiln's kernel IR: typed SSA with structured control flow.
//
// A [Kernel] is one body with no calls. The body is a [Block], a list of instructions that ends
// in a terminator; conditionals and loops hold further blocks. An instruction and the value that
// it gives are one thing, a [Value]. A value can be used later in its own block, and in blocks
// nested there. It leaves a block only as an operand of the terminator, and arrives as one of
// the Results of the conditional or loop. Constants and parameters belong to no block.
//
// There are no pointers and no aggregates. Each access names a [Memory] and a byte position in it,
// so every pass and back end knows the address space and the object without analysis. Memory is
// untyped: any scalar can be read from a position that is a multiple of its size.
//
// Nothing is checked implicitly. An access out of range is undefined, unless an [OpCheck] before it
// ends the launch.
//
// Build kernels with a [Builder], or read them with [Parse]; [Kernel.String] writes that text.
// Package jit runs them, and packages spirv and ptx compile them for other hosts.
package ir
