package worktest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/task"
)

// programRun is one call in a test. The program runs as it is, with no sandbox, in a temporary folder.
type programRun struct {
	packedProgram
	call task.Call
	dir  string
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
	run := programRun{packedProgram: stored.(packedProgram), call: call, dir: dir}
	if err := run.fillFolder(); err != nil {
		return nil, err
	}
	answer := run.execute(ctx)
	if answer.Failure != "" && errors.Is(ctx.Err(), context.Canceled) {
		return nil, ctx.Err()
	}
	return task.Encode(&answer), nil
}

// fillFolder makes the links last, so that nothing is written through one into the researcher's own folders.
func (r *programRun) fillFolder() error {
	root, err := os.OpenRoot(r.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var errs []error
	for name, contents := range r.call.Files {
		errs = append(errs, root.MkdirAll(filepath.Dir(name), 0o700), root.WriteFile(name, contents, 0o400))
	}
	for _, out := range r.call.Outs {
		errs = append(errs, root.MkdirAll(out.Base(), 0o700))
	}
	for name, target := range r.linked {
		errs = append(errs, root.MkdirAll(filepath.Dir(name), 0o700), root.Symlink(target, name))
	}
	return errors.Join(errs...)
}

func (r *programRun) execute(ctx context.Context) task.Answer {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, r.path, r.call.Args...)
	cmd.Dir = r.dir
	searched := strings.Join(append(slices.Clone(r.searched), os.Getenv("PATH")), string(filepath.ListSeparator))
	cmd.Env = append([]string{"PATH=" + searched, "HOME=" + r.dir, "OMP_NUM_THREADS=1"}, r.call.Env...)
	cmd.Stdin = bytes.NewReader(r.call.Stdin)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second // a child that it has left behind may hold its output open
	err := cmd.Run()

	answer := task.Answer{Status: cmd.ProcessState.ExitCode(), Stdout: tailOf(stdout.Bytes()), Stderr: tailOf(stderr.Bytes())}
	if answer.Status == task.NoStatus {
		answer.Failure = err.Error()
		answer.TimedOut = errors.Is(ctx.Err(), context.DeadlineExceeded)
		return answer
	}
	files, err := r.readOutputs(limit.Value - int64(stdout.Len()))
	if err != nil {
		answer.Failure = err.Error()
		return answer
	}
	answer.Stdout = stdout.Bytes()
	answer.Files = files
	return answer
}

func tailOf(text []byte) []byte { return text[max(len(text)-task.AnswerTail, 0):] }

// readOutputs refuses what a host would. room is the bytes that the answer has left.
func (r *programRun) readOutputs(room int64) (map[string][]byte, error) {
	files := map[string][]byte{}
	head := task.Head{Outs: r.call.Outs}
	folder := os.DirFS(r.dir)
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		_, isOutput := head.OutOf(name)
		if err != nil || entry.IsDir() || !isOutput || r.isInput(name) {
			return err
		}
		if !entry.Type().IsRegular() {
			return fmt.Errorf("its output %s is a link or a special file, and only plain files and folders come back", name)
		}
		files[name], err = fs.ReadFile(folder, name)
		room -= int64(len(name) + len(files[name]))
		return err
	})
	if err == nil && room < 0 {
		return nil, task.ErrAnswerTooLarge
	}
	return files, err
}

func (r *programRun) isInput(name string) bool {
	_, isFile := r.call.Files[name]
	return isFile || r.linked[filepath.FromSlash(name)] != ""
}
