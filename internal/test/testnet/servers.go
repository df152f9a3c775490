package testnet

import (
	"os/exec"
	"slices"
)

// Server is a broker or name server with a folder and an address of its own, so that it can start again.
type Server struct {
	*Process
	Dir, Listen string
	args        []string
}

// NewServer starts `javelin COMMAND` in a new folder, without waiting for it.
func (n *Network) NewServer(command string, flags ...string) *Server {
	n.t.Helper()
	s := &Server{Dir: n.t.TempDir(), Listen: FreeAddress()}
	s.args = slices.Concat([]string{command, "--dir", s.Dir, "--listen", s.Listen, "--web", "127.0.0.1:0"}, flags)
	s.Process = n.javelin(s.args...)
	return s
}

// NewBroker adds a broker, and waits until it is listed.
func (n *Network) NewBroker(flags ...string) *Server {
	n.t.Helper()
	s := n.NewServer("broker", append([]string{"--invite", n.Invite("broker")}, flags...)...)
	s.Await("broker registered")
	return s
}

// Restart kills the server if it runs, and starts it as before.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	s.Process = Start(s.t, exec.Command(s.cmd.Path, s.args...))
}
