// Package profile writes what devices spend their time and memory on, in pprof's format.
// Every program that launches kernels links it, so it does without pprof's own library.
package profile

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/gokiln/kiln/internal/runtime/host"
)

// The files of a profile.
const (
	TimeFile   = "time.pprof"
	MemoryFile = "memory.pprof"
)

// running is what is being profiled. A closed device keeps its folder's profile here until it is
// stopped, so that the devices which a program opens one after another add up.
var running = struct {
	sync.Mutex
	profiles map[string]*profile // by folder
	devices  map[*host.Device]bool
}{profiles: map[string]*profile{}, devices: map[*host.Device]bool{}}

// A profile gathers the figures of all devices that share a folder.
type profile struct {
	dir     string
	began   time.Time
	members int // not yet stopped; guarded by running

	mu      sync.Mutex
	work    table
	memory  table
	buffers map[*host.Allocation]*buffer // that are open
	longest time.Duration                // life of a buffer that has been closed
	unsaved bool
	over    bool // the folder may be another profile's by now
	timing  bool // a timer will call catchUp

	saving sync.Mutex
	rested time.Duration // when saving will have taken no more than its share of the time
	warned bool
}

// FromEnvironment profiles d until it is closed, if KILN_PROFILE names a folder.
func FromEnvironment(d *host.Device) error {
	dir := os.Getenv("KILN_PROFILE")
	if dir == "" {
		return nil
	}
	if _, err := start(d, dir); err != nil {
		return fmt.Errorf("kiln: KILN_PROFILE=%q: %w", dir, err)
	}
	return nil
}

// Start is described by StartProfile in package kiln.
func Start(d *host.Device, dir string) (stop func() error, err error) {
	w, err := start(d, dir)
	if err != nil {
		return nil, fmt.Errorf("kiln: start profile: %w", err)
	}
	return w.stop, nil
}

func start(d *host.Device, dir string) (*watcher, error) {
	dir, err := absolute(dir)
	if err = cmp.Or(err, d.Err()); err != nil {
		return nil, err
	}
	running.Lock()
	defer running.Unlock()
	if running.devices[d] {
		return nil, errors.New("the device is being profiled already, by KILN_PROFILE or an earlier call")
	}
	p := running.profiles[dir]
	if p == nil {
		p = &profile{dir: dir, began: time.Now(), buffers: map[*host.Allocation]*buffer{}}
		if err := p.save(); err != nil {
			return nil, err
		}
	}
	running.profiles[dir], running.devices[d] = p, true
	p.members++
	w := &watcher{profile: p, device: d, name: d.Info.Name(), queues: []*queue{newQueue(d.Queue, 0)}}
	w.detach = d.Observe(w)
	return w, nil
}

// absolute keeps a profile in its place when the program changes its folder.
func absolute(dir string) (string, error) {
	if dir == "" {
		return "", errors.New("the folder has no name")
	}
	if filepath.IsAbs(dir) {
		return filepath.Clean(dir), nil
	}
	current, err := syscall.Getwd()
	return filepath.Join(current, dir), err
}

func (p *profile) leave() {
	running.Lock()
	defer running.Unlock()
	if p.members--; p.members == 0 {
		delete(running.profiles, p.dir)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.over = true
	}
}

func (p *profile) now() time.Duration { return time.Since(p.began) }
