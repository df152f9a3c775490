package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/researcher/batch"
	"github.com/javelin/javelin/internal/researcher/taskpool"
	"github.com/javelin/javelin/internal/ui/progress"
	"github.com/javelin/javelin/internal/ui/quantity"
)

var errNoReader = errors.New("the reader of the standard output has gone")

// runFlags is the command line of `javelin run`.
type runFlags struct {
	batch.Options
	client          client.Config
	invite          func() string
	image           string
	local, isDryRun bool
}

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [::: VALUES | :::: FILES]...",
		Short: "Run an existing program once for each value or row, here or on a network",
		Long: `Run an existing program once for each value or row, here or on a network.

Values follow :::, or are the lines of the files after :::: (- is the standard input). Several sources make a product.
{} is a task's values, {1} the first, {#} the task's number, and {name} a column of --rows. {.} drops a value's
extension, {/} its folder, {/.} both, and {//} keeps only its folder. {{} is a brace. With no placeholder, the values
are appended. There is no shell.

The program is sent with its libraries or its interpreter. Nothing else is, unless a flag names it.`,
		Example: `  javelin run -- ./sim --seed {} ::: 1 2 3
  javelin run --job scan --rows params.csv --in ref.fa --in '{file}' --out 'out/{file/.}.tsv' -- ./align ref.fa {file} --gap {gap}
  javelin run --with ~/envs/stats --in fit.py -- python fit.py {} :::: seeds.txt
  javelin run --image blast.tar --in db --in {} -- blastp -db db/nr -query {} ::: queries/*.fa`,
		DisableFlagsInUseLine: true,
	}
	f := &runFlags{}
	f.add(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		f.Words = args
		if err := f.check(cmd); err != nil {
			return err
		}
		err := f.run(cmd.Context())
		switch {
		case cmd.Context().Err() != nil:
			return errors.New("interrupted")
		case errors.Is(err, syscall.EPIPE):
			return errNoReader
		}
		return err
	}
	return cmd
}

func (f *runFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SetInterspersed(false) // the command's own flags follow it
	flags.Var(onlyOne{&f.Rows}, "rows", "a `table` with headings, and a task in each row")
	flags.StringArrayVar(&f.In, "in", nil, "a file or folder that the task sees at the same `path`, and can't change")
	flags.StringArrayVar(&f.Out, "out", nil, "a file, folder or pattern that comes back to the same `path`")
	flags.Var(onlyOne{&f.Stdin}, "stdin", "the `path` of the task's input, which is otherwise empty")
	flags.Var(onlyOne{&f.Stdout}, "stdout", "a `path` for the task's output, which is otherwise printed")
	flags.StringVar(&f.Workdir, "workdir", "", "the `path` of the folder that the task starts in")
	flags.StringArrayVar(&f.With, "with", nil, "another `program` with its libraries, or a folder such as a conda environment")
	flags.StringVar(&f.image, "image", "", "an OCI `image` as the task's root, from a registry or an archive")
	flags.StringVar(&f.Wasm, "wasm", "", "the same program as a WASI module, in this `file`, for hosts that can't run it natively")
	flags.StringArrayVar(&f.Env, "env", nil, "a variable for the task, as `name=value`")
	flags.IntVar(&f.Cores, "cores", 0, "the `number` of cores that one task uses (default 1)")
	flags.Var(optionalSize{quantity.Size{Bytes: &f.Memory, Least: 1 << 20, Most: limit.MaxSlotMemory}}, "memory",
		"the memory that one task needs (default: a slot's, usually 2GiB)")
	flags.Var(optionalSize{quantity.Size{Bytes: &f.Disk, Least: 1 << 20, Most: limit.MaxDisk}}, "disk",
		"the most that one task writes and prints (default: its slot's part of the host's disk)")
	flags.DurationVar(&f.Timeout, "timeout", 0, "kill a task after this long, such as 90m")
	flags.IntVar(&f.Tries, "tries", 0, "the `number` of times that a failing task is started (default: once if it exits, and 3 times if it is killed)")
	flags.IntSliceVar(&f.OKExits, "ok-exit", nil, "the exit statuses of success, as a `list` such as 0,1 (default 0)")
	flags.Var(onlyOne{&f.Checkpoint}, "checkpoint", "the `path` in which the program saves its state, and finds it when it starts again")
	flags.StringVar(&f.Job, "job", "", "keep results under this `name`, so that running again does only what is new or had failed")
	flags.BoolVar(&f.Detach, "detach", false, "return once the network has all tasks; needs --job")
	flags.BoolVarP(&f.KeepOrder, "keep-order", "k", false, "print in the tasks' order")
	flags.BoolVar(&f.Tag, "tag", false, "start each line with its task's values")
	flags.StringVar(&f.JobLog, "joblog", "", "write a table of the tasks to this `file`, with tabs or, if it ends in .csv, commas")
	flags.BoolVar(&f.isDryRun, "dry-run", false, "show the tasks and all that would be sent, and run nothing")
	f.invite = inviteFlag(cmd, "a client's invite; without one, the tasks run on this machine")
	flags.IntVar(&f.client.Slots, "slots", 0, "the `number` of slots when running on this machine (default: one for each core)")
	flags.StringVar((*string)(&f.client.Verify), "verify", "", "`how` to check hosts: spot, or the number who must agree on outputs and status, such as 2")
	flags.StringVar(&f.Report, "report", "", "save a timeline of the job's slots in this HTML `file`")
	flags.BoolVar(&f.local, "local", false, "stay on this machine, whatever JAVELIN_INVITE says")
}

// onlyOne is a path that a user might well repeat, as --in can be, and lose the first of.
type onlyOne struct{ path *string }

func (o onlyOne) String() string { return *o.path }
func (onlyOne) Type() string     { return "string" }

func (o onlyOne) Set(path string) error {
	if *o.path != "" {
		return errors.New("it is given twice, and takes only one path")
	}
	*o.path = path
	return nil
}

// optionalSize has no default to show.
type optionalSize struct{ quantity.Size }

func (s optionalSize) String() string {
	if *s.Bytes == 0 {
		return ""
	}
	return s.Size.String()
}

func (f *runFlags) check(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	holdsInvite := func(word string) bool { return plain.HideInvites(word) != word }
	switch {
	case slices.ContainsFunc(slices.Concat(f.Words, f.Env), holdsInvite):
		return errors.New("an invite is in the command or its variables, where hosts would see it; give it as --invite WORD, before the command")
	case f.local && given("invite"):
		return errors.New("--local contradicts --invite; give one of them")
	case f.Detach && f.Job == "":
		return errors.New("--detach needs --job NAME, by which you get the results later")
	case f.Detach && (f.local || f.invite() == ""):
		return errors.New("--detach needs a network, since this machine computes only while the command runs; give --invite")
	case f.Detach && (f.JobLog != "" || f.Report != ""):
		return fmt.Errorf("--detach returns before there is a --joblog or a --report; `javelin results %s --csv` prints a table later", f.Job)
	case given("cores") && (f.Cores < 1 || f.Cores > limit.Slots):
		return fmt.Errorf("--cores is %d; give 1 to %d", f.Cores, limit.Slots)
	case given("tries") && (f.Tries < 1 || f.Tries > limit.Tries):
		return fmt.Errorf("--tries is %d; give 1 to %d", f.Tries, limit.Tries)
	case f.Timeout < 0:
		return errors.New("--timeout can't be negative")
	case slices.ContainsFunc(f.OKExits, func(status int) bool { return status < 0 || status > 255 }):
		return errors.New("--ok-exit takes statuses of 0 to 255, as in --ok-exit 0,1")
	}
	return nil
}

func (f *runFlags) run(ctx context.Context) error {
	// So that a reader that has gone is an error, after which the job is wound up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if f.image != "" {
		image, err := openImage(ctx, f.image)
		if err != nil {
			return err
		}
		defer image.close()
		f.Image = &image.Image
	}
	f.IsVerified = f.client.Verify != ""
	tasks, err := batch.Prepare(ctx, f.Options, os.Stdin)
	if err != nil {
		return err
	}
	defer tasks.Close()
	switch {
	case tasks.NoTasks() != "":
	case f.isDryRun:
		err = tasks.Show(ctx, os.Stdout)
	default:
		err = f.runOnNetwork(ctx, tasks)
	}
	// A pipe may turn out empty only at its end.
	if why := tasks.NoTasks(); why != "" {
		fmt.Fprintln(os.Stderr, "javelin:", plain.Line(why, 500))
	}
	return err
}

func (f *runFlags) runOnNetwork(ctx context.Context, tasks *batch.Batch) error {
	config := f.client
	config.Job = f.Job
	config.Report = f.Report
	if !f.local {
		config.Invite = f.invite()
	}
	c, err := client.Open(taskpool.WithWish(ctx, taskpool.Wish{Program: tasks.Program(), Local: f.local, Leaves: f.Detach}), config)
	if err != nil {
		return err
	}
	ending, err := tasks.Run(ctx, taskpool.NetworkOf(c.Context(ctx)))
	err = cmp.Or(err, c.Close())
	if err == nil && f.Detach {
		fmt.Fprintf(os.Stderr, "javelin: the network has the %s of %q; `javelin jobs %[2]s` shows how it stands, "+
			"and `javelin results %[2]s` in this folder brings what it has made\n", progress.Count(uint64(ending.Tasks), "task"), f.Job)
	}
	return errors.Join(err, ending.Report(os.Stderr))
}
