// Package doctor checks what a member needs, and says how to mend what it lacks.
package doctor

import (
	"context"
	"errors"
	"fmt"
	goversion "go/version"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/host"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/sandbox"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
	"github.com/javelin/javelin/internal/volunteer/agent"
)

// The outcomes. Only Failed stops the member from doing its part.
const (
	OK      = "ok"
	Warning = "warning"
	Failed  = "failed"
)

// oldestGo is the version that go.mod asks for.
const oldestGo = "go1.26"

// Finding is the outcome of one check. Its JSON is public.
type Finding struct {
	Check   string `json:"check"`
	Outcome string `json:"outcome"`
	// Detail says, after a fault, how to mend it.
	Detail string `json:"detail"`
}

// Patient is who is checked: the holder of an invite or, with none, the host whose identity is in HostFile.
type Patient struct {
	Invite, HostFile string
	// InviteFile keeps the identity of one who has used the invite before, if any.
	InviteFile string
}

// Examine runs all the checks. It changes nothing, and uses up no invite.
func Examine(ctx context.Context, p Patient) []Finding {
	all := network(ctx, p)
	return append(all, confinement(ctx), commands(ctx, filepath.Dir(p.HostFile)), toolchain(ctx))
}

func network(ctx context.Context, p Patient) (all []Finding) {
	route := link.Route{Proxy: true}
	_, member, err := identity.Load(p.HostFile)
	switch {
	case p.Invite != "":
		invite, err := identity.ParseInvite(p.Invite)
		if err != nil {
			return []Finding{{"invite", Failed, err.Error()}}
		}
		route.Proxy = invite.Role == identity.Host || invite.Role == identity.Client
		return withInvite(ctx, invite, route, p)
	case errors.Is(err, fs.ErrNotExist):
		return []Finding{{"invite", Warning, "there is none, so programs run on this machine alone; to check a network, give --invite or set JAVELIN_INVITE"}}
	case err != nil:
		return []Finding{{"invite", Failed, err.Error()}}
	}
	all = []Finding{{"invite", OK, "none is needed: this machine has enrolled as the host " + member.ID}}
	names, err := bns.Enrol(ctx, bns.Enrolment{File: p.HostFile})
	if err != nil {
		return append(all, Finding{"name service", Failed, err.Error()})
	}
	names = names.Via(route)
	var brokers []wire.Listing
	for _, address := range names.NameServers() {
		answer, err := names.AskAt(ctx, &wire.Query{Lookup: &wire.Lookup{All: true}}, address)
		if wire.RefusedFor(err, wire.ReasonBarred) {
			return []Finding{{"invite", Failed, err.Error()}}
		}
		all = append(all, reached("name service", address, err))
		if err == nil {
			brokers = answer.Brokers
		}
	}
	dial := func(address string) (*link.Conn, error) {
		return route.Dial(ctx, address, member.DialTLS(identity.Broker))
	}
	all = soften(all)
	return append(all, reachBrokers(all, brokers, dial)...)
}

func withInvite(ctx context.Context, invite identity.Invite, route link.Route, p Patient) (all []Finding) {
	verdict := Finding{"invite", Warning, fmt.Sprintf("it is a %s's, and whole, but no name service has judged it", invite.Role)}
	var brokers []wire.Listing
	for _, address := range invite.Addresses {
		answer, err := bns.Try(ctx, route, invite, address)
		if refusal, refused := errors.AsType[*wire.Refusal](err); refused {
			// A new invite takes some seconds to reach every name server.
			err = nil
			if verdict.Outcome != OK {
				verdict = Finding{"invite", Failed, refusal.Error()}
			}
		} else if err == nil {
			verdict = Finding{"invite", OK, fmt.Sprintf("the network accepts it for a %s", invite.Role)}
			brokers = answer.Brokers
		}
		all = append(all, reached("name service", address, err))
	}
	for _, file := range []string{p.InviteFile, p.HostFile} {
		stored, _, err := identity.Load(file)
		if err == nil && stored.Invite == invite.Digest() && verdict.Outcome == Failed {
			verdict = Finding{"invite", Warning, "this machine has used it and stays a member, but " + verdict.Detail}
		}
	}
	if verdict.Outcome == OK {
		dial := func(address string) (*link.Conn, error) { return route.Dial(ctx, address, invite.BrokerTLS()) }
		all = soften(all)
		all = append(all, reachBrokers(all, brokers, dial)...)
	}
	return append([]Finding{verdict}, all...)
}

func reached(check, address string, err error) Finding {
	if err != nil {
		return Finding{check, Failed, err.Error()}
	}
	return Finding{check, OK, address + " answers"}
}

func anyOK(all []Finding, check string) bool {
	for _, f := range all {
		if f.Check == check && f.Outcome == OK {
			return true
		}
	}
	return false
}

// soften makes a warning of each server that fails while another of its kind answers.
func soften(all []Finding) []Finding {
	for i, f := range all {
		if f.Outcome == Failed && anyOK(all, f.Check) {
			all[i].Outcome = Warning
		}
	}
	return all
}

func reachBrokers(before []Finding, brokers []wire.Listing, dial func(address string) (*link.Conn, error)) (all []Finding) {
	const most = 8
	if len(brokers) == 0 && anyOK(before, "name service") {
		return []Finding{{"broker", Failed, bns.ErrNoBroker.Error()}}
	}
	for _, b := range brokers[:min(len(brokers), most)] {
		conn, err := dial(b.Address)
		if err == nil {
			_ = conn.Close()
		} else {
			err = fmt.Errorf("%w; let this machine connect to that port, or ask the operator to check the broker's --advertise", err)
		}
		all = append(all, reached("broker", b.Address, err))
	}
	return soften(all)
}

func confinement(ctx context.Context) Finding {
	runner, reason, err := sandbox.Choose(ctx, sandbox.Auto)
	if err == nil && runner == sandbox.Native {
		return Finding{"sandbox", OK, "guests run natively, under seccomp and Landlock"}
	}
	if err := sandbox.ProbeWasm(ctx); err != nil {
		return Finding{"sandbox", Failed, fmt.Sprintf("no slot starts: %v; let this program start itself and use executable memory, which a service's or a container's limits may forbid", err)}
	}
	if runtime.GOOS != "linux" {
		return Finding{"sandbox", OK, "guests run as WebAssembly, as they always do on this system"}
	}
	return Finding{"sandbox", Warning, "guests run as WebAssembly, which is slower, because " + reason +
		"; for native speed use Linux 5.13 or later with landlock in the kernel's lsm= list, and in a container a seccomp profile that allows Landlock"}
}

// commands says which existing programs this machine can run, and which the host in a folder does.
func commands(ctx context.Context, hostDir string) Finding {
	if runtime.GOOS != "linux" {
		return Finding{"commands", OK, "existing programs run as WASI modules, as they always do on this system"}
	}
	allowed, wish, dir := host.CommandsOn, sandbox.Auto, os.TempDir()
	if settings, _, err := agent.Load(hostDir, nil); err == nil && agent.Exists(hostDir) {
		allowed, wish, dir = settings.Commands(), settings.Runner(), hostDir
	}
	runner, _, _ := sandbox.Choose(ctx, wish) // the check of the sandbox reports any failure
	if err := host.ProbeCommands(ctx, runner, dir); err != nil {
		return Finding{"commands", Warning, "existing programs can run only as WASI modules, since native ones can't be confined: " + err.Error()}
	}
	if allowed != host.CommandsOn {
		return Finding{"commands", OK, fmt.Sprintf("native programs can be confined, but this host has --commands %s; "+
			"`javelin host set --commands on` allows them", allowed)}
	}
	return Finding{"commands", OK, "existing programs run natively, in namespaces of their own"}
}

// toolchain checks the go command. Its lack is no failure, since a researcher may run only existing programs.
func toolchain(ctx context.Context) Finding {
	const advice = "; to write or run Go programs, install Go 1.26 or later from go.dev/dl. " +
		"Hosts, servers, `javelin run` and clients made by `javelin build` need none"
	out, err := exec.CommandContext(ctx, "go", "env", "GOVERSION", "GOTOOLCHAIN").Output()
	words := strings.Fields(string(out))
	switch {
	case err != nil || len(words) == 0:
		return Finding{"toolchain", Warning, fmt.Sprintf("the go command doesn't run (%v)%s", err, advice)}
	case goversion.Compare(words[0], oldestGo) >= 0:
		return Finding{"toolchain", OK, words[0]}
	case strings.HasSuffix(words[len(words)-1], "auto"):
		return Finding{"toolchain", Warning, words[0] + " is too old, and will download a newer Go when it needs one" + advice}
	}
	return Finding{"toolchain", Warning, words[0] + " is too old" + advice}
}
