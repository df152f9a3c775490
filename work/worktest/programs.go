package worktest

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/javelin/javelin/internal/protocol/task"
)

// packedProgram is what command.Pack was given in a test, with absolute paths.
type packedProgram struct {
	path string
	// linked has the files and folders that were named by relative paths, by those paths.
	linked map[string]string
	// searched are the folders that come first on its PATH.
	searched []string
}

// PackProgram makes memory a task.Packer.
func (m *memory) PackProgram(_ context.Context, command string, with []string) (task.Program, error) {
	if filepath.Ext(command) == ".wasm" {
		return task.Program{}, errors.New("worktest runs only native programs; pack a native build of it in tests")
	}
	p := packedProgram{linked: map[string]string{}}
	for _, name := range with {
		if err := p.add(name); err != nil {
			return task.Program{}, err
		}
	}
	var err error
	p.path, err = p.find(command)
	if err != nil {
		return task.Program{}, err
	}
	hash := sha256.Sum256(fmt.Append(nil, p))
	m.programs.Store(hash, p)
	return task.Program{Hash: hash}, nil
}

// add takes a further program, or a folder.
func (p *packedProgram) add(name string) error {
	info, err := os.Stat(name)
	if err != nil {
		_, err = p.find(name)
		return err
	}
	absolute, err := filepath.Abs(name)
	if err != nil {
		return err
	}
	if filepath.IsLocal(name) {
		p.linked[filepath.Clean(name)] = absolute
	}
	if info.IsDir() {
		p.searched = append(p.searched, filepath.Join(absolute, "bin"), absolute)
	} else {
		p.searched = append(p.searched, filepath.Dir(absolute))
	}
	return nil
}

// find returns a program's absolute path.
func (p *packedProgram) find(command string) (string, error) {
	if filepath.Base(command) == command {
		for _, folder := range p.searched {
			if found, err := exec.LookPath(filepath.Join(folder, command)); err == nil {
				return found, nil
			}
		}
	}
	found, err := exec.LookPath(command)
	if err != nil {
		return "", fmt.Errorf("%w; install it, or give its path", err)
	}
	return filepath.Abs(found)
}
