package worktest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/javelin/javelin/internal/protocol/task"
)

// In a test a program runs as it is, with no sandbox, in a temporary folder.

// packedProgram is what command.Pack was given, with absolute paths.
type packedProgram struct {
	path string
	// folders has those that were named by relative paths, by those paths.
	folders  map[string]string
	searched []string
}

// PackProgram makes memory a task.Packer.
func (m *memory) PackProgram(_ context.Context, command string, with []string) (task.Program, error) {
	p := packedProgram{folders: map[string]string{}}
	for _, name := range with {
		absolute, err := filepath.Abs(name)
		if err != nil {
			return task.Program{}, err
		}
		p.searched = append(p.searched, filepath.Join(absolute, "bin"), absolute, filepath.Dir(absolute))
		if _, err := os.Stat(name); err == nil && filepath.IsLocal(name) {
			p.folders[name] = absolute
		}
	}
	found, err := exec.LookPath(command)
	for _, folder := range slices.Backward(p.searched) {
		if inFolder, missing := exec.LookPath(filepath.Join(folder, command)); missing == nil && filepath.Base(command) == command {
			found, err = inFolder, nil
		}
	}
	if err != nil {
		return task.Program{}, fmt.Errorf("%w; worktest runs only native programs", err)
	}
	p.path, err = filepath.Abs(found)
	hash := sha256.Sum256(fmt.Append(nil, p))
	m.programs.Store(hash, p)
	return task.Program{Hash: hash}, err
}

// CallProgram makes memory a task.Caller.
func (m *memory) CallProgram(ctx context.Context, encoded []byte) ([]byte, error) {
	call, err := task.Decode[task.Call](encoded)
	if err != nil {
		return nil, err
	}
	stored, isPacked := m.programs.Load(call.Program.Hash)
	if !isPacked {
		return nil, errors.New("it wasn't packed with this context; use one worktest.Context for command.Pack and the job")
	}
	dir, err := os.MkdirTemp("", "javelin-worktest-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	p := stored.(packedProgram)
	if err := p.fill(dir, &call); err != nil {
		return nil, err
	}
	answer := p.run(ctx, dir, &call)
	answer.Files, err = readOutputs(dir, &call)
	return task.Encode(&answer), err
}

func (p packedProgram) fill(dir string, call *task.Call) (err error) {
	place := func(name string) string {
		file := filepath.Join(dir, filepath.FromSlash(name))
		err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o700))
		return file
	}
	for name, contents := range call.Files {
		if !task.IsBelow(name) {
			return fmt.Errorf("the file %q isn't inside the program's folder", name)
		}
		file := place(name)
		err = errors.Join(err, os.WriteFile(file, contents, 0o400))
	}
	for name, folder := range p.folders {
		link := place(name)
		err = errors.Join(err, os.Symlink(folder, link))
	}
	for _, out := range call.Outs {
		if task.IsBelow(out.Base()) {
			place(path.Join(out.Base(), "output"))
		}
	}
	return err
}

func (p packedProgram) run(ctx context.Context, dir string, call *task.Call) task.Answer {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, p.path, call.Args...)
	cmd.Dir = dir
	searched := strings.Join(append(slices.Clone(p.searched), os.Getenv("PATH")), string(filepath.ListSeparator))
	cmd.Env = append([]string{"PATH=" + searched, "HOME=" + dir, "OMP_NUM_THREADS=1"}, call.Env...)
	cmd.Stdin = bytes.NewReader(call.Stdin)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Run()
	answer := task.Answer{Status: cmd.ProcessState.ExitCode(), Stdout: stdout.Bytes(), Stderr: stderr.Bytes()}
	if err != nil && answer.Status == task.NoStatus {
		answer.Failure = err.Error()
		answer.TimedOut = errors.Is(ctx.Err(), context.DeadlineExceeded)
	}
	return answer
}

func readOutputs(dir string, call *task.Call) (files map[string][]byte, err error) {
	files = map[string][]byte{}
	head := task.Head{Outs: call.Outs}
	folder := os.DirFS(dir)
	err = fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		_, isInput := call.Files[name]
		if _, isOutput := head.OutOf(name); err == nil && isOutput && !isInput && entry.Type().IsRegular() {
			files[name], err = fs.ReadFile(folder, name)
		}
		return err
	})
	return files, err
}
