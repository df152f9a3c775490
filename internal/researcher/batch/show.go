package batch

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"path"

	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/researcher/software"
	"github.com/javelin/javelin/internal/storage/tree"
	"github.com/javelin/javelin/internal/ui/progress"
	"github.com/javelin/javelin/internal/ui/quantity"
)

// Show prints the tasks and all that would be sent, for --dry-run.
func (b *Batch) Show(ctx context.Context, to io.Writer) error {
	out := bufio.NewWriter(to)
	common, err := b.commonInputs()
	if err != nil {
		return err
	}
	if b.software != nil {
		fmt.Fprintln(out, "Every task gets:")
		showSoftware(out, b.software)
		for _, part := range common {
			showPart(out, part)
		}
		fmt.Fprintln(out)
	}
	if err := b.eachTask(ctx, func(d *draft) error { return b.showTask(out, d) }); err != nil {
		return cmp.Or(out.Flush(), err)
	}
	return out.Flush()
}

func (b *Batch) showTask(out io.Writer, d *draft) error {
	fmt.Fprintf(out, "task %d: %s\n", d.Number, plain.Text(d.commandLine()))
	found, err := b.softwareOf(d)
	if err != nil {
		return err
	}
	if b.software == nil {
		showSoftware(out, found)
	}
	for _, in := range b.ownInputs(d) {
		scanned, err := b.scan(in.name, d.inputs, found)
		if err != nil {
			return err
		}
		showPart(out, scanned.Part)
	}
	show := func(what, value string) {
		if value != "" {
			fmt.Fprintf(out, "  %s %s\n", what, plain.Text(quote(value)))
		}
	}
	for _, variable := range d.env {
		show("variable", variable)
	}
	show("standard input", d.stdin)
	show("starts in", d.workdir)
	for _, output := range d.outs {
		show("returns", output.Path)
	}
	show("standard output", d.stdout)
	show("checkpoint", d.checkpoint)
	return nil
}

func showSoftware(out io.Writer, found *software.Found) {
	if found.Module != nil {
		showPart(out, found.Module)
	}
	for _, part := range found.Parts {
		showPart(out, part)
	}
	for _, variable := range found.Env {
		fmt.Fprintf(out, "  variable %s\n", plain.Text(quote(variable)))
	}
}

// showPart lists each file of an input, and only counts those of software.
func showPart(out io.Writer, part *software.Part) {
	name := part.Path
	if relative, isRelative := task.Within(task.Folder, name); isRelative {
		name = relative
	}
	line := func(format string, args ...any) { fmt.Fprintln(out, " ", plain.Text(fmt.Sprintf(format, args...))) }
	size := quantity.Bytes(tree.Total(part.Sources))
	switch {
	case part.Link != "":
		line("link %s -> %s", quote(name), quote(part.Link))
	case part.IsFile:
		line("file %s (%s)", quote(name), size)
	case part.Path == "/" && !part.IsInput:
		line("image %s (%s in %s)", quote(part.Local), size, countFiles(part))
	default:
		line("folder %s (%s in %s)", quote(name), size, countFiles(part))
	}
	for i := range part.Sources {
		if s := &part.Sources[i]; part.IsInput && !part.IsFile && s.Kind != tree.Folder {
			line("  %s", quote(path.Join(name, s.Path)))
		}
	}
}

func countFiles(part *software.Part) string {
	var files uint64
	for i := range part.Sources {
		if part.Sources[i].Kind != tree.Folder {
			files++
		}
	}
	return progress.Count(files, "file")
}
