// Package compat has no code. Its tests open what earlier releases of Kiln wrote.
//
// Each folder of testdata holds samples of one format, and is never edited or generated again.
// Launchers migrate by "kiln gen", so cmd/kiln's script upgrade.txtar tries those.
package compat
