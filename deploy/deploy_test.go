// Package deploy holds the quick checks of the files here. The script check tries them for real.
package deploy

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const hostUnit = "systemd/javelin-host.service"

func need(t *testing.T, tool, debian string) {
	t.Helper()
	t.Parallel()
	if _, err := exec.LookPath(tool); err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("%s is missing; install %s", tool, debian)
	} else if err != nil {
		t.Skipf("%s is missing; Debian has it in %s", tool, debian)
	}
}

func run(t *testing.T, tool string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), tool, args...).CombinedOutput()
	if err != nil {
		t.Errorf("%s %s: %v\n%s", tool, strings.Join(args, " "), err, out)
	}
	return string(out)
}

// read returns the files that match, by path.
func read(t *testing.T, pattern string) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	files := map[string]string{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files[path] = string(data)
	}
	return files
}

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, filepath.Base(name))
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestUnits(t *testing.T) {
	need(t, "systemd-analyze", "systemd")
	dir, verify := t.TempDir(), []string{"verify", "--man=no"}
	for name, unit := range read(t, "systemd/*.service") {
		// verify wants the program to exist.
		path := write(t, dir, name, strings.ReplaceAll(unit, "=/usr/bin/javelin ", "=/bin/true "))
		verify = append(verify, path)
		threshold := "--threshold=15"
		if name == hostUnit {
			threshold = "--threshold=27" // systemd counts the namespaces and mounts of the sandbox for commands against it
		}
		run(t, "systemd-analyze", "security", "--offline=true", threshold, path)
	}
	for name, slice := range read(t, "systemd/*.slice") {
		verify = append(verify, write(t, dir, name, slice))
	}
	// A misspelt setting is only a warning, and the machine's own units may draw some too.
	if out := run(t, "systemd-analyze", verify...); strings.Contains(out, "javelin") {
		t.Error(out)
	}
}

// A dash in a slice's name would put it below another, where its weight counts for less.
func TestTheHostYieldsToTheWholeMachine(t *testing.T) {
	units := read(t, "systemd/javelin*")
	if !strings.Contains(units[hostUnit], "\nSlice=javelin.slice\n") || !strings.Contains(units["systemd/javelin.slice"], "\nCPUWeight=1\n") {
		t.Error("the host isn't in a top slice with the lowest weight")
	}
}

func TestPrometheus(t *testing.T) {
	need(t, "promtool", "prometheus")
	dir := t.TempDir()
	for name, text := range read(t, "prometheus/*.yml") {
		write(t, dir, name, text)
	}
	write(t, dir, "javelin-web.key", "a key")
	run(t, "promtool", "check", "config", filepath.Join(dir, "prometheus.yml"))
	run(t, "promtool", "test", "rules", filepath.Join(dir, "alerts_test.yml"))
}

func TestTheDashboardsQueriesParse(t *testing.T) {
	need(t, "promtool", "prometheus")
	for name, text := range read(t, "grafana/*.json") {
		var dashboard struct {
			Panels []struct{ Targets []struct{ Expr string } }
		}
		if err := json.Unmarshal([]byte(text), &dashboard); err != nil || len(dashboard.Panels) == 0 {
			t.Fatalf("%s has no panels: %v", name, err)
		}
		rules := "groups:\n- name: panels\n  rules:\n"
		for _, panel := range dashboard.Panels {
			for _, target := range panel.Targets {
				rules += "  - record: panel\n    expr: " + strings.ReplaceAll(target.Expr, "$__rate_interval", "1m") + "\n"
			}
		}
		run(t, "promtool", "check", "rules", "--lint=none", write(t, t.TempDir(), "rules.yml", rules))
	}
}

func TestEachMetricExists(t *testing.T) {
	definition := regexp.MustCompile(`\b(Counters?|[Gg]auge|Durations|Traffic)\("(\w+)"`)
	defined := map[string]bool{}
	for _, role := range []string{"bns", "broker", "host"} {
		for _, source := range read(t, "../"+role+"/*.go") {
			for _, match := range definition.FindAllStringSubmatch(source, -1) {
				suffixes := []string{""}
				if match[1] == "Durations" {
					suffixes = []string{"_bucket", "_sum", "_count"}
				}
				for _, suffix := range suffixes {
					defined["javelin_"+match[2]+suffix] = true
				}
			}
		}
	}
	for _, pattern := range []string{"prometheus/alerts.yml", "grafana/*.json"} {
		for name, text := range read(t, pattern) {
			used := regexp.MustCompile(`javelin_\w+`).FindAllString(text, -1)
			if len(used) == 0 {
				t.Errorf("%s names no metric", name)
			}
			for _, metric := range used {
				if !defined[metric] {
					t.Errorf("%s names %s, which no role serves", name, metric)
				}
			}
		}
	}
}
