package support

// DoOnce is sync.Once.Do for a thread's own variable.
func DoOnce(done *uint32, f func()) {
	if *done == 0 {
		*done = 1
		f()
	}
}

// Once has sync.OnceValues and its kin as methods, of which the translation can make instances.
// With now, f is called at once, so that the function which is returned writes nothing and can lie in a table.
type Once[A, B any] struct{}

// OnceValues is that of package sync.
func (Once[A, B]) OnceValues(f func() (A, B), now bool) func() (A, B) {
	var a A
	var b B
	if now {
		a, b = f()
		return func() (A, B) { return a, b }
	}
	var called, returned bool
	var failure any
	call := func() {
		defer func() { failure = recover() }()
		a, b = f()
		returned = true
	}
	return func() (A, B) {
		if !called {
			called = true
			call()
		}
		if !returned {
			panic(failure)
		}
		return a, b
	}
}

// OnceValue is that of package sync.
func (o Once[A, B]) OnceValue(f func() A, now bool) func() A {
	both := o.OnceValues(func() (_ A, none B) { return f(), none }, now)
	return func() A {
		a, _ := both()
		return a
	}
}

// OnceFunc is that of package sync.
func (o Once[A, B]) OnceFunc(f func(), now bool) func() {
	both := o.OnceValues(func() (a A, b B) { f(); return a, b }, now)
	return func() { both() }
}
