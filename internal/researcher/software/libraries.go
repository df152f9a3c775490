package software

import (
	"bufio"
	"cmp"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/javelin/javelin/internal/storage/tree"
)

var platforms = map[elf.Machine]string{elf.EM_X86_64: "linux/amd64", elf.EM_AARCH64: "linux/arm64"}

// usualFolder matches those that a dynamic linker searches with no cache and no variable.
var usualFolder = regexp.MustCompile(`^(/usr)?/lib(64|/\w+-linux-\w+)?$`)

// object is what an ELF file says that it needs.
type object struct {
	// platform is empty if no host has it.
	platform, machine string
	interpreter       string
	needed            []string
	rpath, runpath    []string
}

// libraries is what has been found out about this machine's.
type libraries struct {
	// objects has nil for a file that is missing, or isn't ELF.
	objects map[string]*object
	// linked has the objects whose needs have been brought, by the paths that tasks see.
	linked map[string]bool
	// system are the folders that the linker's cache is made from, and then its own.
	system []place
}

func (l *libraries) object(file string) *object {
	if l.objects == nil {
		l.objects = map[string]*object{}
		l.linked = map[string]bool{}
	}
	o, isKnown := l.objects[file]
	if !isKnown {
		o = readObject(file)
		l.objects[file] = o
	}
	return o
}

func readObject(name string) *object {
	file, err := elf.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	o := &object{machine: fmt.Sprint(file.Machine, " ", file.Class)}
	if file.Class == elf.ELFCLASS64 && (file.OSABI == elf.ELFOSABI_NONE || file.OSABI == elf.ELFOSABI_LINUX) {
		o.platform = platforms[file.Machine]
	}
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			o.interpreter = readString(segment, 0)
		}
	}
	o.readDynamic(file)
	return o
}

func readString(from io.ReaderAt, offset int64) string {
	const longest = 1 << 16
	text, _ := bufio.NewReaderSize(io.NewSectionReader(from, offset, longest), 256).ReadString(0)
	return strings.TrimSuffix(text, "\x00")
}

// readDynamic reads only the strings that it needs. The library's DynString reads all of them, megabytes in a large file.
func (o *object) readDynamic(file *elf.File) {
	section := file.SectionByType(elf.SHT_DYNAMIC)
	if section == nil || int(section.Link) >= len(file.Sections) || file.Sections[section.Link].ReaderAt == nil {
		return
	}
	values := func(tag elf.DynTag) (texts []string) {
		offsets, _ := file.DynValue(tag) // a damaged file needs nothing, and fails where it runs
		for _, offset := range offsets {
			texts = append(texts, readString(file.Sections[section.Link], int64(offset)))
		}
		return texts
	}
	folders := func(tag elf.DynTag) []string {
		return strings.FieldsFunc(strings.Join(values(tag), ":"), func(r rune) bool { return r == ':' })
	}
	o.needed = values(elf.DT_NEEDED)
	o.rpath = folders(elf.DT_RPATH)
	o.runpath = folders(elf.DT_RUNPATH)
}

func (l *libraries) systemFolders() []place {
	if l.system == nil {
		folders := readConfiguration("/etc/ld.so.conf", 0)
		multiarch, _ := filepath.Glob("/usr/lib/*-linux-*") // the pattern is valid
		for _, folder := range slices.Concat(folders, multiarch, []string{"/lib64", "/usr/lib64", "/lib", "/usr/lib"}) {
			l.system = append(l.system, absolute(folder))
		}
	}
	return l.system
}

// readConfiguration returns the folders in a file like ld.so.conf(5).
func readConfiguration(file string, depth int) (folders []string) {
	const mostDepth = 8
	text, _ := os.ReadFile(file) // a system may have none
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		pattern, includes := strings.CutPrefix(strings.TrimSpace(line), "include ")
		if !includes && filepath.IsAbs(pattern) {
			folders = append(folders, pattern)
		}
		if !includes || depth == mostDepth {
			continue
		}
		if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(filepath.Dir(file), pattern)
		}
		included, _ := filepath.Glob(pattern)
		for _, other := range included {
			folders = append(folders, readConfiguration(other, depth+1)...)
		}
	}
	return folders
}

// addNeedsOfELF brings what a program is linked with. In an image it has the image's libraries.
func (f *finder) addNeedsOfELF(p place) error {
	o := f.libraries.object(p.local)
	switch {
	case o == nil:
		return fmt.Errorf("%s is damaged; build or install it again", p.local)
	case o.platform == "":
		return fmt.Errorf("%s is for %s: %w", p.local, o.machine, errForeign)
	case f.Platform != "" && f.Platform != o.platform:
		return fmt.Errorf("%s is for %s, and the rest of the software for %s", p.local, o.platform, f.Platform)
	}
	f.Platform = o.platform
	if f.image != nil {
		return nil
	}
	missing, err := f.link(p, o)
	if err == nil && missing != "" {
		err = fmt.Errorf("%s needs %s, which isn't on this machine; install it, set LD_LIBRARY_PATH, or give --image", p.local, missing)
	}
	return err
}

// addNeedsOfFolder brings what the programs and libraries in a folder need from outside it. Some are never used,
// so a missing one is no error.
func (f *finder) addNeedsOfFolder(folder *Part) error {
	root := place{folder.Local, folder.Path}
	if python := root.join("bin/python"); isVenv(root.local) && isExecutable(python.local) {
		if _, err := f.addProgram(python, 0); err != nil {
			return err
		}
	}
	for i := range folder.Sources {
		s := &folder.Sources[i]
		if s.Kind != tree.Program && (s.Kind != tree.File || !strings.Contains(path.Base(s.Path), ".so")) {
			continue
		}
		p := root.join(s.Path)
		if o := f.libraries.object(p.local); o != nil && o.platform == f.Platform && !f.libraries.linked[p.shown] {
			if _, err := f.link(p, o); err != nil {
				return err
			}
		}
	}
	return nil
}

// loaded is an object on its way through the linker.
type loaded struct {
	place
	*object
	// inherited are the folders from the RPATH of the objects that have needed it.
	inherited []place
}

// link goes through an object's needs in the linker's order, breadth first, and names one that is missing.
func (f *finder) link(p place, o *object) (missing string, err error) {
	names := map[string]bool{}
	if o.interpreter != "" {
		names[path.Base(o.interpreter)] = true
		if !exists(o.interpreter) {
			return o.interpreter, nil
		}
		if _, err := f.addLibrary(absolute(o.interpreter)); err != nil {
			return "", err
		}
	}
	f.libraries.linked[p.shown] = true
	for queue := []loaded{{place: p, object: o}}; len(queue) > 0; queue = queue[1:] {
		needer := &queue[0]
		for _, name := range needer.needed {
			if names[name] {
				continue
			}
			names[name] = true
			library, found := f.findLibrary(needer, name)
			if !found {
				missing = cmp.Or(missing, name)
				continue
			}
			library, err = f.addLibrary(library)
			if err != nil {
				return "", err
			}
			if !f.libraries.linked[library.shown] {
				f.libraries.linked[library.shown] = true
				queue = append(queue, loaded{library, f.libraries.object(library.local), needer.rpathFolders()})
			}
		}
	}
	return missing, nil
}

// addLibrary puts a library's contents at the name that it is needed by, which saves its own links.
func (f *finder) addLibrary(named place) (place, error) {
	if f.byPath[named.shown] != nil && f.byPath[named.shown].IsFile {
		return named, nil
	}
	folder, isKnown := f.followed[named.dir()]
	if !isKnown {
		var err error
		folder, err = f.follow(named.dir())
		if err != nil {
			return named, err
		}
		f.followed[named.dir()] = folder
	}
	library := folder.join(filepath.Base(named.local))
	return library, f.addFile(library)
}

func (l *loaded) expand(folders []string) (places []place) {
	for _, folder := range folders {
		rest, isRelative := strings.CutPrefix(strings.Replace(folder, "${ORIGIN}", "$ORIGIN", 1), "$ORIGIN")
		if isRelative {
			places = append(places, l.dir().join(rest))
		} else if p, err := placeOf(folder); err == nil {
			places = append(places, p)
		}
	}
	return places
}

func (l *loaded) rpathFolders() []place {
	if len(l.runpath) > 0 {
		return l.inherited
	}
	return slices.Concat(l.expand(l.rpath), l.inherited)
}

// findLibrary follows ld.so(8). It notes a folder that a task's linker must be told of, since that has no cache.
func (f *finder) findLibrary(needer *loaded, name string) (library place, found bool) {
	suits := func(p place) bool {
		o := f.libraries.object(p.local)
		return o != nil && o.platform == needer.platform
	}
	if !isBare(name) {
		library = needer.expand([]string{name})[0]
		return library, suits(library)
	}
	rpath := needer.rpathFolders()
	if len(needer.runpath) > 0 {
		rpath = nil
	}
	variable := needer.expand(strings.FieldsFunc(os.Getenv("LD_LIBRARY_PATH"), func(r rune) bool { return r == ':' }))
	for _, step := range []struct {
		folders  []place
		mustTell bool
	}{{rpath, false}, {variable, true}, {needer.expand(needer.runpath), false}, {f.libraries.systemFolders(), true}} {
		i := slices.IndexFunc(step.folders, func(folder place) bool { return suits(folder.join(name)) })
		if i < 0 {
			continue
		}
		folder := step.folders[i]
		if step.mustTell && !usualFolder.MatchString(folder.shown) && !slices.Contains(f.libraryPath, folder.shown) {
			f.libraryPath = append(f.libraryPath, folder.shown)
		}
		return folder.join(name), true
	}
	return library, false
}
