package profile

import (
	"encoding/binary"
	"os"
	"runtime"
)

// The numbers of the fields in pprof's profile.proto.
const (
	profileSampleType, profileSample, profileMapping, profileLocation, profileFunction = 1, 2, 3, 4, 5
	profileString, profileStart, profileDuration, profileDefaultType                   = 6, 9, 10, 14

	typeName, typeUnit                                             = 1, 2
	sampleLocation, sampleValue, sampleLabel                       = 1, 2, 3
	labelKey, labelText                                            = 1, 2
	mappingID, mappingFile, mappingHasFunctions, mappingHasInlines = 1, 5, 7, 10
	locationID, locationMapping, locationLine                      = 1, 2, 4
	lineFunction, lineNumber                                       = 1, 2
	functionID, functionName, functionFile                         = 1, 2, 4
)

// A message is a protocol buffer. Its methods are kept out of line, for the size of programs.
type message []byte

//go:noinline
func (m message) number(field int, n int64) message {
	return binary.AppendUvarint(append(m, byte(field<<3)), uint64(n))
}

//go:noinline
func (m message) bytes(field int, data []byte) message {
	const lengthFirst = 2
	return append(binary.AppendUvarint(append(m, byte(field<<3|lengthFirst)), uint64(len(data))), data...)
}

// An encoder writes each string, function and location where it is first needed.
type encoder struct {
	out                  message
	strings              map[string]int64
	functions, locations map[[2]int64]int64
}

// newEncoder takes the name of the value that pprof shows unasked, and the name and unit of each.
func (p *profile) newEncoder(shown string, types ...string) *encoder {
	e := &encoder{strings: map[string]int64{}, functions: map[[2]int64]int64{}, locations: map[[2]int64]int64{}}
	e.text("")
	for i := 0; i < len(types); i += 2 {
		e.add(profileSampleType, message{}.number(typeName, e.text(types[i])).number(typeUnit, e.text(types[i+1])))
	}
	program, _ := os.Executable()
	mapping := message{}.number(mappingID, 1).number(mappingFile, e.text(program))
	for field := mappingHasFunctions; field <= mappingHasInlines; field++ {
		mapping = mapping.number(field, 1) // so that pprof does not look for symbols
	}
	e.add(profileMapping, mapping)
	defaultType := e.text(shown)
	e.out = e.out.number(profileDefaultType, defaultType).number(profileStart, p.began.UnixNano()).number(profileDuration, int64(p.now()))
	return e
}

func (e *encoder) add(field int, m message) { e.out = e.out.bytes(field, m) }

func (e *encoder) text(s string) int64 {
	index, known := e.strings[s]
	if !known {
		index = int64(len(e.strings))
		e.strings[s] = index
		e.add(profileString, message(s))
	}
	return index
}

func identify(ids map[[2]int64]int64, a, b int64) (id int64, isNew bool) {
	key := [2]int64{a, b}
	if id = ids[key]; id == 0 {
		id, isNew = int64(len(ids)+1), true
		ids[key] = id
	}
	return id, isNew
}

func (e *encoder) location(f *runtime.Frame) int64 {
	name, file := e.text(f.Function), e.text(f.File)
	function, isNew := identify(e.functions, name, file)
	if isNew {
		e.add(profileFunction, message{}.number(functionID, function).number(functionName, name).number(functionFile, file))
	}
	location, isNew := identify(e.locations, function, int64(f.Line))
	if isNew {
		line := message{}.number(lineFunction, function).number(lineNumber, int64(f.Line))
		e.add(profileLocation, message{}.number(locationID, location).number(locationMapping, 1).bytes(locationLine, line))
	}
	return location
}

// sample adds a stack with a leaf of the given name. Labels are keys and values in turn.
func (e *encoder) sample(leaf string, frames []runtime.Frame, values []int64, labels ...string) {
	m := message{}.number(sampleLocation, e.location(&runtime.Frame{Function: leaf}))
	for i := range frames {
		if frames[i].Function != "runtime.goexit" {
			m = m.number(sampleLocation, e.location(&frames[i]))
		}
	}
	for _, v := range values {
		m = m.number(sampleValue, v)
	}
	for i := 0; i < len(labels); i += 2 {
		if labels[i+1] != "" {
			m = m.bytes(sampleLabel, message{}.number(labelKey, e.text(labels[i])).number(labelText, e.text(labels[i+1])))
		}
	}
	e.add(profileSample, m)
}
