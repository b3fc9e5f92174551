package objfile

// An EntryPoint is a kernel that a program can launch, with what it takes of the GPU.
type EntryPoint struct {
	Name string // as the symbol has it, so mangled if it is C++
	// Resources is nil where they are not yet settled, as in PTX.
	Resources *Resources
}

// Resources are the figures that bound how many threads of a kernel run at once.
type Resources struct {
	Registers       int // of each thread; on AMD's GPUs, the vector registers
	ScalarRegisters int // of each wavefront, on AMD's GPUs
	// SharedMemory is the bytes of each group, without those that a launch adds. Like cuobjdump's figure,
	// it includes the 1,024 that NVIDIA reserves from sm_90 on.
	SharedMemory int64
	// Stack is the bytes of each thread's private memory, or -1 if a recursion or the linker leaves that open.
	Stack int64
}

// EntryPoints returns the kernels of a cubin, of an AMD code object or of PTX, in the order of the file.
// Other objects have none. For Apple's GPUs, see [File.Kernels].
func (o *Object) EntryPoints() ([]EntryPoint, error) {
	if o.entryPoints == nil {
		return nil, nil
	}
	r := o.reader()
	entries := o.entryPoints(r)
	if r.err != nil {
		return nil, r.err
	}
	return entries, nil
}
