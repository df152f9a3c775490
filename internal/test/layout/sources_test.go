package layout

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/javelin/javelin/internal/test/testnet"
)

const module = "github.com/javelin/javelin/"

// source is a parsed Go file.
type source struct {
	path      string // from the module's root
	syntax    *ast.File
	positions *token.FileSet
}

func parseSource(path string, text []byte) (source, error) {
	positions := token.NewFileSet()
	syntax, err := parser.ParseFile(positions, path, text, parser.SkipObjectResolution)
	return source{path: path, syntax: syntax, positions: positions}, err
}

// sample parses the rest of a file, after its package clause, as if it were in a folder of the module.
func sample(t *testing.T, folder, text string) source {
	t.Helper()
	s, err := parseSource(folder+"/sample.go", []byte("package sample; "+text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s source) folder() string { return path.Dir(s.path) }

func (s source) isTest() bool { return strings.HasSuffix(s.path, "_test.go") }

// fault words a breach of a rule, with its file and line.
func (s source) fault(at ast.Node, format string, args ...any) string {
	return fmt.Sprintf("%s: %s", s.positions.Position(at.Pos()), fmt.Sprintf(format, args...))
}

func importPath(spec *ast.ImportSpec) string { return strings.Trim(spec.Path.Value, `"`) }

// sources returns the module's Go files for every platform and build tag, apart from test data.
func sources(t *testing.T) []source {
	t.Helper()
	all, err := parseModule()
	if err != nil || len(all) == 0 {
		t.Fatalf("found %d source files: %v", len(all), err)
	}
	return all
}

var parseModule = sync.OnceValues(func() ([]source, error) {
	var all []source
	tree := os.DirFS(testnet.Root())
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := name != "." && strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() && (hidden || entry.Name() == "testdata") {
			return fs.SkipDir
		}
		if entry.IsDir() || path.Ext(name) != ".go" {
			return nil
		}
		text, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		parsed, err := parseSource(name, text)
		all = append(all, parsed)
		return err
	})
	return all, err
})
