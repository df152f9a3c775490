package wasi

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	wasisys "github.com/tetratelabs/wazero/experimental/sys"

	"github.com/javelin/javelin/internal/protocol/limit"
)

// preopen is a view as a module reaches it: from the root, or from the folder that the task starts in.
type preopen struct {
	*view
	isWorkingFolder bool
}

// intent is what a call does with the last part of its path.
type intent uint8

const (
	// follows is for a call that acts on what a link leads to.
	follows intent = 1 << iota
	// creates is for one that may make a file or a folder.
	creates
)

// locate returns the clean, absolute path that a module means. Only its last part can be a link.
func (p preopen) locate(name string, how intent) (string, error) {
	if len(name) > limit.Path {
		return "", wasisys.ENAMETOOLONG
	}
	parts := partsOf(name)
	for i, part := range parts {
		if part == hiddenParent {
			parts[i] = ".."
			continue
		}
		// Windows would take a backslash for a separator, and a colon for a stream that no count of the disk sees.
		if _, err := filepath.Localize(part); err != nil {
			return "", wasisys.EINVAL
		}
	}
	if p.isWorkingFolder && !p.wasAbsolute(parts, how) {
		parts = slices.Concat(partsOf(p.Dir), parts)
	}
	return p.resolve(parts, how)
}

func partsOf(name string) []string {
	return slices.DeleteFunc(strings.Split(name, "/"), func(part string) bool { return part == "" || part == "." })
}

// wasAbsolute guesses, since wasi-libc asks for /a/b and for a/b alike. A path was absolute if more of it exists from
// the root than from the working folder. Nothing can be made in the root itself.
func (v *view) wasAbsolute(parts []string, how intent) bool {
	if len(parts) == 0 || parts[0] == ".." || len(parts) == 1 && how&creates != 0 {
		return false
	}
	if isDevice("/" + path.Join(parts...)) {
		return true
	}
	fromRoot := v.partsThatExist("/", parts)
	return fromRoot > 0 && fromRoot > v.partsThatExist(v.Dir, parts)
}

func (v *view) partsThatExist(folder string, parts []string) int {
	name := folder
	for i, part := range parts {
		var err error
		name, err = v.resolve(append(partsOf(name), part), follows)
		if err != nil || !v.exists(name) {
			return i
		}
	}
	return len(parts)
}

// resolve walks from the task's root. It follows links itself, since one may lead from one mount into another.
func (v *view) resolve(parts []string, how intent) (string, error) {
	const mostLinks = 40
	resolved := "/"
	for links := 0; len(parts) > 0; {
		next := path.Join(resolved, parts[0])
		parts = parts[1:]
		target := v.targetOf(next)
		if target == "" || len(parts) == 0 && how&follows == 0 {
			resolved = next
			continue
		}
		links++
		if links > mostLinks {
			return "", wasisys.ELOOP
		}
		if path.IsAbs(target) {
			resolved = "/"
		}
		parts = slices.Concat(partsOf(target), parts)
	}
	return resolved, nil
}

// targetOf returns nothing for a path that is no link. Only mounts have links, since a module can make none.
func (v *view) targetOf(name string) string {
	for _, m := range v.Mounts {
		if m.Path == name && m.Link != "" {
			return m.Link
		}
	}
	p, _, found := v.mounted(name)
	if !found {
		return ""
	}
	target, _ := p.root.Readlink(p.name) // which fails for all but a link
	return filepath.ToSlash(target)
}
