package guestbuild

import (
	"cmp"
	"context"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Go doesn't record the arguments of `go run a.go b.go`. The files that have code in the running program are
// certain. Any other file can only have declared things, and the compiler says if those are missed.

// forPlatform returns the source with the files that a platform's guest needs, or with no platform those of the client.
// If they can't be told, the build fails and says so.
func (s Source) forPlatform(ctx context.Context, platform string) Source {
	if s.linked == nil {
		return s
	}
	client, target := s.constraints(""), s.constraints(platform)
	// The go command ignores the constraints of files that it is given, so they are applied here.
	staysBehind := func(name string) bool { return s.matches(client, name) && !s.matches(target, name) }
	s.Targets = slices.Concat(s.Targets[:1], slices.DeleteFunc(slices.Clone(s.Targets[1:]), staysBehind))
	var spare []neighbour
	for _, n := range s.neighbours() {
		switch {
		case staysBehind(n.name):
		case n.onlyImports(s.linked.packages):
			s.Targets = append(s.Targets, n.name)
		default:
			n.suits = s.matches(target, n.name)
			spare = append(spare, n)
		}
	}
	for len(spare) > 0 {
		needed := declaring(spare, s.missedNames(ctx, platform))
		if len(needed) == 0 {
			break
		}
		s.Targets = append(s.Targets, needed...)
		spare = slices.DeleteFunc(spare, func(n neighbour) bool { return slices.Contains(needed, n.name) })
	}
	return s
}

// constraints are those of a platform's guest, or with no platform of the client.
func (s Source) constraints(platform string) *build.Context {
	c := build.Default
	c.BuildTags = strings.Split(s.Tags, ",")
	if platform != "" {
		c.GOOS, c.GOARCH, _ = strings.Cut(platform, "/")
		c.CgoEnabled = false
		c.BuildTags = append(c.BuildTags, Tag)
	}
	return &c
}

func (s Source) matches(constraints *build.Context, name string) bool {
	matches, _ := constraints.MatchFile(cmp.Or(s.Dir, "."), name) // the build reports a file that can't be read
	return matches
}

// neighbour is a file of package main, beside the program's, that may have been among them.
type neighbour struct {
	name  string
	file  *ast.File
	suits bool // its constraints hold on the platform in question
}

// neighbours leaves out other programs, and the files that are certain.
func (s Source) neighbours() (found []neighbour) {
	entries, _ := os.ReadDir(cmp.Or(s.Dir, ".")) // the build reports an unreadable folder
	for _, e := range entries {
		name := e.Name()
		if filepath.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || slices.Contains(s.linked.files, name) {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(s.Dir, name), nil, parser.SkipObjectResolution)
		n := neighbour{name: name, file: file}
		if err == nil && file.Name.Name == "main" && !n.declares("main") {
			found = append(found, n)
		}
	}
	return found
}

// onlyImports reports whether the file does nothing but import packages that the program has, such as time/tzdata.
func (n neighbour) onlyImports(linked map[string]bool) bool {
	for _, declaration := range n.file.Decls {
		if general, ok := declaration.(*ast.GenDecl); !ok || general.Tok != token.IMPORT {
			return false
		}
	}
	for _, imported := range n.file.Imports {
		path, _ := strconv.Unquote(imported.Path.Value)
		if !linked[path] {
			return false
		}
	}
	return true
}

// declares covers the names of the package, and of methods.
func (n neighbour) declares(name string) (found bool) {
	is := func(id *ast.Ident) bool { return id.Name == name }
	ast.Inspect(n.file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.File, *ast.GenDecl:
			return true
		case *ast.FuncDecl:
			found = found || is(node.Name)
		case *ast.TypeSpec:
			found = found || is(node.Name)
		case *ast.ValueSpec:
			found = found || slices.ContainsFunc(node.Names, is)
		}
		return false
	})
	return found
}

var missedName = regexp.MustCompile(`(?:undefined: |undefined array length |has no field or method |missing method )([\pL\pN_]+)`)

// missedNames are those that the compiler doesn't find in the source's files.
func (s Source) missedNames(ctx context.Context, platform string) (names []string) {
	var err error
	if platform == "" {
		_, err = s.runGo(ctx, nil, "list", "-export", "-tags="+s.Tags)
	} else {
		_, err = s.guestGo(ctx, platform, "0", "list", "-export")
	}
	if err == nil {
		return nil
	}
	for _, match := range missedName.FindAllStringSubmatch(err.Error(), -1) {
		names = append(names, match[1])
	}
	return names
}

// declaring returns the files that alone declare one of the names. A file whose constraints hold goes before any other.
func declaring(spare []neighbour, names []string) (files []string) {
	for _, name := range names {
		all := slices.DeleteFunc(slices.Clone(spare), func(n neighbour) bool { return !n.declares(name) })
		if slices.ContainsFunc(all, func(n neighbour) bool { return n.suits }) {
			all = slices.DeleteFunc(all, func(n neighbour) bool { return !n.suits })
		}
		if len(all) == 1 && !slices.Contains(files, all[0].name) {
			files = append(files, all[0].name)
		}
	}
	return files
}
