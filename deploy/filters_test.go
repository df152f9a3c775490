package deploy

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A command inherits the filter of its host's unit or container. If that were stricter than the
// sandbox's own, a program would work on some hosts and fail on others.

// sandboxCalls returns the system calls that the sandboxes' filters name, for any architecture.
func sandboxCalls(t *testing.T) (calls []string) {
	t.Helper()
	constant := regexp.MustCompile(`unix\.SYS_(\w+)`)
	for name, source := range read(t, "../internal/slot/s*/*.go") {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		for _, match := range constant.FindAllStringSubmatch(source, -1) {
			calls = append(calls, strings.ToLower(match[1]))
		}
	}
	if !slices.Contains(calls, "chroot") || !slices.Contains(calls, "landlock_restrict_self") {
		t.Fatal("the sandboxes' filters have moved")
	}
	slices.Sort(calls)
	return slices.Compact(calls)
}

func TestTheContainersFilterAllowsWhatTheSandboxesDo(t *testing.T) {
	const file = "container/seccomp.json"
	var profile struct {
		Syscalls []struct {
			Action string
			Names  []string
		}
	}
	if err := json.Unmarshal([]byte(read(t, file)[file]), &profile); err != nil {
		t.Fatal(err)
	}
	var allowed []string
	for _, rule := range profile.Syscalls {
		if rule.Action == "SCMP_ACT_ALLOW" {
			allowed = append(allowed, rule.Names...)
		}
	}
	for _, call := range sandboxCalls(t) {
		if !slices.Contains(allowed, call) {
			t.Errorf("%s lacks %s", file, call)
		}
	}
}

// expand returns the system calls of a name in a unit's filter, which may be a group of calls and groups.
func expand(t *testing.T, name string) (calls []string) {
	t.Helper()
	if !strings.HasPrefix(name, "@") {
		return []string{name}
	}
	for line := range strings.Lines(run(t, "systemd-analyze", "syscall-filter", name)) {
		member := strings.TrimSpace(line)
		if member != "" && member != name && !strings.HasPrefix(member, "#") {
			calls = append(calls, expand(t, member)...)
		}
	}
	return calls
}

func TestTheUnitsFilterAllowsWhatTheSandboxesDo(t *testing.T) {
	need(t, "systemd-analyze", "systemd")
	allowed := map[string]bool{}
	setting := regexp.MustCompile(`(?m)^SystemCallFilter=(~?)(.*)$`)
	for _, match := range setting.FindAllStringSubmatch(read(t, hostUnit)[hostUnit], -1) {
		for _, name := range strings.Fields(match[2]) {
			for _, call := range expand(t, name) {
				allowed[call] = match[1] != "~"
			}
		}
	}
	// A call that this systemd doesn't know reads as one that the kernel lacks, which programs expect of new ones.
	known := expand(t, "@known")
	for _, call := range sandboxCalls(t) {
		if slices.Contains(known, call) && !allowed[call] {
			t.Errorf("%s forbids %s", hostUnit, call)
		}
	}
}
