//go:build !javelin_guest

package client

import (
	"os"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/researcher/clientdir"
	"github.com/javelin/javelin/internal/transport/identity"
)

// newAccount returns an account in a settings folder of the test's own.
func newAccount(t *testing.T) clientdir.Account {
	t.Helper()
	settings := t.TempDir()
	for _, variable := range []string{"XDG_CONFIG_HOME", "HOME", "AppData"} {
		t.Setenv(variable, settings)
	}
	invite := identity.Invite{Role: identity.Client, Addresses: []string{"127.0.0.1:7400"}}
	account, err := clientdir.Open(invite.Word())
	if err != nil {
		t.Fatal(err)
	}
	return account
}

func TestAHomeThatCouldNotBeNotedIsNotedByTheNextJob(t *testing.T) {
	broker := clientdir.Home{Address: "127.0.0.1:7400", ID: "id"}
	c := &connection{config: Config{Job: "sweep"}, account: newAccount(t)}
	// A file where the notes' folder belongs stops root too.
	obstacle := strings.TrimSuffix(c.account.IdentityFile(), ".json") + "-jobs"
	if err := os.WriteFile(obstacle, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for try := range 2 {
		if err := c.noteHome(broker); err == nil {
			t.Errorf("try %d claims to have noted the home", try+1)
		}
	}

	if err := os.Remove(obstacle); err != nil {
		t.Fatal(err)
	}
	if err := c.noteHome(broker); err != nil {
		t.Fatal(err)
	}
	home, err := c.account.Home("sweep")
	if home != broker || err != nil {
		t.Errorf("a later run would look for the job at %q (%v)", home, err)
	}
}
