// Package selftest is "kiln devices -test": the one test that ships, for machines that have no checkout and no Go.
//
// It uses each part of the host API, and then replays the test kernels against a recording of what they did as plain Go.
// Each device is tested in a process of its own, which is started again if a driver ends it.
package selftest

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

const (
	// childVariable holds a job. The program that has it must call Serve.
	childVariable = "KILN_SELFTEST_JOB"
	maxRestarts   = 5
	shownFailures = 12
	shownLines    = 8
)

// patience is how long one check may take before its process is ended.
var patience = 2 * time.Minute

// A job is what a child process does.
type job struct {
	Device string
	First  int // of the checks
	Until  time.Time
}

// An event is a line from the child: that a check starts, or how it has ended.
type event struct {
	Check    string
	Checks   int // in all
	Ended    bool
	Problem  string
	Lacking  bool // the problem is only that the device cannot run it
	Restarts bool // the device is of no further use to this process
}

// A Report is how a device did.
type Report struct {
	Passed, Checks int
	Failed         []string // a paragraph for each
	Lacking        []string
	Took           time.Duration
}

// Run tests a device for about that long, by starting the command once or more.
func Run(device string, length time.Duration, command []string) *Report {
	start, r := time.Now(), new(Report)
	for restarts := 0; restarts <= maxRestarts; restarts++ {
		if !r.runChild(job{device, r.done(), start.Add(length)}, command) {
			break
		}
	}
	r.Took = time.Since(start)
	return r
}

func (r *Report) done() int { return r.Passed + len(r.Failed) + len(r.Lacking) }

// runChild reports whether another process should go on where this one has stopped.
func (r *Report) runChild(j job, command []string) bool {
	encoded, _ := json.Marshal(j)
	var messages strings.Builder
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env, cmd.Stderr = append(os.Environ(), childVariable+"="+string(encoded)), &messages
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		r.fail("starting", err.Error())
		return false
	}
	hang := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }) // which fails only if it has ended
	last := r.read(out, func() { hang.Reset(patience) })
	err = cmd.Wait()
	if !hang.Stop() {
		err = fmt.Errorf("no end after %v", patience)
	}
	switch {
	case err == nil:
		return last.Restarts
	case last.Check == "":
		r.fail("opening", fmt.Sprintf("%v\n%s", err, &messages))
	case last.Ended:
		r.fail("closing", fmt.Sprintf("%v\n%s", err, &messages))
	default:
		r.fail(last.Check, fmt.Sprintf("the process ended: %v\n%s", err, &messages))
		return true
	}
	return false
}

// read takes the child's events, and returns the last. It passes over what a driver prints among them.
func (r *Report) read(out io.Reader, alive func()) (last event) {
	lines := bufio.NewReader(out)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return last
		}
		var e event
		if json.Unmarshal(line, &e) != nil || e.Check == "" {
			continue
		}
		alive()
		last, r.Checks = e, e.Checks
		switch {
		case !e.Ended:
		case e.Problem == "":
			r.Passed++
		case e.Lacking:
			r.Lacking = append(r.Lacking, e.Problem)
		default:
			r.fail(e.Check, e.Problem)
		}
	}
}

func (r *Report) fail(check, problem string) {
	lines := strings.Split(strings.TrimSpace(problem), "\n")
	r.Failed = append(r.Failed, check+": "+strings.Join(lines[:min(len(lines), shownLines)], "\n    "))
}

// Err returns an error unless the device ran some checks, and failed none.
func (r *Report) Err() error {
	if len(r.Failed) > 0 || r.Passed == 0 {
		return errors.New("the self-test failed")
	}
	return nil
}

// String returns a line of totals, and then the first of the failures.
func (r *Report) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%d passed, %d failed, %d not supported", r.Passed, len(r.Failed), len(r.Lacking))
	if left := r.Checks - r.done(); left > 0 {
		fmt.Fprintf(&out, ", %d not reached", left)
	}
	fmt.Fprintf(&out, ", in %v", r.Took.Round(time.Second/10))
	for _, failure := range r.Failed[:min(len(r.Failed), shownFailures)] {
		fmt.Fprintf(&out, "\nFAIL %s", failure)
	}
	if len(r.Lacking) > 0 {
		fmt.Fprintf(&out, "\nfor example, %s", r.Lacking[0])
	}
	return out.String()
}
