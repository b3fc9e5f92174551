// Package variables tests that kernels see package variables as the running program has them, with plain Go as the judge.
package variables
