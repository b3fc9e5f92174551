package main

import (
	"flag"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/target"
	"github.com/gokiln/kiln/ptx"
)

func init() {
	registerTarget(abi.TargetPTX, func(*flag.FlagSet) func(*buildJob) ([]buildOutput, error) { return buildPTX })
}

func buildPTX(job *buildJob) ([]buildOutput, error) {
	return job.eachKernel(func(k buildKernel) ([]buildOutput, error) {
		m, err := ptx.Compile(k.Kernel, ptx.Options{Lines: true})
		if err != nil {
			return nil, err
		}
		code := buildOutput{name: k.file + ".ptx", data: m.Text}
		if job.text {
			code.text = m.Text
		}
		return []buildOutput{code, {name: k.file + ".json", data: m.JSON}}, target.Dump(k.Name, abi.TargetPTX, m.Text)
	})
}
