// Package arenas tests, on every device, what happens when a thread's heap or stack runs out.
package arenas
