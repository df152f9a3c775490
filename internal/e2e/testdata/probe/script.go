package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work/command"
)

// Script is a leaf that runs a program. The flag -sleep is its deadline, and -pad the size of its file "pad".
type Script struct {
	Program command.Program
	Args    []string
}

// Do describes what the program has done.
func (s Script) Do(ctx context.Context) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if *act == "cancel" {
		cancel()
	}
	if *sleep > 0 {
		var release context.CancelFunc
		ctx, release = context.WithTimeout(ctx, *sleep)
		defer release()
	}
	result, err := s.Program.Run(ctx, command.Call{
		Args:  s.Args,
		Env:   []string{"GREETING=hello"},
		Stdin: []byte("input"),
		Files: map[string][]byte{"in/a": []byte("a"), "pad": make([]byte, *pad)},
		Out:   []string{"out/*"},
	})
	text := fmt.Sprintf("%d %s %s", result.Status, brief(result.Stdout), brief(result.Stderr))
	if len(result.Files) > 0 {
		text += fmt.Sprintf(" %q", result.Files)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		text += " at its deadline"
	case errors.Is(err, context.Canceled):
		text += " cancelled"
	case err != nil:
		text += " " + err.Error()
	}
	return text, nil
}

func brief(text []byte) string {
	if len(text) > 100 {
		return fmt.Sprintf("(%d bytes)", len(text))
	}
	return fmt.Sprintf("%q", text)
}

// scripts packs what the -word flags name. Each argument is then a leaf's own, after those in -arg.
func scripts(ctx context.Context, c *client.Client) error {
	program, err := command.Pack(ctx, words[0], words[1:]...)
	if err != nil {
		return err
	}
	var leaves []Script
	for _, last := range flag.Args() {
		leaves = append(leaves, Script{Program: program, Args: append(strings.Fields(*arg), last)})
	}
	outcomes, err := client.Map(ctx, c, leaves, options()...)
	fmt.Println(strings.Join(outcomes, "\n"))
	return err
}
