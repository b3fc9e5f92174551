package abi

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A queue's status has two parts, which start as zeros. The gate is read by every launch and
// changed atomically, so it belongs in device memory. The report is only written, and rarely, so
// it can be host memory that a driver reads without a copy. Their offsets do not overlap: a host
// may give one buffer of StatusSize bytes as both.
const (
	// The first thread to fault swaps its launch's number into GateOwner and fills the report.
	// An element kernel does nothing if GateOwner is set. A group kernel's threads must agree, so
	// it does nothing only if GateOwner is another launch's, or GateSealed is set. A driver that
	// replays launches with the same numbers copies GateOwner to GateSealed after each replay.
	GateOwner     = 0  // u32
	GateSealed    = 4  // u32
	GateLogLength = 8  // u32: bytes of the log that threads have claimed
	GateLock      = 12 // u32: held during a 64-bit atomic operation, on a target that has none
	GateSize      = 16

	ReportLaunch   = 44 // u32: the header's number of the launch that has faulted, or 0
	ReportSite     = 16 // u32: 1 + the index in Sites of the fault, or 0
	ReportProgram  = 20 // u32
	ReportOperands = 24 // 2 x u64, each the operand's bits, extended with zeros
	ReportLogFull  = 40 // u32: not zero if output was dropped
	// The log is a run of entries, ended by zeros or by its end: 1 + the site's index as a u32,
	// the program's number as a u32, and a u64 for each operand.
	ReportLog = 48
	LogSize   = ReportPlace - 8 - ReportLog // a full log is ended by zeros too
	// Where the fault was, for each axis: the group as a u32, and as another the thread in it, or
	// for an element kernel the index less the first of the group's tile.
	ReportPlace = StatusSize - 3*PlaceStride
	PlaceStride = 8
	StatusSize  = ReportLog + 1<<18
)

// A Site is a check or a print in a kernel.
type Site struct {
	File     string
	Line     int
	Text     string   // with the placeholders of the IR's check and print
	Operands []string // their IR types: bool, integers, f32 or f64
	Calls    string   // as in a Fault
	// Rank and Tile are the program's, and say how to read ReportPlace. Tile is zero if that is not written.
	Rank int
	Tile [3]int
}

// Fault returns the fault that the site reports for these operands.
func (s *Site) Fault(kernel string, operands []uint64) *Fault {
	message := s.Format(operands)
	// Go leaves out the other bound when the first operand is negative.
	if what, _, ok := strings.Cut(s.Text, " out of range ["); ok && len(s.Operands) == 2 && s.operand(0, operands)[0] == '-' {
		bounds, _, _ := strings.Cut(s.Text[len(what):], "]")
		if strings.Count(bounds, "{}") == 2 {
			i := strings.LastIndex(bounds, "{}")
			bounds = bounds[:i] + bounds[i+2:]
		}
		short := Site{Text: what + bounds + "]", Operands: s.Operands}
		message = short.Format(operands)
	}
	return &Fault{Kernel: kernel, File: s.File[strings.LastIndexByte(s.File, '/')+1:], Line: s.Line, Message: message, Calls: s.Calls}
}

// Format fills the placeholders in the site's text. "{}" shows an operand as Go's println does,
// "{+}" a float with its sign, and "{s}" the bytes of a u64, from the lowest up to the first zero.
func (s *Site) Format(operands []uint64) string {
	var out strings.Builder
	next := 0
	for text := s.Text; text != ""; {
		var skip int
		switch {
		case strings.HasPrefix(text, "{{"):
			out.WriteByte('{')
			skip = 2
		case strings.HasPrefix(text, "{}"):
			out.WriteString(s.operand(next, operands))
			next, skip = next+1, 2
		case strings.HasPrefix(text, "{+}"):
			number := s.operand(next, operands)
			if number[0] != '-' && number[0] != '+' {
				out.WriteByte('+')
			}
			out.WriteString(number)
			next, skip = next+1, 3
		case strings.HasPrefix(text, "{s}") && next < len(operands):
			chunk, _, _ := strings.Cut(string(binary.LittleEndian.AppendUint64(nil, operands[next])), "\x00")
			out.WriteString(chunk)
			next, skip = next+1, 3
		default:
			out.WriteByte(text[0])
			skip = 1
		}
		text = text[skip:]
	}
	return out.String()
}

func (s *Site) operand(i int, operands []uint64) string {
	if i >= len(operands) || i >= len(s.Operands) {
		return "?"
	}
	bits := operands[i]
	switch s.Operands[i] {
	case "bool":
		return strconv.FormatBool(bits != 0)
	case "i8":
		return strconv.Itoa(int(int8(bits)))
	case "i16":
		return strconv.Itoa(int(int16(bits)))
	case "i32":
		return strconv.Itoa(int(int32(bits)))
	case "i64":
		return strconv.FormatInt(int64(bits), 10)
	case "f32":
		return strconv.FormatFloat(float64(math.Float32frombits(uint32(bits))), 'g', -1, 32)
	case "f64":
		return strconv.FormatFloat(math.Float64frombits(bits), 'g', -1, 64)
	}
	return strconv.FormatUint(bits, 10)
}

// A Lookup finds the kernel's name and sites for a program's number.
type Lookup func(program uint32) (kernel string, sites []Site)

// Pending reports whether a report holds a fault or output.
func Pending(report []byte) bool {
	return binary.LittleEndian.Uint32(report[ReportSite:])|binary.LittleEndian.Uint32(report[ReportLog:]) != 0
}

// ReadReport returns the output and the fault, if any, in a report that no launch is writing.
func ReadReport(report []byte, lookup Lookup) (output string, fault *Fault) {
	le := binary.LittleEndian
	var out strings.Builder
	for log := report[ReportLog:]; len(log) >= 8; {
		_, sites := lookup(le.Uint32(log[4:]))
		index := int64(le.Uint32(log)) - 1
		if index < 0 || index >= int64(len(sites)) || len(log) < 8+8*len(sites[index].Operands) {
			break
		}
		site := &sites[index]
		out.WriteString(site.Format(words(log[8:], len(site.Operands))))
		log = log[8+8*len(site.Operands):]
	}
	if le.Uint32(report[ReportLogFull:]) != 0 {
		fmt.Fprintf(&out, "kiln: further output was dropped: a queue holds %d KiB between waits\n", StatusSize>>10)
	}
	if index := int64(le.Uint32(report[ReportSite:])) - 1; index >= 0 {
		kernel, sites := lookup(le.Uint32(report[ReportProgram:]))
		fault = &Fault{Kernel: kernel, Message: "the fault record is damaged"}
		if index < int64(len(sites)) {
			fault = sites[index].Fault(kernel, words(report[ReportOperands:], 2))
			fault.Place = sites[index].place(report)
		}
	}
	return out.String(), fault
}

func (s *Site) place(report []byte) Place {
	if s.Tile == [3]int{} {
		return Place{}
	}
	var group, within, index [3]int
	for axis, pair := range words(report[ReportPlace:], 3) {
		group[axis], within[axis] = int(uint32(pair)), int(pair>>32)
		index[axis] = group[axis]*s.Tile[axis] + within[axis]
	}
	if s.Rank == 0 {
		return AtThread(group, within)
	}
	return AtIndex(index[:s.Rank]...)
}

func words(data []byte, n int) []uint64 {
	out := make([]uint64, n)
	for i := range out {
		out[i] = binary.LittleEndian.Uint64(data[8*i:])
	}
	return out
}
