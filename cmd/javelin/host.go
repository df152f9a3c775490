package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/javelin/javelin/host"
	"github.com/javelin/javelin/internal/limit"
	"github.com/javelin/javelin/internal/metrics"
	"github.com/javelin/javelin/internal/sandbox"
)

// A Go program doesn't start in much less than minMemory.
const minMemory = 128 << 20

const slotsPerThread = 8

func hostCommand() *cobra.Command {
	var config host.Config
	cmd := &cobra.Command{Use: "host", Short: "Lend this machine's cores to a network"}
	machine, _ := os.Hostname() // only a label
	dirFlag(cmd, &config.Dir, "host", "the `folder` for this host's identity and cached programs")
	invite := inviteFlag(cmd, "a host's invite, needed on the first start")
	cmd.Flags().IntVar(&config.Slots, "slots", runtime.GOMAXPROCS(0), "the number of cores to lend")
	cmd.Flags().StringVar((*string)(&config.Runner), "runner", string(sandbox.Auto), "how guests are confined: auto, native or wasm")
	cmd.Flags().StringVar(&config.Name, "name", machine, "the name that the network's members see")
	sizeFlag(cmd, &config.Memory, "slot-memory", limit.SlotMemory, minMemory, limit.MaxSlotMemory, "the most memory for one slot")
	sizeFlag(cmd, &config.DataDisk, "data-disk", limit.HostData, minDisk, maxDisk, "the most disk for cached data")
	return serve(cmd, func(ctx context.Context, log *slog.Logger, registry *metrics.Registry) error {
		if config.Slots < 1 || config.Slots > limit.Slots {
			return fmt.Errorf("--slots is %d; give 1 to %d", config.Slots, limit.Slots)
		}
		config.Invite, config.Log, config.Metrics = invite(), log, registry
		// The agent only passes messages on, and waking a second thread for each costs more than it gives.
		runtime.GOMAXPROCS(1 + config.Slots/slotsPerThread)
		h, err := host.New(ctx, config)
		if err != nil {
			return err
		}
		defer h.Close()
		return h.Run(ctx)
	})
}
