package main

import (
	"encoding/xml"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// registry is the part of vk.xml that the binding needs.
type registry struct {
	Types []*typeNode `xml:"types>type"`
	Enums []struct {
		Name   string     `xml:"name,attr"`
		Values []enumNode `xml:"enum"`
	} `xml:"enums"`
	Commands   []*commandNode `xml:"commands>command"`
	Features   []addition     `xml:"feature"`
	Extensions []addition     `xml:"extensions>extension"`
}

// apis lists the interfaces that a node belongs to, if not to all.
type apis struct {
	API string `xml:"api,attr"`
}

func (a apis) vulkan() bool {
	return a.API == "" || slices.Contains(strings.Split(a.API, ","), "vulkan")
}

type typeNode struct {
	apis
	Category string        `xml:"category,attr"`
	NameAttr string        `xml:"name,attr"`
	Name     string        `xml:"name"`
	Type     string        `xml:"type"`
	Members  []declaration `xml:"member"`
}

type commandNode struct {
	apis
	Proto  declaration   `xml:"proto"`
	Params []declaration `xml:"param"`
}

type declaration struct {
	apis
	Type   string `xml:"type"`
	Name   string `xml:"name"`
	Length string `xml:"enum"`
	Values string `xml:"values,attr"`
	Text   string `xml:",chardata"`
}

var arrayLength = regexp.MustCompile(`\[(\d+)\]`)

// An addition is a version of Vulkan or an extension.
type addition struct {
	apis
	Name   string     `xml:"name,attr"`
	Number string     `xml:"number,attr"`
	Values []enumNode `xml:"require>enum"`
}

type enumNode struct {
	apis
	Name      string `xml:"name,attr"`
	Value     string `xml:"value,attr"`
	Bit       string `xml:"bitpos,attr"`
	Offset    string `xml:"offset,attr"`
	Extension string `xml:"extnumber,attr"`
	Sign      string `xml:"dir,attr"`
	Extends   string `xml:"extends,attr"`
}

// number returns the value as Go source, or "" for an alias.
func (e enumNode) number(extension string) string {
	switch {
	case e.Bit != "":
		return "1 << " + e.Bit
	case e.Offset != "":
		if e.Extension != "" {
			extension = e.Extension
		}
		block, _ := strconv.Atoi(extension)
		offset, _ := strconv.Atoi(e.Offset)
		return e.Sign + strconv.Itoa(1_000_000_000+1000*(block-1)+offset)
	}
	return e.Value
}

type constant struct{ name, value string }

// An index finds the registry's entries by name.
type index struct {
	types     map[string]*typeNode
	commands  map[string]*commandNode
	constants map[string][]constant // by type, from the versions and the chosen extensions
	values    map[string]string     // of every constant
}

func readIndex(data []byte) (*index, error) {
	var r registry
	if err := xml.Unmarshal(data, &r); err != nil {
		return nil, err
	}
	x := &index{map[string]*typeNode{}, map[string]*commandNode{}, map[string][]constant{}, map[string]string{}}
	for _, t := range r.Types {
		if t.vulkan() {
			x.types[t.NameAttr+t.Name] = t
		}
	}
	for _, c := range r.Commands {
		if c.vulkan() {
			x.commands[c.Proto.Name] = c
		}
	}
	for _, group := range r.Enums {
		for _, e := range group.Values {
			x.addConstant(group.Name, e, "", true)
		}
	}
	for i, a := range append(r.Features, r.Extensions...) {
		for _, e := range a.Values {
			if a.vulkan() {
				x.addConstant(e.Extends, e, a.Number, i < len(r.Features) || slices.Contains(extensions, a.Name))
			}
		}
	}
	return x, nil
}

func (x *index) addConstant(group string, e enumNode, extension string, chosen bool) {
	value := e.number(extension)
	if value == "" || !e.vulkan() {
		return
	}
	x.values[e.Name] = value
	group = flagsName(group)
	if c := (constant{e.Name, value}); chosen && !slices.Contains(x.constants[group], c) {
		x.constants[group] = append(x.constants[group], c)
	}
}

// flagsName gives a bit the type of the mask that holds it.
func flagsName(name string) string { return strings.Replace(name, "FlagBits", "Flags", 1) }
