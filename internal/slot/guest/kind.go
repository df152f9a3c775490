package guest

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"reflect"
	"sync"

	"github.com/javelin/javelin/internal/protocol/codec"
	"github.com/javelin/javelin/internal/protocol/plain"
)

// Task is work.Task, which this package can't import.
type Task[R any] interface {
	Do(ctx context.Context) (R, error)
}

// Kind is a researcher's type W with its result type R.
type Kind[W Task[R], R any] struct {
	Pieces  codec.Codec[W]
	Results codec.Codec[R]
	// Split and Join are nil if W lacks them.
	Split func(W, context.Context) ([]W, error)
	Join  func(W, context.Context, []R) (R, error)
}

// NewKind checks that W and R can travel.
func NewKind[W Task[R], R any]() (*Kind[W, R], error) {
	pieces, pieceErr := codec.New[W]()
	results, resultErr := codec.New[R]()
	// Both often hold the same type, whose refusal is to be read once.
	if err := cmp.Or(pieceErr, resultErr); err != nil {
		return nil, err
	}
	k := &Kind[W, R]{Pieces: pieces, Results: results}
	// Calling through an interface would copy every piece to the heap. The names
	// must stay literal, or the linker keeps every method of every type.
	if m, ok := reflect.TypeFor[W]().MethodByName("Split"); ok {
		k.Split, _ = reflect.TypeAssert[func(W, context.Context) ([]W, error)](m.Func)
	}
	if m, ok := reflect.TypeFor[W]().MethodByName("Join"); ok {
		k.Join, _ = reflect.TypeAssert[func(W, context.Context, []R) (R, error)](m.Func)
	}
	return k, nil
}

// Job describes a job on this kind.
func (k *Kind[W, R]) Job(mode Mode) Job {
	shape := fnv.New64a() // SHA-256 would add a tenth to a wasm guest
	shape.Write([]byte(k.Pieces.Shape + k.Results.Shape))
	return Job{Type: typeName[W](), Shape: shape.Sum(nil), Mode: mode}
}

func typeName[W any]() string {
	t := reflect.TypeFor[W]()
	named := t
	if t.Kind() == reflect.Pointer {
		named = t.Elem()
	}
	return named.PkgPath() + " " + t.String()
}

// Describe prints a piece for an error message.
func Describe[W any](piece W) string { return plain.Cut(fmt.Sprintf("%+v", piece), 400) }

// starter is a Kind whose types are known only to itself.
type starter interface {
	start(s *server, job *Job) (runner, error)
}

// registration makes a type's Kind at its first use, by when the program has registered its codecs too.
type registration struct {
	piece reflect.Type
	kind  func() (starter, error)
}

// registry is global because work.Register is.
var registry = struct {
	sync.Mutex
	byName map[string]registration
}{byName: map[string]registration{}}

// Register records W. An error waits for the job that uses W.
func Register[W Task[R], R any]() {
	register(typeName[W](), reflect.TypeFor[W](), func() (starter, error) { return NewKind[W]() })
}

func register(name string, piece reflect.Type, newKind func() (starter, error)) {
	registry.Lock()
	defer registry.Unlock()
	if old, ok := registry.byName[name]; ok && old.piece != piece {
		newKind = func() (starter, error) {
			return nil, fmt.Errorf("two registered types are both named %s; rename one", piece)
		}
	}
	registry.byName[name] = registration{piece, sync.OnceValues(newKind)}
}

func registered(name string) (starter, error) {
	registry.Lock()
	r, ok := registry.byName[name]
	registry.Unlock()
	if !ok {
		return nil, errUnregistered(name)
	}
	return r.kind()
}

// Lookup returns the registered kind of W.
func Lookup[W Task[R], R any]() (*Kind[W, R], error) {
	found, err := registered(typeName[W]())
	if kind, ok := found.(*Kind[W, R]); ok || err != nil {
		return kind, err
	}
	return nil, errUnregistered(typeName[W]())
}
