// Gen writes the Vulkan binding from Khronos's registry.
//
// Usage: gen vk.xml output.go
package main

import (
	"bytes"
	"fmt"
	"go/format"
	"go/token"
	"log"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: gen vk.xml output.go")
	}
	data, err := os.ReadFile(os.Args[1])
	if err == nil {
		data, err = generate(data)
	}
	if err == nil {
		err = os.WriteFile(os.Args[2], data, 0o666)
	}
	if err != nil {
		log.Fatal(err)
	}
}

const header = `// Code generated from Khronos's vk.xml by gen. DO NOT EDIT.

package vk

import (
	"runtime"
	"structs"
	"unsafe"

	"github.com/gokiln/kiln/internal/runtime/driver/native"
)

`

type generator struct {
	*index
	declared map[string]string // Go source, by the type's name
}

func generate(registry []byte) ([]byte, error) {
	x, err := readIndex(registry)
	if err != nil {
		return nil, err
	}
	g := generator{x, map[string]string{}}
	var table, load, methods bytes.Buffer
	for _, name := range commands {
		c := x.commands["vk"+name]
		if c == nil {
			return nil, fmt.Errorf("the registry lacks vk%s", name)
		}
		fmt.Fprintf(&table, "vk%s uintptr\n", name)
		fmt.Fprintf(&load, "vk%s: find(%q),\n", name, "vk"+name)
		methods.WriteString(g.command(name, c))
	}
	for _, name := range structures {
		if x.types["Vk"+name] == nil {
			return nil, fmt.Errorf("the registry lacks Vk%s", name)
		}
		g.named("Vk" + name)
	}
	out := bytes.NewBufferString(header)
	fmt.Fprintf(out, "// Commands holds the addresses of Vulkan's functions.\ntype Commands struct {\n%s}\n\n", &table)
	fmt.Fprintf(out, "// Resolve asks find for each function.\nfunc Resolve(find func(name string) uintptr) *Commands {\nreturn &Commands{\n%s}\n}\n\n%s", &load, &methods)
	out.WriteString("var resultNames = map[Result]string{\n")
	for _, c := range x.constants["VkResult"] {
		fmt.Fprintf(out, "%s: %q,\n", constantName(c.name), c.name)
	}
	out.WriteString("}\n\n")
	for _, name := range slices.Sorted(maps.Keys(g.declared)) {
		out.WriteString(g.declared[name] + "\n")
	}
	return format.Source(out.Bytes())
}

var basic = map[string]string{
	"char": "byte", "uint8_t": "byte", "uint32_t": "uint32", "int32_t": "int32", "uint64_t": "uint64", "float": "float32",
	"size_t": "uintptr", "VkDeviceSize": "uint64", "VkDeviceAddress": "uint64", "VkBool32": "Bool",
}

// named returns the Go name of a type, and declares it if need be.
func (g generator) named(name string) string {
	if strings.HasPrefix(name, "PFN_") {
		return "uintptr"
	}
	if b, ok := basic[name]; ok {
		return b
	}
	name = flagsName(name)
	short := strings.TrimPrefix(name, "Vk")
	if _, ok := g.declared[name]; ok {
		return short
	}
	g.declared[name] = ""
	switch t := g.types[name]; {
	case slices.Contains(opaque, name):
		g.declared[name] = "type " + short + " struct{}\n"
	case t.Category == "struct":
		g.declared[name] = g.structure(short, t)
	case t.Type == "VK_DEFINE_HANDLE":
		g.declared[name] = "type " + short + " uintptr\n"
	case t.Category == "handle" || t.Type == "VkFlags64":
		g.declared[name] = g.enumeration(name, "uint64")
	case t.Category == "bitmask":
		g.declared[name] = g.enumeration(name, "uint32")
	default:
		g.declared[name] = g.enumeration(name, "int32")
	}
	return short
}

func (g generator) enumeration(name, base string) string {
	source := fmt.Sprintf("type %s %s\n", name[2:], base)
	if len(g.constants[name]) == 0 || slices.Contains(unlisted, name) {
		return source
	}
	source += "\nconst (\n"
	for _, c := range g.constants[name] {
		source += fmt.Sprintf("%s %s = %s\n", constantName(c.name), name[2:], c.value)
	}
	return source + ")\n"
}

func constantName(name string) (out string) {
	for _, word := range strings.Split(name, "_")[1:] {
		if word != "EXT" && word != "KHR" {
			word = word[:1] + strings.ToLower(word[1:])
		}
		out += word
	}
	return out
}

var pointerPrefix = regexp.MustCompile(`^(pp?|pfn)([A-Z])`)

func (g generator) structure(name string, t *typeNode) string {
	marker := "structs.HostLayout"
	if t.Members[0].Name == "sType" {
		marker = "linked"
	}
	source, methods := "type "+name+" struct {\n_ "+marker+"\n", ""
	for _, m := range t.Members {
		if !m.vulkan() {
			continue
		}
		field := pointerPrefix.ReplaceAllString(m.Name, "$2")
		source += fmt.Sprintf("%s%s %s\n", strings.ToUpper(field[:1]), field[1:], g.typeOf(m))
		if m.Values != "" {
			methods = fmt.Sprintf("\nfunc (*%s) structureType() StructureType { return %s }\n", name, g.values[m.Values])
		}
	}
	return source + "}\n" + methods
}

func (g generator) typeOf(d declaration) string {
	stars := strings.Repeat("*", strings.Count(d.Text, "*"))
	if d.Name == "pHostPointer" {
		return "uintptr" // the start of a page, which the garbage collector must not follow
	}
	if d.Type == "void" {
		return stars[1:] + "unsafe.Pointer"
	}
	if d.Length != "" {
		stars = "[" + g.values[d.Length] + "]"
	}
	return arrayLength.FindString(d.Text) + stars + g.named(d.Type)
}

func (g generator) command(name string, c *commandNode) string {
	var params, args, keep string
	for _, p := range c.Params {
		if !p.vulkan() {
			continue
		}
		if p.Type == "VkAllocationCallbacks" {
			args += ", 0"
			continue
		}
		if token.IsKeyword(p.Name) {
			p.Name += "_"
		}
		goType := g.typeOf(p)
		params += p.Name + " " + goType + ", "
		switch {
		case goType == "unsafe.Pointer":
			args += ", native.AddressOf(" + p.Name + ")"
		case goType[0] == '*':
			args += ", native.AddressOf(unsafe.Pointer(" + p.Name + "))"
		default:
			args += ", uintptr(" + p.Name + ")"
			continue
		}
		keep += "runtime.KeepAlive(" + p.Name + ")\n"
	}
	head := fmt.Sprintf("func (c *Commands) %s(%s)", name, params)
	width := ""
	if c.Proto.Type == "void" || c.Proto.Type == "VkResult" {
		width = "32"
	}
	call := fmt.Sprintf("native.Call%s(c.vk%s%s)\n%s", width, name, args, keep)
	if c.Proto.Type == "void" {
		return fmt.Sprintf("%s {\n%s}\n\n", head, call)
	}
	result := g.named(c.Proto.Type)
	if result == "Result" {
		return fmt.Sprintf("%s error {\nresult := %sreturn check(%q, Result(result))\n}\n\n", head, call, "vk"+name)
	}
	return fmt.Sprintf("%s %s {\nresult := %sreturn %s(result)\n}\n\n", head, result, call, result)
}
