package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/javelin/javelin/broker"
	"github.com/javelin/javelin/internal/cluster/members"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/server"
	"github.com/javelin/javelin/internal/ui/quantity"
)

func upCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "up", Short: "Run a name service and a broker together, on one port"}
	return serverCommand(cmd, server.Config{BNS: true, Broker: brokerFlags(cmd)}, nil)
}

func bnsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "bns", Short: "Run the Broker Name Service, which holds the network's identity"}
	cmd.AddCommand(replicaInviteCommand())
	return serverCommand(cmd, server.Config{BNS: true}, nil)
}

func brokerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "broker", Short: "Run a broker, which connects hosts and clients"}
	config := brokerFlags(cmd)
	cmd.Flags().BoolVar(&config.Roster.Secondary, "secondary", false, "add room for hosts, and take no clients")
	return serverCommand(cmd, server.Config{Broker: config}, inviteFlag(cmd, "a broker's invite, needed on the first start"))
}

func brokerFlags(cmd *cobra.Command) *broker.Config {
	var config broker.Config
	cmd.Flags().IntVar(&config.MaxHosts, "max-hosts", 5000, "the most hosts to admit")
	cmd.Flags().DurationVar(&config.Timeout, "heartbeat-timeout", 10*time.Second, "the silence after which a host or client counts as lost")
	cmd.Flags().DurationVar(&config.Grace, "client-grace", 10*time.Minute, "how long a job waits for a lost client")
	cmd.Flags().DurationVar(&config.Keep, "keep-jobs", 7*24*time.Hour, "how long a named job is kept after its client and its progress have stopped")
	const minDisk = 32 << 20 // room for the chunks that travel at once
	cmd.Flags().Var(quantity.NewSize(&config.DataDisk, 64<<30, minDisk, limit.MaxDisk), "data-disk", "the most disk for researchers' data")
	cmd.Flags().Var(quantity.NewSize(&config.ResourceMemory, limit.ResourceMemory, 1<<20, limit.MaxSlotMemory), "resource-memory", "the most memory for jobs' named resources; the rest stay on disk")
	cmd.Flags().IntVar(&config.Quota.Jobs, "researcher-jobs", 192, "the most jobs that one researcher runs at once")
	cmd.Flags().Var(quantity.NewSize(&config.Quota.Disk, 48<<30, 1<<20, limit.MaxDisk), "researcher-disk", "the most disk for one researcher's data and kept results")
	return &config
}

func checkBroker(config *broker.Config) error {
	switch {
	case config == nil:
	case config.MaxHosts < 1:
		return errors.New("--max-hosts must be at least 1")
	case config.Quota.Jobs < 1:
		return errors.New("--researcher-jobs must be at least 1")
	case config.Timeout < time.Second:
		return errors.New("--heartbeat-timeout must be at least 1s")
	case config.Grace < time.Second:
		return errors.New("--client-grace must be at least 1s")
	case config.Keep < time.Second:
		return errors.New("--keep-jobs must be at least 1s")
	}
	return nil
}

// paceCollector suits a broker. Go's default would let garbage grow as large as all the
// hosts' buffers and stacks. The ballast is never touched, so it takes no memory, and it
// spares a broker with few hosts a collection for every few batches.
func paceCollector() (ballast []byte) {
	debug.SetGCPercent(40)
	return make([]byte, 96<<20)
}

func serverCommand(cmd *cobra.Command, config server.Config, invite func() string) *cobra.Command {
	name := "bns"
	port := ":7400"
	if !config.BNS {
		name = "broker"
		port = ":7410"
	}
	dirFlag(cmd, &config.Dir, name, "the `folder` for this server's identity and files")
	cmd.Flags().StringVar(&config.Listen, "listen", port, "the `address` to listen on")
	cmd.Flags().StringVar(&config.Advertise, "advertise", "", "the `address` at which members reach this server (default: guessed)")
	config.Gossip = &server.Gossip{}
	cmd.Flags().Uint16Var(&config.Gossip.Port, "gossip-port", 0, "the TCP and UDP `port` for gossip among servers (default: the next up from --listen)")
	cmd.Flags().StringVar(&config.Gossip.Advertise, "gossip-advertise", "", "the `address` at which other servers reach the gossip port (default: at the host of --advertise)")
	if config.BNS {
		cmd.Flags().IntVar(&config.EnrolBurst, "enrol-burst", members.EnrolBurst, "how many members may enrol at once from one address; after that, one a second")
		cmd.Flags().StringVar(&config.Replicate, "replicate", "", "on the first start, copy the network whose 'javelin bns invite' printed this `word` (default $JAVELIN_REPLICATE)")
	}
	return serve(cmd, &config.Dir, "the dashboard, health and metrics", func(ctx context.Context, r running) error {
		if config.BNS && (config.EnrolBurst < 1 || config.EnrolBurst > members.MaxEntries) {
			return fmt.Errorf("--enrol-burst must be 1 to %d", members.MaxEntries)
		}
		if err := checkBroker(config.Broker); err != nil {
			return err
		}
		if config.Broker != nil && os.Getenv("GOGC") == "" {
			defer runtime.KeepAlive(paceCollector())
		}
		if invite != nil {
			config.Broker.Invite = invite()
		}
		config.Replicate = cmp.Or(config.Replicate, strings.TrimSpace(os.Getenv("JAVELIN_REPLICATE")))
		config.Log = r.log
		config.Metrics = r.metrics
		config.BackupPort = true
		config.Ready = func(ready server.Ready) error {
			if r.web != nil {
				if err := openDashboard(ctx, r, config, ready); err != nil {
					return err
				}
			}
			if config.BNS {
				r.log.Info("name service ready", "address", ready.Address)
			}
			if ready.Created {
				fmt.Print(nextSteps(config, ready.Address))
			}
			return nil
		}
		return server.Run(ctx, config)
	})
}
