package testnet

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/javelin/javelin/internal/slot/guestbuild"
	"github.com/javelin/javelin/internal/slot/sandbox"
)

// built holds one test binary's programs, each made once.
var built struct {
	dir      string
	programs sync.Map   // of func() error, by name
	turn     sync.Mutex // two go commands at once would each compile the packages that they share
}

// Main runs a package's tests with a folder for the programs that they build.
func Main(m *testing.M) {
	var err error
	built.dir, err = os.MkdirTemp("", "javelin-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(built.dir)
	// Some hosts run as another user.
	if err := os.Chmod(built.dir, 0o755); err != nil {
		panic(err)
	}
	m.Run()
}

// Root is the checkout's folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// goSettings is where the go command keeps its settings, which a process with a configuration folder of its own would miss.
var goSettings = sync.OnceValues(func() ([]byte, error) { return exec.Command("go", "env", "GOENV").Output() })

func environment(t testing.TB) []string {
	t.Helper()
	path, err := goSettings()
	if err != nil {
		t.Fatal(err)
	}
	// Linking without debug information takes half the time, and a program with the race detector otherwise lingers.
	return append(os.Environ(), "GOENV="+strings.TrimSpace(string(path)), "GOFLAGS=-buildvcs=false -ldflags=-w", "GORACE=atexit_sleep_ms=0")
}

// Skip skips a test that lacks something, but fails it in CI.
func Skip(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(why)
	}
	t.Skip(why)
}

// WatchSources makes `go test` see that its cached result depends on all the source.
func WatchSources(t testing.TB) {
	t.Helper()
	if err := statSources(); err != nil {
		t.Fatal(err)
	}
}

var statSources = sync.OnceValue(func() error {
	return filepath.WalkDir(Root(), func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Name() == ".git" && d.IsDir() {
			return filepath.SkipDir
		}
		if filepath.Ext(path) == ".go" {
			_, err = os.Stat(path)
		}
		return err
	})
})

func once(t testing.TB, name string, build func(output string) error) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		Skip(t, "tests with real processes need Linux")
	}
	WatchSources(t)
	path := filepath.Join(built.dir, name)
	entry, _ := built.programs.LoadOrStore(name, sync.OnceValue(func() error {
		built.turn.Lock()
		defer built.turn.Unlock()
		return build(path)
	}))
	result, _ := entry.(func() error)
	if err := result(); err != nil {
		t.Fatalf("building %s: %v", name, err)
	}
	return path
}

func compile(t testing.TB, dir string, args ...string) error {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = dir
	// Compiling takes a fifth less time with fewer collections.
	cmd.Env = append(environment(t), "GOGC=400")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
}

// GoBuild returns a package built by plain `go build`, with the race detector if the test has it.
func GoBuild(t testing.TB, pkg string) string {
	t.Helper()
	return goBuild(t, pkg, Race())
}

// PlainBuild is GoBuild with no race detector, for a program that isn't under test.
func PlainBuild(t testing.TB, pkg string) string {
	t.Helper()
	return goBuild(t, pkg, false)
}

func goBuild(t testing.TB, pkg string, race bool) string {
	t.Helper()
	raceFlag := "-race=" + strconv.FormatBool(race)
	return once(t, filepath.Join(raceFlag, filepath.Base(pkg)), func(output string) error {
		return compile(t, Root(), "go", "build", raceFlag, "-o", output, pkg)
	})
}

// BuiltClient returns a package of the checkout as a client that carries its guests.
func BuiltClient(t testing.TB, pkg string) string {
	t.Helper()
	return builtClient(t, filepath.Base(pkg)+"-built", filepath.Join(Root(), pkg))
}

// BuiltModule is BuiltClient for a module outside the checkout.
func BuiltModule(t testing.TB, name string, files map[string]string) string {
	t.Helper()
	return builtClient(t, name+"-module", Module(t, files))
}

func builtClient(t testing.TB, name, dir string) string {
	t.Helper()
	if _, benchmark := t.(*testing.B); benchmark || All() {
		javelin := GoBuild(t, "./cmd/javelin")
		return once(t, name, func(output string) error { return compile(t, dir, javelin, "build", "-o", output) })
	}
	// `javelin build` would compile the standard library twice more: without cgo, and for the other processor.
	return once(t, name, func(output string) error {
		if err := compile(t, dir, "go", "build", "-o", output); err != nil {
			return err
		}
		builder := guestbuild.Builder{Source: guestbuild.Source{Dir: dir, Targets: []string{"."}}}
		guests := map[string][]byte{}
		for _, platform := range CarriedPlatforms() {
			program, err := builder.Build(t.Context(), platform)
			if err != nil {
				return err
			}
			guests[platform] = program
		}
		return guestbuild.AppendGuests(output, builder.Digest(), guests)
	})
}

// CarriedPlatforms are those for which a test's built client has a guest.
func CarriedPlatforms() []string {
	native := "linux/" + runtime.GOARCH
	switch {
	case All():
		return guestbuild.Platforms()
	case Wasm():
		return []string{native, "wasip1/wasm"}
	default:
		return []string{native}
	}
}

var all = flag.Bool("all", false, "also run the tests whose time is the compiler's, as CI does")

// All reports whether the run may spend minutes on compiling.
func All() bool { return *all || os.Getenv("CI") == "true" }

// Wasm reports whether built clients carry a wasm guest. That takes a second standard library, and each host's
// compiling of it, so a plain run leaves it out wherever the native runner works.
func Wasm() bool { return All() || !hasNativeRunner() }

var hasNativeRunner = sync.OnceValue(func() bool {
	_, _, err := sandbox.Choose(context.Background(), sandbox.Native)
	return err == nil
})

// Race reports whether the test has the race detector.
func Race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Module writes a researcher's module outside the checkout, and returns its folder.
func Module(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	const javelin = "github.com/javelin/javelin"
	// Our own requirements stand in for `go mod tidy`, which would need the network.
	files["go.mod"] = strings.Replace(ReadFile(t, "go.mod"), javelin, "example.org/research", 1) +
		"\nrequire " + javelin + " v0.0.0\n\nreplace " + javelin + " => " + strconv.Quote(Root()) + "\n"
	files["go.sum"] = ReadFile(t, "go.sum")
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// ReadFile returns a file of the checkout.
func ReadFile(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(Root(), name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
