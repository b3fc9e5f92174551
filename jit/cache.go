package jit

import (
	"crypto/sha256"
	"runtime"
	"slices"
	"sync"
	"weak"
)

// A kernelCache finds a Kernel by the hash of its content, for as long as the program holds it.
type kernelCache struct {
	mu      sync.Mutex
	kernels map[[sha256.Size]byte]weak.Pointer[Kernel]
	// repeated keeps the latest kernels that Compile was given more than once. A program that
	// calls it before each launch holds none, and would otherwise lose its code to each collection.
	repeated []*Kernel
}

const maxRepeated = 64

var cache = kernelCache{kernels: map[[sha256.Size]byte]weak.Pointer[Kernel]{}}

func (c *kernelCache) find(key [sha256.Size]byte) *Kernel {
	c.mu.Lock()
	defer c.mu.Unlock()
	k := c.kernels[key].Value()
	if k != nil && !slices.Contains(c.repeated, k) {
		c.repeated = append(c.repeated, k)
		c.repeated = slices.Delete(c.repeated, 0, max(len(c.repeated)-maxRepeated, 0))
	}
	return k
}

// add returns k, or its equal if another goroutine has added one first.
func (c *kernelCache) add(key [sha256.Size]byte, k *Kernel) *Kernel {
	c.mu.Lock()
	defer c.mu.Unlock()
	if first := c.kernels[key].Value(); first != nil {
		return first
	}
	c.kernels[key] = weak.Make(k)
	runtime.AddCleanup(k, c.forget, key)
	return k
}

func (c *kernelCache) forget(key [sha256.Size]byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.kernels[key].Value() == nil {
		delete(c.kernels, key)
	}
}
