package codec

import (
	"cmp"
	stdencoding "encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/fxamacker/cbor/v2"
)

// checker walks a type, and writes down its shape on the way.
type checker struct {
	open      map[reflect.Type]bool // true while a type is being walked, false after
	recursive bool
	shape     strings.Builder
}

// ownEncodings are the method pairs that the encoder honours, in its order of preference.
var ownEncodings = []struct {
	marshal, unmarshal reflect.Type
}{
	{reflect.TypeFor[cbor.Marshaler](), reflect.TypeFor[cbor.Unmarshaler]()},
	{reflect.TypeFor[stdencoding.BinaryMarshaler](), reflect.TypeFor[stdencoding.BinaryUnmarshaler]()},
	{reflect.TypeFor[stdencoding.TextMarshaler](), reflect.TypeFor[stdencoding.TextUnmarshaler]()},
}

func refuse(path, format string, args ...any) error {
	return fmt.Errorf("%s can't be sent to another machine: %s", path, fmt.Sprintf(format, args...))
}

func isScalar(t reflect.Type) bool {
	k := t.Kind()
	return k == reflect.String || reflect.Bool <= k && k <= reflect.Float64 && k != reflect.Uintptr
}

// travels is false for a field that its author has marked as staying behind.
func travels(f reflect.StructField) bool { return f.Name != "_" && f.Tag.Get("cbor") != "-" }

func tagOf(f reflect.StructField) string { return cmp.Or(f.Tag.Get("cbor"), f.Tag.Get("json")) }

func (c *checker) check(t reflect.Type, path string) error {
	fmt.Fprintf(&c.shape, "%s:%s ", t, t.Kind())
	if open, seen := c.open[t]; seen {
		c.recursive = c.recursive || open
		return nil
	}
	c.open[t] = true
	defer func() { c.open[t] = false }()

	if converted := conversionOf(t); converted != nil {
		if conversionOf(converted.standIn) != nil {
			return refuse(path, "the codec of %s turns it into %s, which has a codec too; convert it to plain data", t, converted.standIn)
		}
		return c.check(converted.standIn, path)
	}
	own, err := encodesItself(t, path)
	if own || err != nil || isScalar(t) {
		return err
	}
	switch t.Kind() {
	case reflect.Struct:
		return c.checkFields(t, path, map[string]string{})
	case reflect.Slice, reflect.Array:
		return c.check(t.Elem(), path+"[i]")
	case reflect.Map:
		if t.Key().Kind() == reflect.Pointer {
			return refuse(path, "its keys are pointers, which mean nothing elsewhere; use values or indexes as keys")
		}
		if err := c.check(t.Key(), path+"'s key"); err != nil {
			return err
		}
		return c.check(t.Elem(), path+"[k]")
	case reflect.Pointer:
		if slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, t.Elem().Kind()) {
			return refuse(path, "a %s that points to nil would arrive as nil itself; use a plain %s", t, t.Elem())
		}
		return c.check(t.Elem(), path)
	case reflect.Interface:
		return refuse(path, "an interface (%s) would lose the type of its value; use a concrete type, or a string for an error", t)
	case reflect.Complex64, reflect.Complex128:
		return nil
	default:
		return refuse(path, "a %s means nothing outside this process; send plain data, or tag the field `cbor:\"-\"` to leave it behind", t.Kind())
	}
}

// encodesItself reports whether a type has its own methods for encoding. It refuses one whose methods would lose data.
func encodesItself(t reflect.Type, path string) (bool, error) {
	// By name, since the type itself would link its arithmetic into every guest.
	if t.PkgPath() == "math/big" && t.Name() == "Float" {
		return false, refuse(path, "a big.Float would lose its precision; use big.Rat, or give it a codec with work.RegisterCodec")
	}
	ptr := reflect.PointerTo(t)
	for _, own := range ownEncodings {
		if !ptr.Implements(own.marshal) {
			continue
		}
		if !ptr.Implements(own.unmarshal) {
			return false, refuse(path, "%s is a %s but *%[1]s is no %[3]s; add the missing method", t, own.marshal, own.unmarshal)
		}
		if t.Kind() != reflect.Struct || t.NumField() == 1 {
			return true, nil
		}
		for f := range t.Fields() {
			if f.Anonymous && (f.Type.Implements(own.marshal) || reflect.PointerTo(f.Type).Implements(own.marshal)) {
				return false, refuse(path+"."+f.Name, "its own encoding would stand for the whole struct; give the embedded field a name")
			}
		}
		return true, nil
	}
	return false, nil
}

// checkFields follows the encoder's rules for names and embedding, which are
// encoding/json's. taken maps the names in use to their fields.
func (c *checker) checkFields(t reflect.Type, path string, taken map[string]string) error {
	for f := range t.Fields() {
		if !travels(f) {
			continue
		}
		at := path + "." + f.Name
		tag := tagOf(f)
		name, options, _ := strings.Cut(tag, ",")
		fmt.Fprintf(&c.shape, "%s(%s) ", f.Name, tag)
		var err error
		embedded := f.Anonymous && name == ""
		switch {
		case tag == "-":
			err = refuse(at, "its tag `json:\"-\"` would drop it; add `cbor:%q` to send it, or `cbor:\"-\"` to leave it behind", f.Name)
		case embedded && f.Type.Kind() == reflect.Pointer:
			err = refuse(at, "an embedded pointer may arrive nil; give the field a name")
		case embedded && conversionOf(f.Type) != nil:
			err = refuse(at, "the codec of an embedded field isn't used; give the field a name")
		case embedded && f.Type.Kind() == reflect.Struct:
			err = c.checkFields(f.Type, at, taken)
		case !f.IsExported() && !isOwnPackage(f.PkgPath):
			err = refuse(path, "%s has unexported fields, which would arrive as zero; "+
				"say how it travels with work.RegisterCodec, or hold its contents as plain data", t)
		case !f.IsExported():
			err = refuse(at, "the field is unexported, so it would arrive as zero; start its name with a capital, or tag it `cbor:\"-\"` to leave it behind")
		case strings.Contains(options, "omit") && omissionLoses(f.Type):
			err = refuse(at, "with the tag option %q an empty value would change; add `cbor:%q`", options, f.Name)
		default:
			err = c.checkNamed(f, at, taken)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) checkNamed(f reflect.StructField, at string, taken map[string]string) error {
	name, options, _ := strings.Cut(tagOf(f), ",")
	keys := []string{cmp.Or(name, f.Name)}
	if slices.Contains(strings.Split(options, ","), "keyasint") {
		number, err := strconv.Atoi(name)
		if err != nil {
			return refuse(at, "its tag has keyasint, but %q is no number; give it one, or drop that option", name)
		}
		keys = append(keys, ","+strconv.Itoa(number)) // no name has a comma
	}
	for _, key := range keys {
		if other, clash := taken[key]; clash {
			return refuse(at, "it has the same name as %s, so one would be dropped; rename one", other)
		}
		taken[key] = at
	}
	return c.check(f.Type, at)
}

// omissionLoses reports whether t has more than one value that counts as empty:
// nil and no elements, or zero and minus zero.
func omissionLoses(t reflect.Type) bool {
	return t.Kind() != reflect.Pointer && (!isScalar(t) || t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64)
}
