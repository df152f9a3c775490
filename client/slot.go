//go:build javelin_guest

package client

import (
	"context"
	"errors"

	"github.com/javelin/javelin/internal/slot/guest"
)

func serveIfSlot() { guest.Main() }

func runMain(func(context.Context, *Client) error) {}

func connect(context.Context, Config) (network, error) {
	return nil, errors.New("a slot can't be a client")
}
