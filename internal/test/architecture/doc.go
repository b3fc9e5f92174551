// Package architecture has no code. Its test holds the import rules of docs/architecture.md.
package architecture
