package testnet

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience only turns a hang into a failure. No test measures against it.
const patience = 5 * time.Minute

// Process is a child that ends with its test.
type Process struct {
	t      testing.TB
	cmd    *exec.Cmd
	stdout text
	stderr text
	done   chan struct{}
}

type text struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (t *text) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.buf.Write(p)
}

func (t *text) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.buf.String()
}

// Start runs cmd with no invite in its environment but those that cmd.Env adds,
// and with settings of its own.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, done: make(chan struct{})}
	cmd.Env = append(append(environment(t), "JAVELIN_INVITE=", "HTTPS_PROXY=", "https_proxy=", "XDG_CONFIG_HOME="+t.TempDir(), "TMPDIR="+t.TempDir()), cmd.Env...)
	cmd.Stdout = &p.stdout
	cmd.WaitDelay = 5 * time.Second
	if cmd.Stderr == nil {
		cmd.Stderr = &p.stderr
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait()
		close(p.done)
	}()
	t.Cleanup(func() {
		p.Kill()
		if strings.Contains(p.Stderr(), "DATA RACE") {
			t.Error("a data race in", cmd.Path)
		}
		if t.Failed() {
			t.Logf("%s printed:\n%s", cmd.Args[:min(2, len(cmd.Args))], tail(p.Stderr()))
		}
	})
	return p
}

func tail(s string) string { return s[max(0, len(s)-4000):] }

// Stdout is what the process has printed there so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is what the process has printed there so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(s os.Signal) { _ = p.cmd.Process.Signal(s) }

// Kill is kill -9, and waits.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.done
}

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Wait returns the exit status.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		p.t.Fatalf("%s hangs", p.cmd.Path)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Output waits for success, and returns standard output without its last newline.
func (p *Process) Output() string {
	p.t.Helper()
	if status := p.Wait(); status != 0 {
		p.t.Fatalf("%s ended with status %d", p.cmd.Path, status)
	}
	return strings.TrimSuffix(p.Stdout(), "\n")
}

// Fails waits for a failure whose message matches all the patterns.
func (p *Process) Fails(patterns ...string) {
	p.t.Helper()
	if p.Wait() == 0 {
		p.t.Fatalf("%s succeeded with %q", p.cmd.Path, tail(p.Stdout()))
	}
	for _, pattern := range patterns {
		p.Await(pattern)
	}
}

// Await returns the submatches of pattern, once standard error has it.
func (p *Process) Await(pattern string) (match []string) {
	p.t.Helper()
	re := regexp.MustCompile(pattern)
	Until(p.t, "the message "+pattern, func() bool {
		running := p.Running()
		match = re.FindStringSubmatch(p.Stderr())
		if match == nil && !running {
			p.t.Fatalf("%s ended without printing %q", p.cmd.Path, pattern)
		}
		return match != nil
	})
	return match
}

// Children lists the process's children, on Linux.
func (p *Process) Children() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, e := range entries {
		if pid, err := strconv.Atoi(e.Name()); err == nil && Alive(pid) && ProcStatus(pid, "PPid") == strconv.Itoa(p.Pid()) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// PeakMemory waits for the process's end, and returns the most that it has had resident, in KiB. It needs Linux.
func (p *Process) PeakMemory() (kibibytes int) {
	p.t.Helper()
	// The kernel's account at the end would include what this process had when it started the child.
	Until(p.t, "the end of "+p.cmd.Path, func() bool {
		peak, _ := strconv.Atoi(ProcStatus(p.Pid(), "VmHWM")) // there is none once it has ended
		kibibytes = max(kibibytes, peak)
		return !p.Running()
	})
	return kibibytes
}

// Pid is the process's id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// ProcStatus returns the first word of a field of /proc/PID/status, or nothing.
func ProcStatus(pid int, field string) (value string) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "\n"+field+":")
	_, _ = fmt.Sscan(rest, &value)
	return value
}

// Alive reports whether a process is there and not a zombie, on Linux.
func Alive(pid int) bool {
	state := ProcStatus(pid, "State")
	return state != "" && state != "Z" && state != "X"
}

// Until polls for something that another process does. It asks less often as the wait grows, which leaves the cores to that process.
func Until(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for start := time.Now(); !happened(); {
		waited := time.Since(start)
		if waited > patience {
			t.Fatal("gave up waiting for", what)
		}
		<-time.After(min(30*time.Millisecond+waited/20, 150*time.Millisecond))
	}
}
