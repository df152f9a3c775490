package task

import (
	"path"
	"slices"
	"strings"

	"github.com/javelin/javelin/internal/protocol/limit"
)

// IsBelow reports whether a relative path is clean, and names something below its folder. Unlike
// fs.ValidPath it takes any bytes, as Linux does.
func IsBelow(name string) bool {
	if len(name) > limit.Path || strings.ContainsRune(name, 0) {
		return false
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." {
			return false
		}
	}
	return true
}

// IsAbsolute reports whether an absolute path is clean.
func IsAbsolute(name string) bool {
	below, startsAtRoot := strings.CutPrefix(name, "/")
	return startsAtRoot && (below == "" || IsBelow(below))
}

// IsTarget reports whether a link can have this target. The system's limit counts a zero byte at its end.
func IsTarget(target string) bool {
	return target != "" && len(target) < limit.Path && !strings.ContainsRune(target, 0)
}

// Within returns a clean path relative to a folder, if it is that folder or inside it.
func Within(folder, name string) (relative string, isWithin bool) {
	switch {
	case name == folder:
		return ".", true
	case folder == ".":
		return name, true
	}
	return strings.CutPrefix(name, strings.TrimSuffix(folder, "/")+"/")
}

// IsWithin is Within without the path.
func IsWithin(folder, name string) bool {
	_, isWithin := Within(folder, name)
	return isWithin
}

// IsReserved reports whether an absolute path is in one of the folders that the sandbox itself fills.
func IsReserved(name string) bool { return IsWithin("/proc", name) || IsWithin("/dev", name) }

// Out is a file, a folder or a pattern that a task returns.
type Out struct {
	Path string `cbor:"1,keyasint"`
	// IsPattern says that the Path is as for path.Match.
	IsPattern bool `cbor:"2,keyasint,omitempty"`
}

// Parts returns the names between the slashes. The task's whole folder has none.
func (o Out) Parts() []string {
	if o.Path == "." {
		return nil
	}
	return strings.Split(o.Path, "/")
}

// Matches reports whether a name fits one of the Parts. As in a shell, a wildcard doesn't match a leading dot.
func (o Out) Matches(part, name string) bool {
	if !o.IsPattern {
		return part == name
	}
	matches, _ := path.Match(part, name) // a bad pattern matches nothing
	return matches && (!strings.HasPrefix(name, ".") || strings.HasPrefix(part, "."))
}

// Covers reports whether a path is what o names, or inside that.
func (o Out) Covers(name string) bool {
	parts, names := o.Parts(), strings.Split(name, "/")
	return o.Path == "." || name != "." && len(names) >= len(parts) && slices.EqualFunc(parts, names[:len(parts)], o.Matches)
}

// Base is the deepest folder that the researcher has spelt out, above all that o covers.
func (o Out) Base() string {
	base := path.Dir(o.Path)
	if !o.IsPattern {
		return base
	}
	var literal []byte
	for i := 0; i < len(base); i++ {
		switch base[i] {
		case '*', '?', '[':
			return path.Dir(string(literal) + "x")
		case '\\':
			i = min(i+1, len(base)-1)
		}
		literal = append(literal, base[i])
	}
	return string(literal)
}

// OutOf returns the first of the task's Outs by which a path may come back.
func (h *Head) OutOf(name string) (out Out, found bool) {
	i := slices.IndexFunc(h.Outs, func(o Out) bool { return o.Covers(name) && !h.Spares(o, name) })
	if i < 0 || !IsBelow(name) {
		return out, false
	}
	return h.Outs[i], true
}

// Spares reports whether a path is in an input that an Out would take whole.
func (h *Head) Spares(o Out, name string) bool {
	return slices.ContainsFunc(h.Inputs, func(input string) bool { return IsWithin(input, name) && o.Covers(input) })
}

// CoveredBy returns a Head's Inputs.
func CoveredBy(outs []Out, mounts []Mount) (covered []string) {
	for _, m := range mounts {
		name, isWithin := Within(Folder, m.Path)
		if isWithin && slices.ContainsFunc(outs, func(o Out) bool { return o.Covers(name) }) {
			covered = append(covered, name)
		}
	}
	return covered
}
