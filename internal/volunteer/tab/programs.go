package tab

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"slices"
	"sync"
)

// Compressing a program takes far longer than offering it. So the latest few stay in memory after their last use, unless they are large.
const (
	maxIdlePrograms = 4
	maxIdleSize     = 16 << 20
)

// program is a guest as it travels to pages.
type program struct {
	hash   string
	packed []byte
	memory memoryDeclaration
}

func loadProgram(path string) (*program, error) {
	module, err := os.ReadFile(path)
	if err != nil {
		return nil, errors.New("the server has lost the program") // the cause would name its folders
	}
	memory, err := findMemory(module)
	if err != nil {
		return nil, err
	}
	// Of the formats that every browser unpacks for a script, none is smaller than gzip's.
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(module) // to memory
	_ = packer.Close()
	hash := sha256.Sum256(module)
	return &program{hash: hex.EncodeToString(hash[:]), packed: packed.Bytes(), memory: memory}, nil
}

// programs holds each guest in memory once, however many pages are being sent it. It knows a guest by its path,
// which has its hash.
type programs struct {
	mu   sync.Mutex
	held map[string]*heldProgram
	idle []string // the paths of those with no users, the longest unused first
}

type heldProgram struct {
	load  func() (*program, error)
	users int
}

// open returns the guest at a path. Unless it fails, the caller must call done.
func (ps *programs) open(path string) (p *program, done func(), err error) {
	held := ps.hold(path)
	p, err = held.load()
	if err != nil {
		ps.release(path, false)
		return nil, nil, err
	}
	return p, func() { ps.release(path, len(p.packed) <= maxIdleSize) }, nil
}

func (ps *programs) hold(path string) *heldProgram {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	held := ps.held[path]
	if held == nil {
		held = &heldProgram{load: sync.OnceValues(func() (*program, error) { return loadProgram(path) })}
		ps.held[path] = held
	}
	held.users++
	ps.idle = slices.DeleteFunc(ps.idle, func(idle string) bool { return idle == path })
	return held
}

func (ps *programs) release(path string, worthKeeping bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	held := ps.held[path]
	held.users--
	if held.users > 0 {
		return
	}
	if !worthKeeping {
		delete(ps.held, path)
		return
	}
	ps.idle = append(ps.idle, path)
	if len(ps.idle) > maxIdlePrograms {
		delete(ps.held, ps.idle[0])
		ps.idle = ps.idle[1:]
	}
}
