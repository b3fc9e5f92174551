// Package plain writes and reads Kiln's own descriptions of kernels: structs of integers, bools and strings,
// with slices, arrays, pointers and maps by string. The text is JSON, except that its strings are Go's,
// which hold any bytes. Read also takes what encoding/json writes for such values.
//
// That package would add half a megabyte to every program that launches a kernel.
package plain

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Write returns a value as one line, without the fields that are zero. It panics on a type that it cannot write.
func Write(value any) string { return write(reflect.ValueOf(value)) }

func write(v reflect.Value) string {
	var parts []string
	switch kind := v.Kind(); {
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10)
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10)
	case kind == reflect.Bool:
		return strconv.FormatBool(v.Bool())
	case kind == reflect.String:
		return strconv.Quote(v.String())
	case kind == reflect.Pointer && v.IsNil():
		return "null"
	case kind == reflect.Pointer:
		return write(v.Elem())
	case kind == reflect.Slice, kind == reflect.Array:
		for i := range v.Len() {
			parts = append(parts, write(v.Index(i)))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); !field.IsZero() {
				parts = append(parts, strconv.Quote(v.Type().Field(i).Name)+":"+write(field))
			}
		}
	case kind == reflect.Map && v.Type().Key().Kind() == reflect.String:
		for _, key := range v.MapKeys() {
			parts = append(parts, write(key)+":"+write(v.MapIndex(key)))
		}
		slices.Sort(parts)
	default:
		panic("plain: cannot write a " + v.Type().String())
	}
	return "{" + strings.Join(parts, ",") + "}"
}

// Read fills the zero value that into points to.
func Read(text string, into any) error {
	r := &reader{rest: text}
	r.read(reflect.ValueOf(into).Elem())
	r.check(strings.TrimSpace(r.rest) == "")
	return r.err
}

// After its first error, a reader has no text left.
type reader struct {
	rest string
	err  error
}

func (r *reader) check(ok bool) {
	if !ok && r.err == nil {
		r.rest, r.err = "", fmt.Errorf("unexpected text near %.20q", r.rest)
	}
}

// skip reports whether a word comes next, and passes over it.
func (r *reader) skip(word string) (found bool) {
	r.rest, found = strings.CutPrefix(strings.TrimLeft(r.rest, " \t\r\n"), word)
	return found
}

// list calls item for each one between two brackets.
func (r *reader) list(open, end string, item func(i int)) {
	r.check(r.skip(open))
	for i := 0; r.err == nil && !r.skip(end); i++ {
		r.check(i == 0 || r.skip(","))
		item(i)
	}
}

func (r *reader) quoted() string {
	r.skip("")
	quoted, err := strconv.QuotedPrefix(r.rest)
	r.rest = r.rest[len(quoted):]
	r.check(err == nil)
	text, _ := strconv.Unquote(quoted)
	return text
}

func (r *reader) key() string {
	key := r.quoted()
	r.check(r.skip(":"))
	return key
}

func (r *reader) digits() string {
	before := r.rest
	r.rest = strings.TrimLeft(before, "-0123456789")
	return before[:len(before)-len(r.rest)]
}

func (r *reader) read(v reflect.Value) {
	r.check(v.CanSet())
	switch kind := v.Kind(); {
	case r.err != nil || r.skip("null"):
	case v.CanInt():
		n, err := strconv.ParseInt(r.digits(), 10, v.Type().Bits())
		r.check(err == nil)
		v.SetInt(n)
	case v.CanUint():
		n, err := strconv.ParseUint(r.digits(), 10, v.Type().Bits())
		r.check(err == nil)
		v.SetUint(n)
	case kind == reflect.Bool:
		v.SetBool(r.skip("true"))
		r.check(v.Bool() || r.skip("false"))
	case kind == reflect.String:
		v.SetString(r.quoted())
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		r.read(v.Elem())
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
		r.list("[", "]", func(i int) {
			v.Grow(1)
			v.SetLen(i + 1)
			r.read(v.Index(i))
		})
	case kind == reflect.Array:
		r.list("[", "]", func(i int) {
			r.check(i < v.Len())
			if r.err == nil {
				r.read(v.Index(i))
			}
		})
	case kind == reflect.Struct:
		r.list("{", "}", func(int) { r.read(v.FieldByName(r.key())) })
	case kind == reflect.Map && v.Type().Key() == reflect.TypeFor[string]():
		v.Set(reflect.MakeMap(v.Type()))
		r.list("{", "}", func(int) {
			key, element := r.key(), reflect.New(v.Type().Elem()).Elem()
			r.read(element)
			v.SetMapIndex(reflect.ValueOf(key), element)
		})
	default:
		r.check(false)
	}
}
