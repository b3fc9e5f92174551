package memprof

import (
	"cmp"
	"crypto/md5"
	"encoding/binary"

	"github.com/gokiln/kiln/llvm"
)

// A Frame is a place in the source from which a call is made.
type Frame struct {
	Symbol     string // the function's linkage name
	LineOffset uint32 // from the line where the function begins
	Column     uint32
	// These are for people, and have no part in the id.
	File string
	Line uint32
	// Inlined marks a frame of a module without debug information that is known only to have been
	// inlined into Symbol.
	Inlined bool
}

// ID returns the id of f in a call stack.
func (f Frame) ID() uint64 { return ContextID([]Frame{f}) }

// ContextID returns the id of a whole context, innermost frame first, as a [Size] has it.
func ContextID(frames []Frame) uint64 {
	var data []byte
	for _, f := range frames {
		guid := md5.Sum([]byte(f.Symbol))
		data = append(data, guid[:8]...)
		data = binary.LittleEndian.AppendUint32(data, f.LineOffset)
		data = binary.LittleEndian.AppendUint32(data, f.Column)
	}
	return blake3Prefix(data)
}

// Frames returns the frames of an instruction's debug location: its own, then one for each level
// of inlining. It returns nil if there is no location.
func Frames(in *llvm.Instr) (frames []Frame) {
	for loc := in.Loc; loc != nil && len(frames) < llvm.MaxNesting; loc = loc.Child("inlinedAt") {
		function, line := loc.Subprogram(), loc.Int("line")
		frames = append(frames, Frame{
			Symbol:     cmp.Or(function.Str("linkageName"), function.Str("name")),
			LineOffset: uint32(line-function.Int("line")) & 0xffff,
			Column:     uint32(loc.Int("column")),
			File:       cmp.Or(loc.Child("scope").Child("file"), function.Child("file")).Str("filename"),
			Line:       uint32(line),
		})
	}
	return frames
}

// An Index maps ids to the frames that they stand for. A context may run through many modules.
type Index map[uint64]Frame

// Add takes in what the !callsite attachments of m say.
func (index Index) Add(m *llvm.Module) error {
	for _, f := range m.Functions {
		for in := range f.Instrs() {
			ids, err := Callsite(in)
			if err != nil {
				return placed(m, in, err)
			}
			if ids != nil {
				index.addCall(in, ids)
			}
		}
	}
	return nil
}

func (index Index) addCall(call *llvm.Instr, ids []uint64) {
	frames := Frames(call)
	byID := make(map[uint64]Frame, len(frames))
	for _, f := range frames {
		byID[f.ID()] = f
	}
	for i, id := range ids {
		// Ids that were made up, or made before the source changed, match by position alone.
		frame, proven := byID[id]
		if !proven && len(frames) == len(ids) {
			frame = frames[i]
		} else if !proven {
			frame = Frame{Symbol: call.Block.Func.Name, Inlined: i < len(ids)-1}
		}
		if old, known := index[id]; proven || !known || old.Line == 0 && (old.Inlined || frame.Line != 0) {
			index[id] = frame
		}
	}
}
