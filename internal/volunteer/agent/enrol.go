package agent

import (
	"context"
	"path/filepath"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/transport/identity"
)

// Enrol readies dir for an agent that is given no invite and no flags. Unlike Run, it doesn't wait for a name service that is down.
func Enrol(ctx context.Context, dir, invite string, changes map[string]string) error {
	memory, err := Memory()
	if err != nil {
		return err
	}
	if err := Change(ctx, dir, changes, memory); err != nil {
		return err
	}
	s, _, err := Load(dir, nil)
	if err != nil {
		return err
	}
	_, err = bns.Enrol(ctx, bns.Enrolment{
		Invite: invite,
		Role:   identity.Host,
		Name:   s.lend.Name,
		Route:  s.lend.Route,
		File:   filepath.Join(dir, "host.json"),
	})
	return err
}
