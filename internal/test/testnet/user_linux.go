package testnet

import (
	"os"
	"syscall"
)

// ordinaryUser is a number that no system gives to a user of its own.
const ordinaryUser = 61234

// OrdinaryHost is Host for an agent that isn't root, even if the test is. It returns the agent's folder too.
func (n *Network) OrdinaryHost(name string, flags ...string) (host *Process, dir string) {
	n.t.Helper()
	// A test's own folders are closed to other users.
	dir, err := os.MkdirTemp("", "javelin-volunteer-")
	if err != nil {
		n.t.Fatal(err)
	}
	n.t.Cleanup(func() { _ = os.RemoveAll(dir) })
	cmd := n.hostCommand(name, dir, flags)
	cmd.Env = append(cmd.Env, "HOME="+dir, "TMPDIR="+dir, "XDG_CONFIG_HOME="+dir)
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ordinaryUser, Gid: ordinaryUser}}
		if err := os.Chown(dir, ordinaryUser, ordinaryUser); err != nil {
			n.t.Fatal(err)
		}
	}
	host = Start(n.t, cmd)
	host.Await("lending slots")
	return host, dir
}
