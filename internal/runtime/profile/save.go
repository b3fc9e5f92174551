package profile

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gokiln/kiln/internal/atomicfile"
)

// Go has no hook at a program's end, so a profile is saved whenever the program has waited for
// a device, as far as a budget of time allows, and else by a timer.
const (
	saveShare = 100                    // saving takes this part of the time at most,
	saveBurst = 100 * time.Millisecond // and this much more
	saveDelay = time.Second
)

func (p *profile) save() error {
	p.saving.Lock()
	defer p.saving.Unlock()
	return p.write()
}

// saveIfCheap reports whether it tried.
func (p *profile) saveIfCheap() bool {
	if !p.saving.TryLock() {
		return false
	}
	defer p.saving.Unlock()
	if p.rested > p.now()+saveBurst*saveShare {
		return false
	}
	p.warn(p.write())
	return true
}

// warn tells of a failure that may reach no caller. The caller holds p.saving.
func (p *profile) warn(err error) {
	if err != nil && !p.warned {
		p.warned = true
		fmt.Fprintln(os.Stderr, "kiln: save profile:", err)
	}
}

// changed sees to it that the files follow. The caller holds p.mu.
func (p *profile) changed() {
	p.unsaved = true
	if !p.timing {
		p.timing = true
		time.AfterFunc(saveDelay, p.catchUp)
	}
}

func (p *profile) catchUp() {
	p.mu.Lock()
	unsaved := p.unsaved && !p.over
	p.timing = false
	p.mu.Unlock()
	if unsaved && !p.saveIfCheap() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.unsaved {
			p.changed()
		}
	}
}

func (p *profile) write() error {
	p.mu.Lock()
	from := p.now()
	work, memory := p.encodeWork(), p.encodeMemory()
	p.unsaved = false
	p.mu.Unlock()
	err := cmp.Or(os.MkdirAll(p.dir, 0o777),
		atomicfile.WriteBytes(filepath.Join(p.dir, TimeFile), work),
		atomicfile.WriteBytes(filepath.Join(p.dir, MemoryFile), memory))
	p.rested = max(p.rested, from) + (p.now()-from)*saveShare
	return err
}
