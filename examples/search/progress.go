package main

import (
	"fmt"
	"io"
	"os"
	"time"
)

// A progress is one line that says how far the work is. A terminal sees it change in place, and a log
// gets a new one now and then.
type progress struct {
	w        io.Writer
	terminal bool
	shown    time.Time
	width    int // of what is on the terminal
}

func newProgress(f *os.File) *progress {
	info, err := f.Stat()
	return &progress{w: f, terminal: err == nil && info.Mode()&os.ModeCharDevice != 0}
}

// stage returns the function that one part of the work reports to.
func (p *progress) stage(name string) func(done, all int) {
	return func(done, all int) {
		pause := 5 * time.Second
		if p.terminal {
			pause = 100 * time.Millisecond
		}
		if done < all && time.Since(p.shown) < pause {
			return
		}
		p.shown = time.Now()
		text := fmt.Sprintf("%s: %d of %d (%d%%)", name, done, all, 100*done/max(all, 1))
		if p.terminal {
			fmt.Fprintf(p.w, "\r%-*s", p.width, text)
			p.width = len(text)
		} else {
			fmt.Fprintln(p.w, text)
		}
	}
}

// end wipes the line off a terminal.
func (p *progress) end() {
	if p.width > 0 {
		fmt.Fprintf(p.w, "\r%*s\r", p.width, "")
		p.width = 0
	}
}
