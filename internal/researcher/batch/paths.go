package batch

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/researcher/outputs"
	"github.com/javelin/javelin/internal/researcher/software"
	"github.com/javelin/javelin/internal/researcher/tasklist"
)

// paths knows which of this machine's are the tasks' inputs, and which their outputs. It may be used from several goroutines.
// All paths in it are real ones, so that two names for one file meet.
type paths struct {
	current string
	// realFolders remembers where folders lead.
	realFolders *lru.Cache[string, string]
	// ownFiles are the run's standard output and error, which may lie in an input's folder.
	ownFiles []fs.FileInfo

	mu sync.Mutex
	// uses goes by a hash of each path, to take little memory.
	uses map[[16]byte]use
	// patterns goes by the text before the first wildcard, and prefixSizes has the lengths of those texts.
	patterns    map[string][]task.Out
	prefixSizes []int
	// softwareFolders are read-only to a task.
	softwareFolders []string
	// hasFolders says that some input is one.
	hasFolders bool
}

// use is what the tasks do with a path.
type use struct {
	// outputOf is the number of the first task that returns it, or ownOutput.
	outputOf int32
	isInput  bool
	// leadsToOutput says that it is a folder above one.
	leadsToOutput bool
}

// ownOutput stands for the run itself.
const ownOutput = -1

func newPaths(ownOutputs ...string) (*paths, error) {
	current, err := software.RealPath(".")
	if err != nil {
		return nil, err
	}
	p := &paths{current: current, uses: map[[16]byte]use{}, patterns: map[string][]task.Out{}}
	p.realFolders, _ = lru.New[string, string](1024) // the size is valid
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if info, err := stream.Stat(); err == nil {
			p.ownFiles = append(p.ownFiles, info)
		}
	}
	for _, name := range ownOutputs {
		if name != "" {
			p.uses[keyOf(p.real(name))] = use{outputOf: ownOutput}
		}
	}
	return p, nil
}

func keyOf(realPath string) [16]byte {
	sum := sha256.Sum256([]byte(realPath))
	return [16]byte(sum[:])
}

// real follows the links in a path's folders, as far as those are there, but not one at its end.
func (p *paths) real(name string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(p.current, name)
	}
	return filepath.Join(p.realFolder(filepath.Dir(filepath.Clean(name))), filepath.Base(name))
}

func (p *paths) realFolder(folder string) string {
	found, isKnown := p.realFolders.Get(folder)
	if isKnown {
		return found
	}
	found, err := filepath.EvalSymlinks(folder)
	if err != nil && filepath.Dir(folder) != folder {
		found = p.real(folder)
	}
	p.realFolders.Add(folder, found)
	return found
}

// protect keeps outputs from replacing a file that the run reads, if it is there.
func (p *paths) protect(name string) error {
	if _, err := os.Stat(name); err != nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.addInput(name)
}

func (p *paths) addSoftware(found *software.Found) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, part := range append(slices.Clone(found.Parts), found.Module) {
		if part == nil || part.Link != "" || part.Path == "/" {
			continue
		}
		if !part.IsFile && !slices.Contains(p.softwareFolders, part.Local) {
			p.softwareFolders = append(p.softwareFolders, part.Local)
		}
		name := part.Local
		if relative, isRelative := task.Within(task.Folder, part.Path); isRelative {
			name = filepath.FromSlash(relative) // which may be a link
		}
		if err := p.addInput(name); err != nil {
			return err
		}
	}
	return nil
}

// add refuses a task whose paths are missing, or clash with its own or an earlier one's.
func (p *paths) add(d *draft) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, in := range d.inputs {
		if in.isFixed && d.Number > 1 {
			continue
		}
		if err := p.addNamedInput("--in", in.name, true); err != nil {
			return err
		}
	}
	if d.stdin != "" {
		if err := p.addNamedInput("--stdin", d.stdin, false); err != nil {
			return err
		}
	}
	if err := checkWorkdir(d); err != nil {
		return err
	}
	return p.addOutputs(d)
}

// checkWorkdir allows one that is made for the task, or that is in one of its inputs.
func checkWorkdir(d *draft) error {
	if info, err := os.Stat(d.workdir); err == nil && !info.IsDir() {
		return fmt.Errorf("--workdir %s is a file; give a folder, as {//} does", d.workdir)
	}
	shown := software.Shown(d.workdir)
	isInInput := slices.ContainsFunc(d.inputs, func(in input) bool {
		return task.IsWithin(software.Shown(in.name), shown) || task.IsWithin(shown, software.Shown(in.name))
	})
	if !task.IsWithin(task.Folder, shown) && !isInInput && shown != task.Temporary {
		return fmt.Errorf("--workdir %s is neither in the current folder nor in an input; name it by --in too", d.workdir)
	}
	return nil
}

func (p *paths) addNamedInput(flag, name string, mayBeFolder bool) error {
	info, err := os.Stat(name)
	switch {
	case name == "":
		return errEmpty(flag)
	case errors.Is(err, fs.ErrNotExist) && strings.ContainsAny(name, "*?"):
		return fmt.Errorf("%s %s isn't there, and an input is no pattern; name its folder, or list the files after ::: and give --in {}", flag, name)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s %s isn't there; check its path, which is from the current folder", flag, name)
	case err != nil:
		return fmt.Errorf("%s: %w", flag, err)
	case info.IsDir() && !mayBeFolder:
		return fmt.Errorf("%s %s is a folder; give a file", flag, name)
	case !info.IsDir() && !info.Mode().IsRegular():
		return fmt.Errorf("%s %s is a pipe or a device; save what it has in a file, and give that", flag, name)
	case mayBeFolder && task.IsReserved(software.Shown(name)):
		return fmt.Errorf("%s %s is in a folder that a task has its own of; give a link to it from the current folder", flag, name)
	case !info.IsDir() && info.Size() > limit.Data:
		return fmt.Errorf("%s %s is over the limit of %s for a file; cut it into parts", flag, name, limit.MiB(limit.Data))
	}
	p.hasFolders = p.hasFolders || info.IsDir()
	if err := checkReadable(name); err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	return p.addInput(name)
}

func checkReadable(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	return file.Close()
}

// addInput covers both a link and what it leads to.
func (p *paths) addInput(name string) error {
	named := p.real(name)
	all := []string{named}
	if info, err := os.Lstat(named); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		all = append(all, p.realFolder(named))
	}
	for _, realPath := range all {
		u := p.uses[keyOf(realPath)]
		if u.outputOf == ownOutput {
			return fmt.Errorf("%s is both an input and the --joblog or --report, which would replace it; give that another name", name)
		}
		if u.outputOf != 0 {
			return errReplacesInput(name)
		}
		u.isInput = true
		p.uses[keyOf(realPath)] = u
	}
	return nil
}

var errInputAndOutput = errors.New("is both an input or a program, and an output, which never replaces one")

func errReplacesInput(name string) error {
	return fmt.Errorf("%s %w; give the output another name or, in an input's folder, name the files that come back", name, errInputAndOutput)
}

func (p *paths) addOutputs(d *draft) error {
	if err := p.checkLinks(d); err != nil {
		return err
	}
	for _, out := range d.outs {
		if out.IsPattern {
			p.addPattern(out.Out)
		} else if err := p.addOutput(d.Number, "--out", out.Path, out.isFolder); err != nil {
			return err
		}
	}
	if d.checkpoint != "" { // an earlier local run may have left one, which the task must be free to write
		p.addPattern(task.Out{Path: tasklist.Literally(d.checkpoint), IsPattern: true})
	}
	if d.stdout == "" {
		return nil
	}
	if slices.ContainsFunc(d.outs, func(out output) bool { return !out.IsPattern && out.Path == d.stdout }) {
		return fmt.Errorf("%s is both --stdout and --out; --stdout alone brings it back", d.stdout)
	}
	if info, err := os.Stat(filepath.FromSlash(d.stdout)); err == nil && info.IsDir() {
		return fmt.Errorf("--stdout %s is a folder; give a file, such as %[1]s/{#}.txt", d.stdout)
	}
	return p.addOutput(d.Number, "--stdout", d.stdout, false)
}

// checkLinks refuses outputs that a link would lead out of the current folder.
func (p *paths) checkLinks(d *draft) error {
	folders := []string{path.Dir(d.stdout)}
	for _, out := range d.outs {
		folders = append(folders, out.Base())
		if out.mayBeFolder() {
			folders = append(folders, out.Path)
		}
	}
	for _, folder := range folders {
		if !isWithin(p.current, p.realFolder(filepath.Join(p.current, filepath.FromSlash(folder)))) {
			return outputs.CheckFolder(folder)
		}
	}
	return nil
}

func (p *paths) addOutput(number int, flag, name string, isFolder bool) error {
	realPath := p.real(filepath.FromSlash(name))
	if slices.ContainsFunc(p.softwareFolders, func(folder string) bool { return isWithin(folder, realPath) }) {
		return fmt.Errorf("%s %s is in a folder of --with, which a task can't write in; name that by --in instead", flag, name)
	}
	u := p.uses[keyOf(realPath)]
	switch {
	case u.isInput:
		return errReplacesInput(name)
	case u.outputOf == ownOutput:
		return fmt.Errorf("%s is both an output and the --joblog or --report; give one of them another name", name)
	case u.outputOf != 0 && int(u.outputOf) != number && !isFolder && (flag != "--out" || isSurelyFile(realPath)):
		return fmt.Errorf("%s %s is task %d's too; give each task's a name of its own, as with {#} or {/.}, or end a folder's with a slash",
			flag, name, u.outputOf)
	}
	if u.outputOf == 0 {
		u.outputOf = int32(number)
		p.uses[keyOf(realPath)] = u
	}
	p.addFoldersAbove(realPath)
	return nil
}

// isSurelyFile goes by the name of one that isn't there yet. Any other that two tasks return is found out when they do.
func isSurelyFile(name string) bool {
	if info, err := os.Stat(name); err == nil {
		return !info.IsDir()
	}
	return filepath.Ext(name) != ""
}

func (p *paths) addFoldersAbove(realPath string) {
	for folder := filepath.Dir(realPath); ; folder = filepath.Dir(folder) {
		u := p.uses[keyOf(folder)]
		if u.leadsToOutput {
			return
		}
		u.leadsToOutput = true
		p.uses[keyOf(folder)] = u
	}
}

func (p *paths) addPattern(out task.Out) {
	base := out.Base()
	realBase := p.realFolder(filepath.Join(p.current, filepath.FromSlash(base)))
	p.addFoldersAbove(filepath.Join(realBase, "*"))
	below := out.Parts()[len(task.Out{Path: base}.Parts()):]
	out.Path = path.Join(tasklist.Literally(filepath.ToSlash(realBase)), path.Join(below...))
	prefix := out.Path[:strings.IndexAny(out.Path+"*", `*?[\`)]
	if !slices.Contains(p.patterns[prefix], out) {
		p.patterns[prefix] = append(p.patterns[prefix], out)
	}
	if !slices.Contains(p.prefixSizes, len(prefix)) {
		p.prefixSizes = append(p.prefixSizes, len(prefix))
	}
}

func isWithin(folder, name string) bool {
	return task.IsWithin(filepath.ToSlash(folder), filepath.ToSlash(name))
}

// addContents keeps one task's outputs from replacing a file in another's folder.
func (p *paths) addContents(folder *software.Part) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, source := range folder.Sources {
		if source.IsFile() {
			p.uses[keyOf(filepath.Join(folder.Local, filepath.FromSlash(source.Path)))] = use{isInput: true}
		}
	}
}

// isInput is for a file that a task has returned.
func (p *paths) isInput(realPath string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	u := p.uses[keyOf(realPath)]
	return u.isInput || u.outputOf == ownOutput ||
		slices.ContainsFunc(p.softwareFolders, func(folder string) bool { return isWithin(folder, realPath) })
}

// isOutput reports whether something in an input's folder is, or would be, written by this run.
func (p *paths) isOutput(folder, realPath string, info fs.FileInfo) bool {
	isOwn := func(own fs.FileInfo) bool { return os.SameFile(own, info) }
	if strings.HasPrefix(info.Name(), outputs.PartialPrefix) || slices.ContainsFunc(p.ownFiles, isOwn) {
		return true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	u := p.uses[keyOf(realPath)]
	if u.outputOf != 0 || u.isInput {
		return !u.isInput
	}
	name := filepath.ToSlash(realPath)
	// A pattern that matches the input itself leaves all of it alone.
	takes := func(out task.Out) bool { return out.Covers(name) && !out.Covers(filepath.ToSlash(folder)) }
	return slices.ContainsFunc(p.prefixSizes, func(size int) bool {
		return size <= len(name) && slices.ContainsFunc(p.patterns[name[:size]], takes)
	})
}

func (p *paths) leadsToOutput(realPath string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.uses[keyOf(realPath)].leadsToOutput
}
