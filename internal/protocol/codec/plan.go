package codec

import (
	"bytes"
	"cmp"
	"reflect"
	"strings"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
)

// The library changes some values: it rounds a time's offset, and takes a pointer to an empty value for nil. It
// knows neither complex numbers nor registered codecs, and doesn't say which field's own encoding has failed. So we
// walk the types that hold such values ourselves, and hand the library the parts that hold none. What comes out is
// plain CBOR either way.

// coder encodes and decodes addressable values of one type.
type coder interface {
	encode(buf *bytes.Buffer, v reflect.Value) error
	// decode reads the first item of well-formed data into a zero value.
	decode(data []byte, v reflect.Value) (rest []byte, err error)
}

func hasOwnEncoding(t reflect.Type) bool {
	own, _ := encodesItself(t, "") // the type has passed its check
	return own
}

// needsWalking reports whether a type, or any within it, can't be left to the library.
func needsWalking(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	if conversionOf(t) != nil || hasOwnEncoding(t) {
		return true
	}
	switch t.Kind() {
	case reflect.Complex64, reflect.Complex128:
		return true
	case reflect.Struct:
		for _, f := range fieldsOf(t) {
			omitsByOwnRule := strings.Contains(f.options, "omitzero") // which calls the type's IsZero
			omitsPointee := strings.Contains(f.options, "omit") && f.typ.Kind() == reflect.Pointer
			if omitsByOwnRule || omitsPointee || needsWalking(f.typ, seen) {
				return true
			}
		}
		return false
	case reflect.Map:
		return needsWalking(t.Key(), seen) || needsWalking(t.Elem(), seen)
	case reflect.Slice, reflect.Array, reflect.Pointer:
		return needsWalking(t.Elem(), seen)
	default:
		return false
	}
}

// field is one that travels, of a struct or of those embedded in it.
type field struct {
	name, key, options string
	index              []int
	typ                reflect.Type
	coder              coder
}

func fieldsOf(t reflect.Type) (fields []field) {
	for i := range t.NumField() {
		f := t.Field(i)
		key, options, _ := strings.Cut(tagOf(f), ",")
		switch {
		case !travels(f):
		case f.Anonymous && key == "" && f.Type.Kind() == reflect.Struct:
			for _, inner := range fieldsOf(f.Type) {
				inner.index = append([]int{i}, inner.index...)
				fields = append(fields, inner)
			}
		default:
			fields = append(fields, field{name: f.Name, key: cmp.Or(key, f.Name), options: options, index: []int{i}, typ: f.Type})
		}
	}
	return fields
}

// FieldNames lists the names under which fields travel in these types, at any depth, in the order of declaring.
// An encoded value has its fields in another order, which suits no table.
func FieldNames(types ...reflect.Type) (names []string) {
	seen := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(t reflect.Type) {
		if seen[t] {
			return
		}
		seen[t] = true
		switch kind := t.Kind(); {
		case conversionOf(t) != nil:
			visit(conversionOf(t).standIn)
		case hasOwnEncoding(t):
		case kind == reflect.Struct:
			for _, f := range fieldsOf(t) {
				names = append(names, f.key)
				visit(f.typ)
			}
		case kind == reflect.Slice || kind == reflect.Array || kind == reflect.Pointer || kind == reflect.Map:
			visit(t.Elem())
		}
	}
	for _, t := range types {
		visit(t)
	}
	return names[:min(len(names), limit.Fields)]
}

// planner remembers each type's coder from before its parts are planned, since a type may contain itself.
type planner map[reflect.Type]coder

func (p planner) coderOf(t reflect.Type) coder {
	switch {
	case p[t] != nil:
	case conversionOf(t) != nil:
		c := &convertingCoder{conversion: conversionOf(t)}
		p[t] = c
		c.coder = p.coderOf(c.standIn)
	case t == reflect.TypeFor[time.Time]():
		p[t] = timeCoder{}
	case hasOwnEncoding(t):
		p[t] = newOwnCoder(t)
	case t.Kind() == reflect.Complex64:
		p[t] = complexCoder[float32]{}
	case t.Kind() == reflect.Complex128:
		p[t] = complexCoder[float64]{}
	case !needsWalking(t, map[reflect.Type]bool{}):
		p[t] = libraryCoder{}
	case t.Kind() == reflect.Struct:
		c := &structCoder{fields: fieldsOf(t)}
		p[t] = c
		for i, f := range c.fields {
			c.fields[i].coder = p.coderOf(f.typ)
		}
	case t.Kind() == reflect.Map:
		c := &mapCoder{}
		p[t] = c
		c.keys = p.coderOf(t.Key())
		c.values = p.coderOf(t.Elem())
	case t.Kind() == reflect.Pointer:
		c := &pointerCoder{}
		p[t] = c
		c.pointee = p.coderOf(t.Elem())
	default:
		c := &listCoder{}
		p[t] = c
		c.elements = p.coderOf(t.Elem())
	}
	return p[t]
}
