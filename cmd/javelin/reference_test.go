package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var update = flag.Bool("update", false, "write docs/commands.md anew")

const referenceHead = `# Command reference

This page is made from the commands' own help, by ` + "`go test ./cmd/javelin -update`" + `. A client program's flags are in the
[researcher's guide](researcher.md#running). ` + "`javelin completion bash|zsh|fish|powershell`" + ` prints a script for shell completion, and its
` + "`--help`" + ` says where that goes. Every command ends with status 1 after an error.
`

// describe refers to an earlier command for the flags that they share.
func describe(page *strings.Builder, cmd *cobra.Command, firstUse map[string]string) {
	fmt.Fprintf(page, "\n## %s\n\n%s.\n", strings.TrimSuffix(cmd.UseLine(), " [flags]"), cmd.Short)
	var rows, sources []string
	shared := map[string][]string{}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		kind, usage := pflag.UnquoteUsage(f)
		usual := strings.NewReplacer(defaultDir("")+string(os.PathSeparator), "CONFIG/javelin/").Replace(f.DefValue)
		if f.Name == "name" && usual != "" {
			usual = "the machine's"
		}
		if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, usual) {
			usage += " (default " + usual + ")"
		}
		row := fmt.Sprintf("| `%s` | %s |\n", strings.TrimSpace("--"+f.Name+" "+strings.ToUpper(kind)), usage)
		if source := firstUse[row]; source != "" && f.Name != "json" && f.Name != "dir" {
			if shared[source] == nil {
				sources = append(sources, source)
			}
			shared[source] = append(shared[source], "`--"+f.Name+"`")
		} else {
			firstUse[row] = cmd.CommandPath()
			rows = append(rows, row)
		}
	})
	if len(rows) > 0 {
		fmt.Fprintf(page, "\n| Flag | Meaning |\n|---|---|\n%s", strings.Join(rows, ""))
	}
	for _, source := range sources {
		fmt.Fprintf(page, "\nAs for `%s`: %s.\n", source, strings.Join(shared[source], ", "))
	}
	for _, below := range cmd.Commands() {
		if !below.Hidden {
			describe(page, below, firstUse)
		}
	}
}

func TestTheReferenceIsUpToDate(t *testing.T) {
	const path = "../../docs/commands.md"
	var page strings.Builder
	page.WriteString(referenceHead)
	firstUse := map[string]string{}
	for _, cmd := range rootCommand().Commands() {
		if cmd.Name() != "completion" {
			describe(&page, cmd, firstUse)
		}
	}
	if *update {
		if err := os.WriteFile(path, []byte(page.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if stored, _ := os.ReadFile(path); strings.ReplaceAll(string(stored), "\r", "") != page.String() {
		t.Error("docs/commands.md is out of date; run go test ./cmd/javelin -update")
	}
}
