package objfile

import (
	"cmp"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A CPU is the processor that an object is for.
type CPU struct {
	// Name is the same in every format: "x86_64", "i386", "arm64", "arm", "cuda", "applegpu", "amdgpu",
	// "intelgpu", "air64" and so on, or "unknown".
	Name  string
	Model string // of a GPU, such as "sm_90a", "gfx942" or "g13s", if it is known
	// Features are the settings that AMD's code depends on, as in "sramecc+:xnack-",
	// or "family" for a cubin that a fat binary offers to its whole family, as sm_100f is.
	Features string

	Type    uint32 // the format's own number: cputype, e_machine or Machine
	Subtype uint32 // Mach-O's cpusubtype, with its capability bits
}

// String gives the name, the model and its features, as in "amdgpu gfx942:xnack+".
func (c CPU) String() string {
	return strings.TrimSpace(c.Name + " " + strings.TrimSuffix(c.Model+":"+c.Features, ":"))
}

const (
	unknownCPU    = "unknown"
	cudaCPU       = "cuda"
	familyFeature = "family"
)

var cpuAliases = map[string]string{
	"amd64": "x86_64", "x86-64": "x86_64", "386": "i386", "i686": "i386", "aarch64": "arm64", "powerpc64le": "ppc64",
	"air": "air64", "nvptx": cudaCPU, "nvptx64": cudaCPU, "amdgcn": "amdgpu",
}

// Is reports whether arch is the processor's name, by Go's or LLVM's spelling too, or its model.
// A model may have features after it, as in "gfx942:xnack+", and the code must then depend on them.
func (c CPU) Is(arch string) bool {
	model, features, _ := strings.Cut(arch, ":")
	for feature := range strings.SplitSeq(features, ":") {
		if feature != "" && !slices.Contains(strings.Split(c.Features, ":"), feature) {
			return false
		}
	}
	isFamily := c.Features == familyFeature && model == c.Model+"f"
	return model != "" && (c.Name == cmp.Or(cpuAliases[model], model) || c.Model == model || isFamily)
}

var targetPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\w{1,32})(?:.*?-((?:gfx|sm_|amdgcnspirv)[\w-]{0,32})(?::([\w:+-]{0,64}))?$)?`)
})

// TargetCPU returns the processor of one of LLVM's triples, which may have a GPU's model and features after it,
// as in "amdgcn-amd-amdhsa--gfx942:xnack+". Its texts hold only letters, digits and "_-+:".
func TargetCPU(target string) CPU {
	parts := targetPattern().FindStringSubmatch(target)
	if parts == nil {
		return CPU{}
	}
	return CPU{Name: cmp.Or(cpuAliases[parts[1]], parts[1]), Model: parts[2], Features: parts[3]}
}

const (
	cpuAppleGPU macho.Cpu = 0x1000013
	cpuAMDGPU   macho.Cpu = 0x1000014
	cpuIntelGPU macho.Cpu = 0x1000015
	cpuAIR      macho.Cpu = 0x1000017
	cpuARM64_32 macho.Cpu = 0x200000c
)

var machoNames = map[macho.Cpu]string{
	macho.Cpu386: "i386", macho.CpuAmd64: "x86_64",
	macho.CpuArm: "arm", macho.CpuArm64: "arm64", cpuARM64_32: "arm64_32",
	macho.CpuPpc: "ppc", macho.CpuPpc64: "ppc64",
	cpuAppleGPU: "applegpu", cpuAMDGPU: "amdgpu", cpuIntelGPU: "intelgpu", cpuAIR: "air64",
}

// machoVariants are the subtypes that Apple's tools name as architectures of their own.
var machoVariants = map[macho.Cpu]map[uint32]string{
	macho.CpuAmd64: {8: "x86_64h"},
	macho.CpuArm64: {2: "arm64e"},
	macho.CpuArm:   {6: "armv6", 9: "armv7", 11: "armv7s", 12: "armv7k"},
}

var appleGPUModels = map[uint32]string{
	290: "g13p", 322: "g13g", 530: "g13s", 562: "g13c", 594: "g13d",
	370: "g14p", 402: "g14g", 434: "g14s", 498: "g14d",
	610: "g15p", 275: "g15g", 419: "g15s", 435: "g16p", 339: "g17g",
}

func machoCPU(cpu macho.Cpu, subtype uint32) CPU {
	const capabilityBits = 0xff000000
	variant := subtype &^ capabilityBits
	c := CPU{Name: cmp.Or(machoVariants[cpu][variant], machoNames[cpu], unknownCPU), Type: uint32(cpu), Subtype: subtype}
	if cpu == cpuAppleGPU {
		c.Model = appleGPUModels[variant]
	}
	return c
}

// elfNames are the machines whose name here is not ELF's own in lower case.
var elfNames = map[elf.Machine]string{
	elf.EM_386: "i386", elf.EM_AARCH64: "arm64", elf.EM_INTEL205: "intelgpu", elf.EM_NONE: unknownCPU,
}

func elfCPU(machine elf.Machine, bits int) CPU {
	name, known := strings.CutPrefix(machine.String(), "EM_")
	if !known || strings.Contains(name, "+") {
		name = unknownCPU
	}
	if bits == 64 && (machine == elf.EM_RISCV || machine == elf.EM_LOONGARCH || machine == elf.EM_MIPS) {
		name += "64"
	}
	return CPU{Name: cmp.Or(elfNames[machine], strings.ToLower(name)), Type: uint32(machine)}
}

var coffMachines = map[uint16]struct {
	name string
	bits int
}{
	pe.IMAGE_FILE_MACHINE_I386:        {"i386", 32},
	pe.IMAGE_FILE_MACHINE_AMD64:       {"x86_64", 64},
	pe.IMAGE_FILE_MACHINE_ARM:         {"arm", 32},
	pe.IMAGE_FILE_MACHINE_ARMNT:       {"arm", 32},
	pe.IMAGE_FILE_MACHINE_ARM64:       {"arm64", 64},
	0xa641:                            {"arm64ec", 64},
	0xa64e:                            {"arm64x", 64},
	pe.IMAGE_FILE_MACHINE_IA64:        {"ia_64", 64},
	pe.IMAGE_FILE_MACHINE_RISCV64:     {"riscv64", 64},
	pe.IMAGE_FILE_MACHINE_LOONGARCH64: {"loongarch64", 64},
}

// isGPUCode reports whether o is native code from Apple's compilers.
func (o *Object) isGPUCode() bool {
	cpu := macho.Cpu(o.CPU.Type)
	return o.Format == MachO && (cpu == cpuAppleGPU || cpu == cpuAMDGPU || cpu == cpuIntelGPU)
}

func typeName[T comparable](names map[T]string, value T) string {
	return cmp.Or(names[value], "unknown")
}
