//go:build linux

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/test/testnet"
)

// commander runs command lines in a folder of its own, with `javelin` on the PATH, as one researcher on two new hosts.
type commander struct {
	b *testing.B
	n *testnet.Network
	// host is one of the two.
	host *testnet.Process
	dir  string
	env  []string
}

func newCommander(b *testing.B) commander {
	n := oneBroker(b)
	n.Host("a", "--runner", "native")
	return commander{b, n, n.Host("b", "--runner", "native"), b.TempDir(), []string{
		"PATH=" + filepath.Dir(testnet.GoBuild(b, "./cmd/javelin")) + ":" + os.Getenv("PATH"),
		"JAVELIN_INVITE=" + n.Invite("client"),
		"XDG_CONFIG_HOME=" + b.TempDir(),
		"XDG_CACHE_HOME=" + b.TempDir(),
	}}
}

func (c commander) start(format string, args ...any) *testnet.Process {
	cmd := exec.Command("bash", "-o", "pipefail", "-c", fmt.Sprintf(format, args...))
	cmd.Dir = c.dir
	cmd.Env = c.env
	return testnet.Start(c.b, cmd)
}

func (c commander) seconds(format string, args ...any) float64 {
	began := time.Now()
	c.start(format, args...).Output()
	return time.Since(began).Seconds()
}

// rate returns how many lines a second a command line takes from its input.
func (c commander) rate(lines int, command string) float64 {
	return float64(lines) / c.seconds("seq %d | %s >/dev/null", lines, command)
}

// BenchmarkCommands times each whole command line, with its start. Javelin and xargs take turns, since the machine drifts.
func BenchmarkCommands(b *testing.B) {
	c := newCommander(b)
	const echoes, sleeps = 10_000, 60
	var xargs float64
	for name, flags := range map[string]string{"": "", ", named": "--job echo$RANDOM$RANDOM"} {
		share := Median(5, func() float64 {
			xargs = c.rate(echoes, "xargs -P2 -n1 /bin/echo")
			return c.rate(echoes, "javelin run "+flags+" -- /bin/echo :::: -") / xargs
		})
		record(b, row{name: "/bin/echo" + name + ", share of the rate of xargs -P2", javelin: share, atLeast: 0.8})
	}
	record(b, row{name: "/bin/echo by xargs -P2, tasks a second", javelin: xargs})
	share := Median(3, func() float64 {
		const lines = "sed 's/.*/1/' | "
		return c.rate(sleeps, lines+"javelin run -- sleep :::: -") / c.rate(sleeps, lines+"xargs -P2 -n1 sleep")
	})
	record(b, row{name: "tasks of a second, share of the rate of xargs -P2", javelin: share, atLeast: 0.98})
}

// BenchmarkMillionCommands runs a tenth of a million tasks, and a million, each on a new network.
func BenchmarkMillionCommands(b *testing.B) {
	for _, tasks := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(tasks), func(b *testing.B) {
			c := newCommander(b)

			c.start("seq %d >values", tasks).Output()
			began := time.Now()
			client := c.start("exec javelin run --job many -- /bin/echo :::: values >printed")
			// A process is waited for only so long at a time.
			for client.Running() && printedLines(b, c.dir) < tasks*9/10 {
				time.Sleep(5 * time.Second)
			}
			what := fmt.Sprint(tasks, " tasks, ")
			record(b, row{name: what + "client's peak, MiB", javelin: float64(client.PeakMemory()) / 1024})
			client.Output()
			record(b, row{name: what + "s", javelin: time.Since(began).Seconds()})
			record(b, row{name: what + "broker's peak, MiB", javelin: mebibytes(b, c.n.Broker.Pid(), "VmHWM")})
			record(b, row{name: what + "broker's without mapped files, MiB", javelin: mebibytes(b, c.n.Broker.Pid(), "RssAnon")})
			record(b, row{name: what + "a host's peak, MiB", javelin: mebibytes(b, c.host.Pid(), "VmHWM")})
			if lines := printedLines(b, c.dir); lines != tasks {
				b.Fatalf("%d lines were printed", lines)
			}
		})
	}
}

func printedLines(b *testing.B, dir string) int {
	text, err := os.ReadFile(filepath.Join(dir, "printed"))
	if err != nil && !os.IsNotExist(err) {
		b.Fatal(err)
	}
	return strings.Count(string(text), "\n")
}

// BenchmarkEnvironment sends a conda environment that nobody has cached, and then runs another task in it.
func BenchmarkEnvironment(b *testing.B) {
	environment := os.Getenv("JAVELIN_TEST_CONDA")
	if _, err := exec.LookPath("zstd"); err != nil || environment == "" {
		b.Skip("it needs zstd, and JAVELIN_TEST_CONDA, the path of a conda environment of about 500 MB")
	}
	var copying, first, later []float64
	for i := range 3 {
		b.Run(fmt.Sprint(i), func(b *testing.B) {
			c := newCommander(b)
			const task = `javelin run --with "$JAVELIN_TEST_CONDA" -- python -c pass ::: %d`
			c.start(`tar -C "$JAVELIN_TEST_CONDA" -c . | cat >/dev/null; sync`).Output() // so that both read from memory
			copying = append(copying, c.seconds(`tar -C "$JAVELIN_TEST_CONDA" -c . | zstd | zstd -d | tar -x`))
			c.start("sync").Output()
			first = append(first, c.seconds(task, 0))
			// Either host may get a later task, so both have had one.
			c.start(`javelin run --with "$JAVELIN_TEST_CONDA" --verify 2 -- python -c pass; sync`).Output()
			later = append(later, Median(3, func() float64 { return c.seconds(task, 1) }))
		})
	}
	record(b, row{name: "environment by tar | zstd | tar, s", javelin: middle(copying)})
	record(b, row{name: "its first task's whole run, s", javelin: middle(first), atMost: 2 * middle(copying)})
	record(b, row{name: "a later run, s", javelin: middle(later), atMost: 1})
}
