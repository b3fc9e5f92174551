// Package compat has no code. Its tests open what earlier releases of Kiln wrote.
//
// Each folder of testdata holds samples of one format, and is never edited or generated again.
package compat
