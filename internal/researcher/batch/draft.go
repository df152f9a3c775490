package batch

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/researcher/tasklist"
)

// templates are the words of a command line that take placeholders. Each of the last five lists has at most one.
type templates struct {
	command, in, out, with, env              []tasklist.Template
	stdin, stdout, workdir, checkpoint, wasm []tasklist.Template
	// appendsValues says that no word has a placeholder.
	appendsValues bool
}

func parseTemplates(list *tasklist.List, o *Options, command []string) (t templates, err error) {
	anyVaries := false
	parse := func(words ...string) (parsed []tasklist.Template) {
		for _, word := range words {
			template, parseErr := list.Parse(word)
			err = cmp.Or(err, parseErr)
			anyVaries = anyVaries || template.Varies()
			parsed = append(parsed, template)
		}
		return parsed
	}
	ifGiven := func(word string) []tasklist.Template {
		if word == "" {
			return nil
		}
		return parse(word)
	}
	t = templates{
		command: parse(command...), in: parse(o.In...), out: parse(o.Out...), with: parse(o.With...), env: parse(o.Env...),
		stdin: ifGiven(o.Stdin), stdout: ifGiven(o.Stdout), workdir: ifGiven(o.Workdir),
		checkpoint: ifGiven(o.Checkpoint), wasm: ifGiven(o.Wasm),
	}
	t.appendsValues = !anyVaries && list.Headings == nil
	if !anyVaries && list.Headings != nil && list.Known() > 1 {
		err = cmp.Or(err, fmt.Errorf("nothing uses the rows of %s, so all tasks would be the same; name a column as in {%s}",
			o.Rows, list.Headings[len(list.Headings)-1]))
	}
	return t, err
}

func (t *templates) softwareVaries() bool {
	return slices.ContainsFunc(slices.Concat(t.command[:1], t.with, t.wasm), tasklist.Template.Varies)
}

// fixed returns a draft with only the software and the inputs that all tasks have. The software must not vary.
func (t *templates) fixed() *draft {
	var none tasklist.Values
	d := &draft{args: words(t.command[:1], none), with: words(t.with, none), wasm: text(t.wasm, none)}
	for _, in := range t.in {
		if !in.Varies() {
			d.inputs = append(d.inputs, input{name: in.Text(none), isFixed: true})
		}
	}
	return d
}

// draft is one task with its placeholders filled in, before any file is read.
type draft struct {
	tasklist.Values
	args, env, with []string
	wasm            string
	inputs          []input
	stdin           string
	workdir         string
	// These are clean, with slashes, and inside the current folder.
	outs               []output
	stdout, checkpoint string
}

type input struct {
	name string
	// isFixed says that all tasks have it.
	isFixed bool
}

type output struct {
	task.Out
	// isFolder says that it was written with a slash at its end.
	isFolder bool
}

// mayBeFolder is true of one that is named as a folder, or is one on this machine.
func (o output) mayBeFolder() bool {
	if o.IsPattern {
		return false
	}
	info, err := os.Stat(filepath.FromSlash(o.Path))
	return o.isFolder || err == nil && info.IsDir()
}

func words(templates []tasklist.Template, v tasklist.Values) (all []string) {
	for _, t := range templates {
		all = append(all, t.Words(v)...)
	}
	return all
}

func text(templates []tasklist.Template, v tasklist.Values) string {
	if len(templates) == 0 {
		return ""
	}
	return templates[0].Text(v)
}

func (t *templates) draft(v tasklist.Values) (*draft, error) {
	d := &draft{Values: v, args: words(t.command, v), with: words(t.with, v)}
	if t.appendsValues {
		d.args = append(d.args, v.Row...)
	}
	for _, variable := range t.env {
		d.env = append(d.env, variable.Text(v))
	}
	for _, in := range t.in {
		for _, name := range in.Words(v) {
			d.inputs = append(d.inputs, input{name: name, isFixed: !in.Varies()})
		}
	}
	d.wasm = text(t.wasm, v)
	d.stdin = text(t.stdin, v)
	d.workdir = text(t.workdir, v)
	if len(t.stdin) > 0 && d.stdin == "" {
		return nil, errEmpty("--stdin")
	}
	return d, cmp.Or(t.fillOutputs(d), d.checkWords())
}

func errEmpty(flag string) error {
	return fmt.Errorf("its %s is empty; fill that value in", flag)
}

func (t *templates) fillOutputs(d *draft) (err error) {
	for _, template := range t.out {
		name := template.Text(d.Values)
		out := output{Out: task.Out{IsPattern: template.HasWildcard()}}
		if out.IsPattern {
			name = template.Pattern(d.Values)
		} else {
			name = filepath.ToSlash(name)
		}
		out.isFolder = strings.HasSuffix(name, "/")
		out.Path, err = inside("--out", name)
		if _, badPattern := path.Match(out.Path, ""); out.IsPattern && badPattern != nil {
			err = fmt.Errorf(`--out %s is no pattern; close its [, or write \[ for the bracket itself`, name)
		}
		if err != nil {
			return err
		}
		d.outs = append(d.outs, out)
	}
	if len(t.stdout) > 0 {
		d.stdout, err = below("--stdout", text(t.stdout, d.Values))
	}
	if len(t.checkpoint) > 0 && err == nil {
		d.checkpoint, err = below("--checkpoint", text(t.checkpoint, d.Values))
	}
	return err
}

// inside cleans a path with slashes, which must be the current folder or in it.
func inside(flag, name string) (string, error) {
	clean := path.Clean(name)
	switch {
	case name == "":
		return "", errEmpty(flag)
	case clean != "." && !task.IsBelow(clean) || filepath.VolumeName(name) != "":
		return "", fmt.Errorf("%s %s isn't inside the current folder, which outputs can't leave; "+
			"give a relative path with no .., and use {/} for the last part of a value", flag, plain.Line(name, 200))
	}
	return clean, nil
}

func below(flag, name string) (string, error) {
	clean, err := inside(flag, filepath.ToSlash(name))
	if clean == "." {
		return "", fmt.Errorf("%s can't be the current folder; give a path inside it", flag)
	}
	return clean, err
}

// longestWord is as long as Linux lets one argument be.
const longestWord = 128<<10 - 1

func (d *draft) checkWords() error {
	size := 0
	for _, word := range slices.Concat(d.args, d.env) {
		size += len(word) + 1
		if len(word) > longestWord || size > limit.Arguments/2 {
			return fmt.Errorf("an argument is over 128 KiB, or all are over %s; put them in a file", limit.MiB(limit.Arguments/2))
		}
	}
	for _, variable := range d.env {
		if strings.Index(variable, "=") < 1 {
			return fmt.Errorf("--env takes NAME=VALUE; to pass on your own, write --env %[1]s=\"$%[1]s\"", plain.Line(variable, 50))
		}
	}
	if len(d.outs) > limit.Outs {
		return fmt.Errorf("it has over %d outputs; name their folder, or a pattern", limit.Outs)
	}
	return nil
}

func (d *draft) softwareKey() string { return fmt.Sprintf("%q %q %q", d.args[0], d.wasm, d.with) }

// folders lists those that are there when the task starts: the ones above its outputs, and those that are there on this machine.
func (d *draft) folders() (folders []string) {
	for _, out := range d.outs {
		folders = append(folders, out.Base())
		if out.mayBeFolder() {
			folders = append(folders, out.Path)
		}
	}
	if d.checkpoint != "" {
		folders = append(folders, path.Dir(d.checkpoint))
	}
	if workdir, err := inside("", filepath.ToSlash(d.workdir)); err == nil {
		folders = append(folders, workdir)
	}
	slices.Sort(folders)
	return slices.DeleteFunc(slices.Compact(folders), func(folder string) bool { return folder == "." })
}

var needsNoQuotes = regexp.MustCompile(`^[\pL\pN_@%+=:,./-]+$`)

// commandLine is the command as a shell would take it.
func (d *draft) commandLine() string {
	quoted := make([]string, len(d.args))
	for i, word := range d.args {
		quoted[i] = quote(word)
	}
	return strings.Join(quoted, " ")
}

func quote(word string) string {
	if needsNoQuotes.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
