package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/javelin/javelin/internal/slot/guestbuild"
)

func buildCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "build [PKG]",
		Short: "Build a client that carries its guests, and so runs without Go or its source",
		Long: "Build a client that carries its guests, and so runs without Go or its source.\n" +
			"GOOS and GOARCH choose the client's own platform, as for go build.",
		Args: cobra.MaximumNArgs(1),
	}
	output := cmd.Flags().StringP("output", "o", "", "the `file` to write (default: named after the package)")
	tags := cmd.Flags().String("tags", "", "build tags, separated by commas (default: those in GOFLAGS)")
	ldflags := cmd.Flags().String("ldflags", "", "the linker's `flags`, as for go build; guests get each -X too (default: those in GOFLAGS)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		source := guestbuild.Source{Targets: append(args, ".")[:1], Tags: *tags, LDFlags: *ldflags}
		target, err := filepath.Abs(source.Targets[0])
		if err != nil {
			return err
		}
		if info, err := os.Stat(target); err == nil && info.IsDir() {
			// The package may be in another module than the current folder.
			source.Dir = target
			source.Targets = []string{"."}
		}
		if *output == "" {
			*output = strings.TrimSuffix(filepath.Base(target), ".go")
			if cmp.Or(os.Getenv("GOOS"), runtime.GOOS) == "windows" {
				*output += ".exe"
			}
		}
		if info, err := os.Stat(*output); err == nil && !info.Mode().IsRegular() || filepath.Ext(*output) == ".go" {
			return fmt.Errorf("%s is a folder, a device or source code; name the client's file with -o", *output)
		}
		return guestbuild.BuildClient(cmd.Context(), source, *output, func(err error) {
			fmt.Fprintln(os.Stderr, "javelin: leaving out a guest, because", err)
		})
	}
	return cmd
}
