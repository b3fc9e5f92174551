// Package models describes kinds of GPU, so that tests can judge the code that each would get.
package models

import (
	"bytes"
	"slices"

	"github.com/gokiln/kiln/internal/abi"
	"github.com/gokiln/kiln/internal/backend/spirv"
	"github.com/gokiln/kiln/internal/backend/target"
	"github.com/gokiln/kiln/ir"
)

// Targets are the names of the devices' targets.
var Targets = []string{abi.TargetPTX, abi.TargetSPIRV}

var (
	required = []string{
		abi.FeatureInt8, abi.FeatureInt16, abi.FeatureInt64, abi.FeatureFloat64, abi.FeatureStorage8, abi.FeatureStorage16,
		abi.FeatureDeviceAddress, abi.FeatureMemoryModel, abi.FeatureAtomic64, abi.FeatureSharedAtomic64, abi.FeatureSubgroups, abi.FeatureSubgroupTypes,
	}
	common = slices.Concat(required, spirv.Specials, []string{abi.FeatureDot4, abi.FeatureAtomicFloat32})
	nvidia = slices.Concat(common, spirv.Float16, matrices(16, 32, 32), []string{abi.FeatureAtomicFloat64})
	rare   = []string{abi.FeatureFMA, abi.FeatureDenormals32, abi.FeatureDenormals64, abi.FeatureMatrixExtended}
	small  = slices.Concat(common, matrices(8, 8, 8), []string{abi.FeatureFloat16, abi.FeatureExactSpecials16})
)

func matrices(side, byteDepth, lanes int) []string {
	return []string{
		abi.MatrixFeature("f16", side, side, lanes), abi.MatrixFeature("bf16", side, side, lanes), abi.FeatureBFloat16,
		abi.MatrixFeature("i8", side, byteDepth, lanes),
	}
}

// Devices lists the models, the ablest of each target first.
var Devices = []abi.Target{
	{Name: abi.TargetPTX, Features: []string{abi.FeatureMMA, abi.FeatureWGMMA, abi.FeatureOverlap}, SharedBytes: 227 << 10},
	{Name: abi.TargetPTX, Features: []string{abi.FeatureMMA}, SharedBytes: 99 << 10},
	{Name: abi.TargetPTX, SharedBytes: 64 << 10},
	{Name: abi.TargetSPIRV, Features: slices.Concat(nvidia, rare), SharedBytes: 48 << 10},
	{Name: abi.TargetSPIRV, Features: nvidia, SharedBytes: 48 << 10},
	{Name: abi.TargetSPIRV, Features: slices.Concat(small, []string{abi.FeatureMatrixExtended}), SharedBytes: 32 << 10},
	{Name: abi.TargetSPIRV, Features: slices.Concat(required, spirv.Specials), SharedBytes: 32 << 10},
	{Name: abi.TargetSPIRV, Features: required, SharedBytes: 16 << 10},
}

// Programs returns the different programs that the devices of a target get for a kernel.
func Programs(k *ir.Kernel, name string) (programs []*abi.Program, err error) {
	for _, device := range Devices {
		if device.Name != name {
			continue
		}
		p, err := target.Compile(k, device)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(programs, func(other *abi.Program) bool { return bytes.Equal(body(p), body(other)) }) {
			programs = append(programs, p)
		}
	}
	return programs, nil
}

// Architectures returns the oldest and the newest that ptxas should take a program for, or the one that is both.
func Architectures(p *abi.Program) []string {
	switch {
	case slices.Contains(p.Requires, abi.FeatureOverlap):
		return []string{"sm_90"}
	case slices.Contains(p.Requires, abi.FeatureMMA):
		return []string{"sm_80", "sm_90"}
	}
	return []string{"sm_75", "sm_90"}
}

// body leaves out the lines of PTX that only name the architecture.
func body(p *abi.Program) []byte {
	if _, rest, ok := bytes.Cut(p.Code, []byte(".address_size")); ok && p.Target == abi.TargetPTX {
		return rest
	}
	return p.Code
}
