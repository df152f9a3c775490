package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/javelin/javelin/internal/transport/link"
)

// version is what Go has recorded: a tag, or the date and hash of a commit.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print this program's version, and the protocols that it speaks", Args: noArgs}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(*cobra.Command, []string) error {
		v := struct {
			Version  string `json:"version"`
			Go       string `json:"go"`
			Platform string `json:"platform"`
			Oldest   int    `json:"oldest_protocol"`
			Newest   int    `json:"newest_protocol"`
		}{version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, link.OldestVersion, link.NewestVersion}
		if *asJSON {
			return printJSON(v)
		}
		_, err := fmt.Printf("javelin %s, built by %s for %s; protocols %d to %d\n", v.Version, v.Go, v.Platform, v.Oldest, v.Newest)
		return err
	}
	return cmd
}
