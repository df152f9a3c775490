package software

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/javelin/javelin/internal/protocol/task"
)

func exists(elements ...string) bool {
	_, err := os.Stat(filepath.Join(elements...))
	return err == nil
}

func isConda(prefix string) bool { return exists(prefix, "conda-meta") }
func isVenv(prefix string) bool  { return exists(prefix, "pyvenv.cfg") }

// environmentOf returns the conda environment or venv whose programs a file is among, or nothing.
func environmentOf(program string) (prefix string) {
	bin := filepath.Dir(program)
	prefix = filepath.Dir(bin)
	if filepath.Base(bin) != "bin" || !isConda(prefix) && !isVenv(prefix) {
		return ""
	}
	return prefix
}

// addEnvironment does what activating one does, but for running its packages' scripts.
func (f *finder) addEnvironment(prefix string) error {
	p := absolute(prefix)
	bin := p.join("bin")
	if slices.Contains(f.searched, bin) {
		return nil
	}
	f.searched = append(f.searched, bin)
	variable := "CONDA_PREFIX="
	if isVenv(prefix) {
		variable = "VIRTUAL_ENV="
	}
	if !slices.ContainsFunc(f.Env, func(set string) bool { return strings.HasPrefix(set, variable) }) {
		f.Env = append(f.Env, variable+p.shown)
	}
	return f.addFolder(p, skipInEnvironment)
}

// skipInEnvironment leaves out a base's other environments and its cache, and what conda keeps for itself,
// which has the commands that the researcher has typed, and may have tokens.
func skipInEnvironment(name string) bool {
	return name == "envs" || name == "pkgs" || name == ".condarc" || strings.HasPrefix(name, "conda-meta/")
}

// addIfFolder is for a word of --with.
func (f *finder) addIfFolder(name string) (isFolder bool, err error) {
	if info, err := os.Stat(name); err != nil || !info.IsDir() {
		return false, nil
	}
	p, err := placeOf(name)
	if err != nil {
		return true, err
	}
	if isConda(p.local) || isVenv(p.local) {
		if err := f.addEnvironment(p.local); err != nil || p.isAbsolute() {
			return true, err
		}
		f.add(&Part{Mount: task.Mount{Path: p.shown, Link: Shown(p.local)}})
		return true, nil
	}
	searched := p
	if exists(p.local, "bin") {
		searched = p.join("bin")
	}
	f.searched = append(f.searched, searched)
	return true, f.addFolder(p, nil)
}

// language is what an interpreter can't start without.
type language struct {
	interpreter *regexp.Regexp
	// folders are patterns, in which $prefix is the folder above the interpreter's, and $1 its version.
	folders []string
	// skipped are the names in those that hold the researcher's own packages, or tests.
	skipped *regexp.Regexp
	// programs are those that it starts.
	programs []string
}

var languages = []language{
	{
		interpreter: regexp.MustCompile(`^python(\d\.\d+t?)$`),
		folders:     []string{"$prefix/lib/python${1}", "$prefix/lib64/python${1}"},
		skipped:     regexp.MustCompile(`^(site-packages|dist-packages|test|config-.*)$`),
	},
	{
		interpreter: regexp.MustCompile(`^perl[\d.]*$`),
		folders:     []string{"$prefix/lib/*/perl-base", "$prefix/lib/*/perl/5*", "$prefix/share/perl/5*", "$prefix/lib64/perl5"},
	},
	{
		interpreter: regexp.MustCompile(`^R(script)?$`),
		folders:     []string{"$prefix/lib/R", "$prefix/lib64/R", "$prefix/share/R", "/etc/R"},
		programs:    []string{"/bin/sh", "/bin/bash", "/bin/sed", "/usr/bin/sed", "/usr/bin/which", "uname", "rm", "grep"},
	},
	{
		// The C library's system and popen run this path.
		interpreter: regexp.MustCompile(`^(ba|da)?sh$`),
		programs:    []string{"/bin/sh"},
	},
}

// addRuntime brings a language's standard library with its interpreter.
func (f *finder) addRuntime(interpreter place) error {
	for _, l := range languages {
		match := l.interpreter.FindStringSubmatch(filepath.Base(interpreter.local))
		if match == nil {
			continue
		}
		if err := f.addLibraryOf(l, interpreter, match[len(match)-1]); err != nil {
			return err
		}
		for _, name := range l.programs {
			_, _ = f.addNamedProgram(name, 0) // not every system has each, or needs it
		}
	}
	return nil
}

func (f *finder) addLibraryOf(l language, interpreter place, version string) error {
	if f.isBrought(interpreter.shown) || !interpreter.isAbsolute() {
		return nil
	}
	prefix := filepath.Dir(filepath.Dir(interpreter.local))
	for _, pattern := range l.folders {
		folders, _ := filepath.Glob(strings.NewReplacer("$prefix", prefix, "${1}", version).Replace(pattern))
		for _, folder := range folders {
			skip := func(name string) bool { return l.skipped != nil && l.skipped.MatchString(name) }
			if err := f.addFolder(absolute(folder), skip); err != nil {
				return err
			}
		}
	}
	return nil
}
