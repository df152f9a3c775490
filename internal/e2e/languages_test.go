//go:build linux

package e2e

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/testnet"
)

// Each program here takes a number, sleeps long enough to be caught at work, prints, and writes out/NUMBER.

// program is one that is ready at a desk.
type program struct {
	flags string
	words []string
	// plain, unless nil, are the words that run it with no Javelin.
	plain []string
}

func TestAProgramInCBringsItsSharedLibrary(t *testing.T) {
	t.Parallel()
	needPrograms(t, "gcc")
	runThroughDeaths(t, func(d desk) program {
		d.write("root.c", "#include <math.h>\ndouble root(double x) { return cbrt(x); }\n")
		d.write("main.c", mainInC)
		d.plainly("gcc", "-shared", "-fPIC", "-o", "libroot.so", "root.c", "-lm")
		d.plainly("gcc", "-o", "sim", "main.c", "-L.", "-lroot", "-Wl,-rpath,$ORIGIN")
		return program{words: []string{"./sim"}}
	})
}

const mainInC = `#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
double root(double);
int main(int argc, char **argv) {
	char name[99];
	usleep(200000);
	sprintf(name, "out/%s", argv[1]);
	fprintf(fopen(name, "w"), "%a\n", root(atof(argv[1])));
	return puts(argv[1]) < 0;
}
`

func TestAProgramInFortranBringsItsRuntime(t *testing.T) {
	mostlyCopies(t)
	needPrograms(t, "gfortran")
	runThroughDeaths(t, func(d desk) program {
		d.write("solver.f90", `program solver
character(20) :: word
real(8) :: x
call get_command_argument(1, word)
read (word, *) x
call sleep(1)
open (7, file='out/'//trim(word))
write (7, *) bessel_j0(x)
print *, x
end
`)
		d.plainly("gfortran", "-o", "solver", "solver.f90")
		return program{words: []string{"./solver"}}
	})
}

// mostlyUnpacks is mostlyCopies for a test of hundreds of megabytes.
func mostlyUnpacks(t *testing.T) {
	t.Helper()
	mostlyCopies(t)
	if !testnet.All() {
		t.Skip("it sends hundreds of megabytes: it runs with -all or CI=true")
	}
}

func TestAScriptInPythonBringsItsCondaEnvironment(t *testing.T) {
	mostlyUnpacks(t)
	environment := os.Getenv("JAVELIN_TEST_CONDA")
	if environment == "" {
		testnet.Skip(t, "it needs JAVELIN_TEST_CONDA, the path of a conda environment with NumPy")
	}
	runThroughDeaths(t, func(d desk) program {
		d.write("fit.py", `import sys, time, numpy
time.sleep(0.2)
matrix = numpy.random.default_rng(int(sys.argv[1])).normal(size=(20, 20))
numpy.savetxt("out/" + sys.argv[1], numpy.linalg.inv(matrix))
print(numpy.linalg.det(matrix))
`)
		plain := []string{filepath.Join(environment, "bin", "python"), "fit.py"}
		return program{"--in fit.py --with " + environment, []string{"python", "fit.py"}, plain}
	})
}

func TestAScriptInRBringsItsInterpreter(t *testing.T) {
	mostlyUnpacks(t)
	needPrograms(t, "Rscript")
	runThroughDeaths(t, func(d desk) program {
		d.write("fit.R", `seed <- commandArgs(TRUE)[1]
Sys.sleep(0.2)
set.seed(as.integer(seed))
fit <- lm(dist ~ speed, cars[sample(50, replace = TRUE), ])
write.csv(coef(fit), file.path("out", seed))
cat(sigma(fit), "\n")
`)
		return program{flags: "--in fit.R", words: []string{"Rscript", "fit.R"}}
	})
}

func TestAProgramRunsInAnImageFromARegistryOrAFile(t *testing.T) {
	t.Parallel()
	needPrograms(t, "gcc")
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	tag, err := name.NewTag(strings.TrimPrefix(server.URL, "http://") + "/lab/sim:1")
	must(t, err)
	var image v1.Image
	d := runThroughDeaths(t, func(d desk) program {
		d.write("main.c", mainInC+"double root(double x) { return x / 3; }\n")
		d.plainly("gcc", "-static", "-o", "local-sim", "main.c")
		image = imageOf(t,
			map[string]string{"opt/tools/sim": d.read("local-sim"), "opt/tools/prowler": readFile(t, prowler(t)), "etc/gone": "x"},
			map[string]string{"etc/.wh.gone": "", "etc/later": "y"})
		must(t, remote.Write(tag, image))
		return program{"--image " + tag.String(), []string{"sim"}, []string{"./local-sim"}}
	})

	must(t, tarball.WriteToFile(d.path("docker.tar"), tag, image))
	folder, err := layout.Write(d.path("oci"), empty.Index)
	must(t, err, folder.AppendImage(image))
	d.plainly("tar", "-czf", "oci.tgz", "-C", "oci", ".")
	for _, file := range []string{"docker.tar", "oci", "oci.tgz"} {
		got := d.run("--image "+file, "prowler", "show", "LAB", "/etc/gone", "/etc/later", "/bin/sh").Output()
		want(t, got, "LAB=north /etc/later")
	}
}

// imageOf takes the files of each layer.
func imageOf(t *testing.T, layers ...map[string]string) v1.Image {
	t.Helper()
	config := v1.Config{Env: []string{"PATH=/opt/tools", "LAB=north"}, Entrypoint: []string{"/never"}}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, Config: config})
	must(t, err)
	for _, files := range layers {
		var archive bytes.Buffer
		entries := tar.NewWriter(&archive)
		for path, text := range files {
			must(t, entries.WriteHeader(&tar.Header{Name: path, Mode: 0o755, Size: int64(len(text))}))
			_, err := io.WriteString(entries, text)
			must(t, err)
		}
		must(t, entries.Close())
		image, err = mutate.AppendLayers(image, static.NewLayer(archive.Bytes(), types.DockerUncompressedLayer))
		must(t, err)
	}
	return image
}

// runThroughDeaths kills a host at work and then the broker, lets an ordinary user's host finish, and compares all
// that the tasks have made with a plain run.
func runThroughDeaths(t *testing.T, prepare func(desk) program) desk {
	t.Helper()
	n := testnet.BNS(t)
	home := n.NewBroker()
	d := newDesk(t, n.Invite("client"))
	doomed := n.Host("doomed")
	p := prepare(d)
	client, pipe := d.runPiped(p.flags+" --job j --keep-order --out out/{}", append(slices.Clone(p.words), "{}")...)
	var values []string
	addTask := func() {
		values = append(values, fmt.Sprint(100+len(values)))
		_, err := fmt.Fprintln(pipe, values[len(values)-1])
		must(t, err)
	}

	addTask()
	testnet.Until(t, "the first result", func() bool { return d.has("out/100") || !client.Running() })
	testnet.Until(t, "a task under way", func() bool {
		addTask()
		last := "out/" + values[len(values)-1]
		n.Await("its start", func(s wire.Status) bool { return busy("doomed")(s) || d.has(last) })
		doomed.Signal(syscall.SIGSTOP)
		if busy("doomed")(n.Status()) {
			return true
		}
		doomed.Signal(syscall.SIGCONT)
		return false
	})
	doomed.Kill()
	addTask()
	home.Restart()
	n.OrdinaryHost("heir")
	must(t, pipe.Close())
	printed := client.Output()

	if p.plain == nil {
		p.plain = p.words
	}
	var plainlyPrinted []string
	for _, value := range values {
		returned := d.read("out/" + value)
		must(t, os.Remove(d.path("out/"+value)))
		plainlyPrinted = append(plainlyPrinted, d.plainly(append(slices.Clone(p.plain), value)...))
		want(t, returned, d.read("out/"+value))
	}
	want(t, printed, strings.Join(plainlyPrinted, "\n"))
	return d
}
