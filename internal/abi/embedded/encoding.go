package embedded

import (
	"bytes"
	"encoding/binary"
	"reflect"
)

// A number is a varint. A string or slice is its length and then its elements. A struct is the
// name and value of each field that is not zero, and then an empty name, so that old output
// survives a new field.

// Marshal encodes the value that v points to.
func Marshal[T any](v *T) []byte { return appendValue(nil, reflect.ValueOf(v)) }

// Unmarshal reads what Marshal wrote.
func Unmarshal[T any](data []byte, v *T) error {
	d := decoder{data: data}
	if d.value(reflect.ValueOf(v).Elem()); d.failed || len(d.data) > 0 {
		return errDamaged
	}
	return nil
}

func appendValue(data []byte, v reflect.Value) []byte {
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		return data // it is here only if it is true
	case v.CanInt():
		return binary.AppendVarint(data, v.Int())
	case kind == reflect.String:
		return appendString(data, v.String())
	case kind == reflect.Pointer:
		return appendValue(data, v.Elem())
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if !v.Field(i).IsZero() {
				data = appendValue(appendString(data, v.Type().Field(i).Name), v.Field(i))
			}
		}
		return appendString(data, "")
	case v.Type() == reflect.TypeFor[[]byte]():
		return appendString(data, string(v.Bytes()))
	case kind == reflect.Slice:
		data = binary.AppendVarint(data, int64(v.Len()))
	}
	for i := range v.Len() {
		data = appendValue(data, v.Index(i))
	}
	return data
}

func appendString(data []byte, s string) []byte {
	return append(binary.AppendVarint(data, int64(len(s))), s...)
}

// A decoder gives zeros once it has failed.
type decoder struct {
	data   []byte
	failed bool
}

func (d *decoder) fail() { d.data, d.failed = nil, true }

func (d *decoder) number() int64 {
	n, size := binary.Varint(d.data)
	if size <= 0 {
		d.fail()
		return 0
	}
	d.data = d.data[size:]
	return n
}

func (d *decoder) length() int {
	n := d.number()
	if n < 0 || n > int64(len(d.data)) {
		d.fail()
		return 0
	}
	return int(n)
}

func (d *decoder) bytes() []byte {
	n := d.length()
	taken := d.data[:n]
	d.data = d.data[n:]
	return taken
}

// fieldNamed spares programs the search of embedded structs that comes with FieldByName.
func fieldNamed(v reflect.Value, name string) reflect.Value {
	for i := range v.NumField() {
		if v.Type().Field(i).Name == name {
			return v.Field(i)
		}
	}
	return reflect.Value{}
}

func (d *decoder) value(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(d.number())
	case kind == reflect.String:
		v.SetString(string(d.bytes()))
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(v.Elem())
	case kind == reflect.Struct:
		for name := d.bytes(); len(name) > 0; name = d.bytes() {
			if field := fieldNamed(v, string(name)); field.IsValid() {
				d.value(field)
			} else {
				d.fail()
			}
		}
	case v.Type() == reflect.TypeFor[[]byte]():
		v.SetBytes(bytes.Clone(d.bytes()))
	default:
		if kind == reflect.Slice {
			n := d.length()
			v.Set(reflect.MakeSlice(v.Type(), n, n))
		}
		for i := range v.Len() {
			d.value(v.Index(i))
		}
	}
}
