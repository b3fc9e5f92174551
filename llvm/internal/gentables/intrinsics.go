package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
)

var releases = []string{"14", "15", "22"}

type reference struct {
	Def string `json:"def"`
}

// A record is the part of a TableGen record that describes an intrinsic, a type or a property.
type record struct {
	Classes        []string `json:"!superclasses"`
	LLVMName       string
	TargetPrefix   string
	RetTypes       []reference
	ParamTypes     []reference
	IntrProperties []reference
	VT             reference
	Number         int
	ArgNo          int
}

// intrinsicTable has a line for each signature that some release gives an intrinsic that no
// target owns: the name, the results, a colon and the parameters. A "!" marks an immediate.
func intrinsicTable() (string, error) {
	lines := map[string]bool{}
	for _, version := range releases {
		records, err := loadRecords(version)
		if err != nil {
			return "", err
		}
		for name, r := range records {
			if slices.Contains(r.Classes, "Intrinsic") && r.TargetPrefix == "" {
				lines[signature(name, r, records)] = true
			}
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(lines)), "\n") + "\n", nil
}

func loadRecords(version string) (map[string]record, error) {
	dir := includeDir(version)
	out, err := exec.Command("llvm-tblgen-"+version, "--dump-json", "-I", dir, dir+"/llvm/IR/Intrinsics.td").Output()
	if err != nil {
		return nil, err
	}
	var raw map[string]json.RawMessage
	if err := json.Unmarshal(out, &raw); err != nil {
		return nil, err
	}
	records := map[string]record{}
	for name, text := range raw {
		// Entries of other shapes are of no interest.
		if r := (record{}); json.Unmarshal(text, &r) == nil {
			records[name] = r
		}
	}
	return records, nil
}

func signature(def string, r record, records map[string]record) string {
	words := []string{nameOf(def, r)}
	for _, t := range r.RetTypes {
		words = append(words, pattern(t.Def, records))
	}
	words = append(words, ":")
	first := len(words)
	for _, t := range r.ParamTypes {
		words = append(words, pattern(t.Def, records))
	}
	for _, i := range immediates(r, records) {
		words[first+i] += "!"
	}
	return strings.Join(words, " ")
}

var derivedPatterns = map[string]string{
	"LLVMMatchType": "same", "LLVMVectorElementType": "elem", "LLVMScalarOrSameVectorWidth": "mask",
	"LLVMVectorOfAnyPointersToElt": "ptrs", "LLVMPointerToElt": "ptr", "LLVMOneNthElementsVectorType": "part",
}

func pattern(def string, records map[string]record) string {
	r := records[def]
	if word, ok := derivedPatterns[r.Classes[len(r.Classes)-1]]; ok && word != "ptr" {
		return fmt.Sprintf("%s=%d", word, r.Number)
	}
	switch {
	case slices.Contains(r.Classes, "LLVMAnyPointerType"):
		return "anyptr"
	case strings.Contains(r.Classes[len(r.Classes)-1], "Pointer"):
		return "ptr"
	case strings.HasPrefix(def, "llvm_"):
		return strings.TrimSuffix(strings.TrimPrefix(def, "llvm_"), "_ty")
	}
	return "other"
}

// immediateTable lists the intrinsics of targets that take immediates, by their shape: a "!" or a
// "-" for each parameter. An intrinsic is left out if releases give it different shapes.
func immediateTable() (string, error) {
	shapes := map[string]string{}
	for _, version := range releases {
		records, err := loadRecords(version)
		if err != nil {
			return "", err
		}
		for def, r := range records {
			if !slices.Contains(r.Classes, "Intrinsic") || r.TargetPrefix == "" {
				continue
			}
			shape := bytes.Repeat([]byte("-"), len(r.ParamTypes))
			for _, i := range immediates(r, records) {
				if i < len(shape) {
					shape[i] = '!'
				}
			}
			name := nameOf(def, r)
			if old, seen := shapes[name]; seen && old != string(shape) {
				shape = nil
			}
			shapes[name] = string(shape)
		}
	}
	lines := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		if shape := shapes[name]; strings.Contains(shape, "!") {
			lines[shape] = cmp.Or(lines[shape], shape) + " " + name
		}
	}
	return strings.Join(slices.Sorted(maps.Values(lines)), "\n") + "\n", nil
}

func nameOf(def string, r record) string {
	return strings.TrimPrefix(cmp.Or(r.LLVMName, strings.ReplaceAll(strings.TrimPrefix(def, "int_"), "_", ".")), "llvm.")
}

// immediates returns the indexes of the parameters that must be immediates.
func immediates(r record, records map[string]record) (indexes []int) {
	for _, p := range r.IntrProperties {
		if property := records[p.Def]; slices.Contains(property.Classes, "ImmArg") {
			indexes = append(indexes, property.ArgNo-1)
		}
	}
	return indexes
}
