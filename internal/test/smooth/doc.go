// Package smooth tests package grad on random kernels whose results are smooth functions of their inputs, almost everywhere.
// They have loops, branches, overwritten state, and views that overlap. Package trial runs them.
package smooth
