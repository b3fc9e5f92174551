package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// A grammar is one of Khronos's JSON files.
type grammar struct {
	Major        int `json:"major_version"`
	Minor        int `json:"minor_version"`
	Revision     int
	Instructions []instruction
	Kinds        []kind `json:"operand_kinds"`
}

type instruction struct {
	Name     string `json:"opname"`
	Opcode   uint32
	Aliases  []string
	Operands []operand
}

type operand struct {
	Kind       string
	Quantifier string
}

type kind struct {
	Name       string `json:"kind"`
	Category   string
	Enumerants []enumerant
	Bases      []string
}

type enumerant struct {
	Name       string `json:"enumerant"`
	Value      number
	Aliases    []string
	Parameters []operand
}

// A number is written as a JSON number or, for a bit, as a string in hexadecimal.
type number uint32

func (n *number) UnmarshalJSON(text []byte) error {
	v, err := strconv.ParseUint(strings.Trim(string(text), `"`), 0, 32)
	*n = number(v)
	return err
}

func readGrammar(path string) (*grammar, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	g := new(grammar)
	if err := json.Unmarshal(text, g); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return g, nil
}

// An extension ties a grammar file to the name that modules import, which the file does not state.
type extension struct {
	file, name string
	versioned  bool
	*grammar
}

// The first match counts, so an exact name comes before a prefix of it.
var extensions = []extension{
	{file: "glsl.std.450", name: "GLSL.std.450"},
	{file: "opencl.std.100", name: "OpenCL.std"},
	{file: "debuginfo", name: "DebugInfo"},
	{file: "opencl.debuginfo.100", name: "OpenCL.DebugInfo.100"},
	{file: "nonsemantic.shader.debuginfo.100", name: "NonSemantic.Shader.DebugInfo.100"},
	{file: "nonsemantic.shader.debuginfo", name: "NonSemantic.Shader.DebugInfo.", versioned: true},
	{file: "nonsemantic.clspvreflection", name: "NonSemantic.ClspvReflection.", versioned: true},
	{file: "nonsemantic.vkspreflection", name: "NonSemantic.VkspReflection", versioned: true},
	{file: "nonsemantic.debugbreak", name: "NonSemantic.DebugBreak"},
	{file: "nonsemantic.debugprintf", name: "NonSemantic.DebugPrintf"},
	{file: "spv-amd-gcn-shader", name: "SPV_AMD_gcn_shader"},
	{file: "spv-amd-shader-ballot", name: "SPV_AMD_shader_ballot"},
	{file: "spv-amd-shader-explicit-vertex-parameter", name: "SPV_AMD_shader_explicit_vertex_parameter"},
	{file: "spv-amd-shader-trinary-minmax", name: "SPV_AMD_shader_trinary_minmax"},
	{file: "tosa.001000.1", name: "TOSA.001000.1"},
	{file: "arm.motion-engine.100", name: "Arm.MotionEngine.100"},
}
