package outputs

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/storage/tree"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

// files has the text of each by its path.
type files = map[string]string

// broker keeps the chunks of hosts' answers.
type broker struct{ chunks sync.Map }

func (b *broker) get(_ context.Context, hash task.Hash) ([]byte, error) {
	data, found := b.chunks.Load(hash)
	if !found {
		return nil, ErrLost
	}
	return data.([]byte), nil
}

func (b *broker) pack(t testing.TB, sources ...tree.Source) *task.Tree {
	t.Helper()
	packer := tree.Packer{Put: func(_ context.Context, chunk tree.Chunk, data []byte) error {
		b.chunks.Store(chunk.Hash, data)
		return nil
	}}
	packed, err := packer.Pack(t.Context(), tree.WithFolders(sources))
	must(t, err)
	return &packed.Tree
}

func file(name, text string) tree.Source { return tree.FromBytes(name, []byte(text)) }

// rig is a researcher whose current folder is "work", in a folder that has nothing else.
type rig struct {
	*Writer
	broker
	t     *testing.T
	outer string
}

func newRig(t *testing.T, existing files) *rig {
	r := &rig{t: t, outer: t.TempDir()}
	r.Writer = &Writer{Get: r.get}
	must(t, os.Mkdir(filepath.Join(r.outer, "work"), 0o755))
	t.Chdir(filepath.Join(r.outer, "work"))
	for name, text := range existing {
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		must(t, os.WriteFile(name, []byte(text), 0o644))
	}
	return r
}

// asking returns the head of a task with these --out flags.
func asking(outs ...string) *task.Head {
	head := &task.Head{}
	for _, out := range outs {
		head.Outs = append(head.Outs, task.Out{Path: out, IsPattern: strings.Contains(out, "*")})
	}
	return head
}

func (r *rig) answer(number int, head *task.Head, sources ...tree.Source) error {
	return r.Write(r.t.Context(), number, head, &task.Result{Outputs: r.pack(r.t, sources...)})
}

// files returns the plain ones, in and beside the current folder.
func (r *rig) files() files {
	found := files{}
	must(r.t, filepath.WalkDir(r.outer, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		text, err := os.ReadFile(name)
		relative, relativeErr := filepath.Rel(filepath.Join(r.outer, "work"), name)
		found[filepath.ToSlash(relative)] = string(text)
		return errors.Join(err, relativeErr)
	}))
	return found
}

func (r *rig) wantFiles(want files) {
	r.t.Helper()
	if got := r.files(); !maps.Equal(got, want) {
		r.t.Errorf("the files are %.50q, want %.50q", got, want)
	}
}

func TestOutputsMergeIntoTheResearchersFolders(t *testing.T) {
	r := newRig(t, files{"out/earlier": "kept", "out/a": "old"})
	head := asking("out", "deep/er/b", "*/*.txt")
	head.Stdout = "logs/1"
	empty := tree.Source{Entry: tree.Entry{Path: "out/empty", Kind: tree.Folder}}
	outputs := r.pack(t, file("out/a", "new"), file("out/in/.c", ""), file("deep/er/b", "b"), file("x/y.txt", "y"), empty)
	must(t, r.Write(t.Context(), 1, head, &task.Result{Outputs: outputs, Stdout: task.Text{Long: r.pack(t, file(tree.OnlyFile, "log"))}}))
	r.wantFiles(files{"out/earlier": "kept", "out/a": "new", "out/in/.c": "", "deep/er/b": "b", "x/y.txt": "y", "logs/1": "log"})
	if info, err := os.Stat("out/empty"); err != nil || !info.IsDir() {
		t.Errorf("the empty folder is missing: %v", err)
	}
}

func TestAFileThatIsRightAlreadyIsNotFetched(t *testing.T) {
	r := newRig(t, files{"a": "right"})
	right, other := r.pack(t, file("a", "right")), r.pack(t, file("a", "other"))
	r.chunks.Clear()
	must(t, r.Write(t.Context(), 1, asking("a"), &task.Result{Outputs: right}))
	if err := r.Write(t.Context(), 1, asking("a"), &task.Result{Outputs: other}); !errors.Is(err, ErrLost) {
		t.Errorf("a file that differs: got %v", err)
	}
}

// forged returns an answer of one file that no packer has checked.
func forged(entry tree.Entry, text string) *task.Tree {
	type group struct {
		Entries []tree.Entry `cbor:"1,keyasint"`
		Blocks  []task.Block `cbor:"2,keyasint"`
	}
	entry.Size = int64(len(text))
	manifest := task.Encode(&group{[]tree.Entry{entry}, []task.Block{plainBlock([]byte(text))}})
	return &task.Tree{Manifest: []task.Block{plainBlock(manifest)}, Entries: 1, Bytes: entry.Size}
}

func plainBlock(data []byte) task.Block {
	return task.Block{Size: len(data), Inline: append([]byte("p"), data...)}
}

func TestAnAnswerWithAnythingUnaskedIsRefusedWhole(t *testing.T) {
	r := newRig(t, files{"in.txt": "input"})
	head := asking("out", "*.txt")
	head.Inputs = []string{"in.txt"}
	beside := func(other tree.Source) *task.Tree { return r.pack(t, file("out/good", "good"), other) }
	for name, c := range map[string]struct {
		outputs *task.Tree
		want    error
	}{
		"another file":       {beside(file("Makefile", "x")), errNotItsOwn},
		"a longer name":      {beside(file("outer/a", "x")), errNotItsOwn},
		"a dot-file":         {beside(file(".a.txt", "x")), errNotItsOwn},
		"its own input":      {beside(file("in.txt", "x")), errNotItsOwn},
		"a link":             {beside(tree.Source{Entry: tree.Entry{Path: "out/l", Kind: tree.Link, Target: "good"}}), errNotItsOwn},
		"too many bytes":     {&task.Tree{Entries: 1, Bytes: limit.Data + 1}, errNotItsOwn},
		"too many files":     {&task.Tree{Entries: 2*limit.OutputEntries + 1}, errNotItsOwn},
		"a path that climbs": {forged(tree.Entry{Path: "out/../../a.txt"}, "x"), tree.ErrDamaged},
		"an absolute path":   {forged(tree.Entry{Path: filepath.ToSlash(r.outer) + "/a.txt"}, "x"), tree.ErrDamaged},
		"a special file":     {forged(tree.Entry{Path: "a.txt", Kind: tree.Link + 1}, "x"), tree.ErrDamaged},
	} {
		if err := r.Write(t.Context(), 1, head, &task.Result{Outputs: c.outputs}); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
		r.wantFiles(files{"in.txt": "input"})
	}
}

func TestAFolderThatWasntAskedForIsNotMade(t *testing.T) {
	r := newRig(t, nil)
	must(t, r.answer(1, asking("out"), tree.Source{Entry: tree.Entry{Path: "other", Kind: tree.Folder}}))
	if _, err := os.Stat("other"); !os.IsNotExist(err) {
		t.Errorf("got %v", err)
	}
}

func TestPrintedTextCantLeaveTheFolderOrPassItsBound(t *testing.T) {
	r := newRig(t, nil)
	for name, text := range map[string]task.Text{"../log": {Short: []byte("x")}, "log": {Long: &task.Tree{Entries: 1, Bytes: limit.Data + 1}}} {
		if err := r.Write(t.Context(), 1, &task.Head{Stdout: name}, &task.Result{Stdout: text}); !errors.Is(err, errNotItsOwn) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	r.wantFiles(files{})
}

func TestAGoodFileIsNeverReplacedByHalfOfOne(t *testing.T) {
	r := newRig(t, files{"a": "good"})
	outputs := r.pack(t, file("a", strings.Repeat("x", limit.Chunk)+"the end"))
	r.chunks.Range(func(hash, data any) bool {
		if strings.HasSuffix(string(data.([]byte)), "the end") {
			r.chunks.Delete(hash)
		}
		return true
	})
	if err := r.Write(t.Context(), 1, asking("a"), &task.Result{Outputs: outputs}); !errors.Is(err, ErrLost) {
		t.Errorf("a lost chunk: got %v", err)
	}
	notItsHash := forged(tree.Entry{Path: "a"}, "x")
	if err := r.Write(t.Context(), 1, asking("a"), &task.Result{Outputs: notItsHash}); !errors.Is(err, tree.ErrDamaged) {
		t.Errorf("other contents than its hash: got %v", err)
	}
	r.wantFiles(files{"a": "good"})
}

func TestAnOutputNeverReplacesAnotherTasksInput(t *testing.T) {
	r := newRig(t, files{"in.txt": "input"})
	r.IsInput = func(realPath string) bool { return filepath.Base(realPath) == "in.txt" }
	wantError(t, r.answer(1, asking("*.txt"), file("a.txt", "x"), file("in.txt", "x")), "in.txt would replace an input")
	wantError(t, r.Write(t.Context(), 1, &task.Head{Stdout: "in.txt"}, &task.Result{}), "in.txt would replace an input")
	r.wantFiles(files{"in.txt": "input"})
}

func TestTwoTasksShareAFolderButNoFile(t *testing.T) {
	r := newRig(t, nil)
	must(t, r.answer(1, asking("out"), file("out/a", "1")))
	must(t, r.answer(2, asking("out"), file("out/b", "2")))
	wantError(t, r.answer(3, asking("out"), file("out/a", "3")), "task 1 has returned out/a too")
	r.wantFiles(files{"out/a": "1", "out/b": "2"})
}

func TestAFileAndAFolderDontReplaceEachOther(t *testing.T) {
	existing := files{"out/folder/a": "kept", "out/file": "kept"}
	r := newRig(t, existing)
	wantError(t, r.answer(1, asking("out"), file("out/folder", "x")), "a file in the task, and a folder here")
	wantError(t, r.answer(2, asking("out"), file("out/file/a", "x")), "a file here, and a folder in the task")
	r.wantFiles(existing)
}

// FuzzAnswer checks that no result changes a file that its task wasn't to return.
func FuzzAnswer(f *testing.F) {
	packer := tree.Packer{Inline: task.SmallInput, Plain: true}
	for _, name := range []string{"out/d/a", "a.txt", "in.txt", "other"} {
		packed, err := packer.Pack(f.Context(), tree.WithFolders([]tree.Source{file(name, "x")}))
		must(f, err)
		f.Add(task.Encode(&task.Result{Outputs: &packed.Tree, Stdout: task.Text{Long: &packed.Tree}}))
	}
	f.Add(task.Encode(&task.Result{Outputs: forged(tree.Entry{Path: "out/../../a"}, "x"), Stdout: task.Text{Short: []byte("x")}}))
	head := asking("out", "*.txt")
	head.Inputs = []string{"in.txt"}
	head.Stdout = "log"
	isAsked := regexp.MustCompile(`(?s)^(log|(out|[^./][^/]*\.txt)(/.*)?)$`)
	f.Fuzz(func(t *testing.T, answer []byte) {
		result, err := task.Decode[task.Result](answer)
		if err != nil {
			return
		}
		existing := files{"in.txt": "input", "other": "kept"}
		r := newRig(t, existing)
		_ = r.Write(t.Context(), 1, head, &result) // what a failure leaves is held to the same paths
		unasked := r.files()
		maps.DeleteFunc(unasked, func(name, _ string) bool { return isAsked.MatchString(name) && name != "in.txt" })
		if !maps.Equal(unasked, existing) {
			t.Errorf("the files that weren't asked for are now %q", unasked)
		}
	})
}
