package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"golang.org/x/term"

	"github.com/javelin/javelin/internal/server"
	"github.com/javelin/javelin/internal/server/web"
	"github.com/javelin/javelin/internal/ui/metrics"
	"github.com/javelin/javelin/internal/volunteer/tab"
)

// running is what a role is given. web is nil without --web.
type running struct {
	log     *slog.Logger
	metrics *metrics.Registry
	web     *web.Server
	// group waits for what runs beside the role.
	group *errgroup.Group
}

// serve makes cmd run a role until it is stopped, with logs and with what --web serves.
func serve(cmd *cobra.Command, dir *string, served string, run func(context.Context, running) error) *cobra.Command {
	var site web.Config
	flags := cmd.Flags()
	flags.StringVar(&site.Address, "web", "", "serve "+served+" on this `address`, such as 127.0.0.1:7480")
	flags.StringVar(&site.Certificate, "web-cert", "", "serve HTTPS with the certificate in this `file`")
	flags.StringVar(&site.PrivateKey, "web-cert-key", "", "the `file` with that certificate's private key")
	flags.BoolVar(&site.Proxied, "web-proxy", false, "say that a reverse proxy is in front, so that loopback needs the operator's key too")
	if flags.Lookup("max-hosts") != nil {
		flags.BoolVar(&site.Public, "web-public", false, "let anyone volunteer a browser at /volunteer")
	}
	verbose := flags.BoolP("verbose", "v", false, "also log each job")
	cmd.Args = noArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		options := &slog.HandlerOptions{}
		if *verbose {
			options.Level = slog.LevelDebug
		}
		r := running{log: slog.New(slog.NewTextHandler(os.Stderr, options)), metrics: metrics.New()}
		ctx, stop := context.WithCancel(cmd.Context())
		defer stop()
		group, ctx := errgroup.WithContext(ctx)
		r.group = group
		if site.Address == "" && site != (web.Config{}) {
			return errors.New("the --web-… flags need an address, as in --web :7480")
		}
		if site.Address != "" {
			site.Dir = *dir
			site.Key = strings.TrimSpace(os.Getenv("JAVELIN_WEB_KEY"))
			r.web, err = web.Listen(ctx, site, r.metrics, r.log)
			if err != nil {
				return err
			}
			r.log.Info("serving metrics", "url", r.web.URL("localhost")+"metrics")
			group.Go(func() error { return r.web.Run(ctx) })
		}
		group.Go(func() error {
			defer stop() // a role may end by itself
			return run(ctx, r)
		})
		err = group.Wait()
		if cmd.Context().Err() != nil {
			return nil // a signal is no failure
		}
		return err
	}
	return cmd
}

// openDashboard shows the key only on a terminal: elsewhere it may end up in a log.
func openDashboard(ctx context.Context, r running, config server.Config, ready server.Ready) (err error) {
	host, _, _ := net.SplitHostPort(ready.Address)
	link := r.web.URL(host)
	var tabs *tab.Server
	if b := config.Broker; b != nil {
		tabs, err = tab.New(tab.Config{
			Dir: config.Dir, Names: ready.Names, Broker: ready.Address, MaxHosts: b.MaxHosts, Timeout: b.Timeout, Log: r.log,
		})
		if err != nil {
			return err
		}
	}
	keepWatch := r.web.AddDashboard(ctx, ready.Names, tabs)
	r.group.Go(func() error {
		keepWatch()
		return nil
	})
	r.web.AddAbout(ready.About)
	r.web.SetReady(ready.Check)
	key, source := r.web.Key()
	if tabs != nil {
		r.log.Info("serving the volunteers' page", "url", link+"volunteer")
	}
	switch {
	case key == "":
		r.log.Info("serving the dashboard", "url", link)
	case term.IsTerminal(int(os.Stdout.Fd())):
		fmt.Printf("The dashboard, with the operator's key: %s#key=%s\n", link, url.QueryEscape(key))
	default:
		r.log.Info("serving the dashboard", "url", link, "key_in", source)
	}
	return nil
}
