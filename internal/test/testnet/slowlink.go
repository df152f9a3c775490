package testnet

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"golang.org/x/time/rate"
)

// packetSize is the most that a slow link passes at once.
const packetSize = 1500

// SlowLink is a proxy for a server's pages, which counts and throttles what the server sends.
type SlowLink struct {
	// Site is the address of the pages by way of the link.
	Site     string
	limiter  *rate.Limiter
	received atomic.Int64
}

// NewSlowLink starts a link to a site, which ends with the test. All its connections share its rate.
func NewSlowLink(t testing.TB, site string, bytesPerSecond int) *SlowLink {
	t.Helper()
	behind, err := url.Parse(site)
	if err != nil {
		t.Fatal(err)
	}
	link := &SlowLink{limiter: rate.NewLimiter(rate.Limit(bytesPerSecond), 4*packetSize)}
	transport := &http.Transport{DialContext: link.dial}
	proxy := httputil.NewSingleHostReverseProxy(behind)
	proxy.Transport = transport
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	server := httptest.NewServer(proxy)
	t.Cleanup(transport.CloseIdleConnections)
	t.Cleanup(server.Close)
	link.Site = server.URL + "/"
	return link
}

// Received counts the bytes that have come from the server.
func (l *SlowLink) Received() int { return int(l.received.Load()) }

func (l *SlowLink) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return slowConn{Conn: conn, link: l}, nil
}

type slowConn struct {
	net.Conn
	link *SlowLink
}

func (c slowConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p[:min(len(p), packetSize)])
	_ = c.link.limiter.WaitN(context.Background(), n) // it fails only for more than the burst
	c.link.received.Add(int64(n))
	return n, err
}
