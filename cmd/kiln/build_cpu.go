package main

import (
	"flag"
	"fmt"
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/cpu"
	"github.com/gokiln/kiln/internal/backend/cpu/amd64"
	"github.com/gokiln/kiln/internal/backend/cpu/arm64"
	"github.com/gokiln/kiln/internal/backend/cpu/spmd"
	"github.com/gokiln/kiln/internal/runtime/cputhread"
)

// cpuTargets explain their code themselves.
var cpuTargets = map[string]buildTarget{
	"amd64": func(flags *flag.FlagSet) func(*buildJob) ([]buildOutput, error) {
		wide := flags.Bool("avx512", false, "use AVX-512, and not AVX2")
		return func(job *buildJob) ([]buildOutput, error) {
			if *wide {
				return buildCPU(job, amd64.Target{Wide: true}, abi.AVX512)
			}
			return buildCPU(job, amd64.Target{}, abi.AVX2)
		}
	},
	"arm64": func(*flag.FlagSet) func(*buildJob) ([]buildOutput, error) {
		return func(job *buildJob) ([]buildOutput, error) { return buildCPU(job, arm64.Target{}, abi.Neon) }
	},
}

func init() {
	for name, target := range cpuTargets {
		registerTarget(name, target)
	}
}

func buildCPU(job *buildJob, target cpu.Target, set abi.InstructionSet) ([]buildOutput, error) {
	lanes, err := cputhread.DefaultLanes()
	if err != nil {
		return nil, err
	}
	options := abi.MachineOptions{Set: set, Lanes: lanes}
	return job.eachKernel(func(k buildKernel) ([]buildOutput, error) {
		_, listing, err := cpu.Assembly(target, k.Kernel, options)
		if err != nil {
			return nil, err
		}
		code := buildOutput{name: k.file + ".s", data: fmt.Appendf(nil, "// kernel %s, for %s\n%s", k.file, set, listing)}
		if job.text {
			code.text = code.data
		}
		if job.explain {
			report, err := cpu.Explain(target, k.Kernel, options)
			if err != nil {
				return nil, err
			}
			code.text = slices.Concat(code.text, explainLanes(k.file, report))
		}
		return []buildOutput{code}, nil
	})
}

var noteReasons = map[spmd.NoteKind]string{
	spmd.Gather:     "neighbouring lanes do not load neighbouring elements",
	spmd.Scatter:    "neighbouring lanes do not store whole neighbouring elements",
	spmd.LaneByLane: "an atomic operation stays scalar",
}

func explainLanes(kernel string, report *spmd.Report) []byte {
	text := fmt.Appendf(nil, "kernel %s\n", kernel)
	if report.OneLane != "" {
		return fmt.Appendf(text, "\tit stays scalar: %s\n", report.OneLane)
	}
	text = fmt.Appendf(text, "\t%d lanes at a time\n", report.Lanes)
	if len(report.Notes) == 0 {
		return append(text, "\tnothing is gathered, scattered or done lane by lane\n"...)
	}
	said := map[string]bool{}
	for _, note := range report.Notes {
		place := ""
		if pos := note.Value.Pos; pos != nil {
			place = fmt.Sprintf("%s:%d: ", pos.File, pos.Line)
		}
		line := fmt.Sprintf("\t%s: %s\n", inert(place+string(note.Kind)), noteReasons[note.Kind])
		if !said[line] {
			text, said[line] = append(text, line...), true
		}
	}
	return text
}
