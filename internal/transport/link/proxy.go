package link

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// Route is a member's way out to servers. The zero Route dials them directly.
type Route struct {
	// Proxy follows HTTPS_PROXY and NO_PROXY.
	Proxy bool
	// OrDirect dials a server directly when the proxy can't be reached.
	OrDirect bool
	// Self, a server's own advertised address, is dialed at Local.
	Self, Local string
	// Dialer, unless nil, replaces the system's network, as in a test that runs in fake time.
	Dialer Dialer
}

// Dialer makes connections as a net.Dialer does.
type Dialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// ErrProxy marks a failure on the way to a server, which says nothing of the server.
var ErrProxy = errors.New("the proxy")

func (r Route) connect(ctx context.Context, address string) (net.Conn, error) {
	if address == r.Self {
		address = r.Local
	}
	proxy, err := r.proxyFor(address)
	if err != nil {
		return nil, err
	}
	if proxy == nil {
		return r.dialTCP(ctx, address)
	}
	conn, err := r.dialTCP(ctx, proxy.Host)
	switch {
	case err != nil && r.OrDirect:
		return r.dialTCP(ctx, address)
	case err != nil:
		return nil, fmt.Errorf("%w at %s is down (%w), and only a host with --direct-if-proxy-down goes around it", ErrProxy, proxy.Host, err)
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	tunnel, err := tunnelThrough(conn, proxy, address)
	stop()
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("%w at %s: %w", ErrProxy, proxy.Host, err)
	}
	return tunnel, nil
}

// proxyFor returns nil if address is to be dialed directly. Package httpproxy is asked only whether
// NO_PROXY exempts the address, since it takes a malformed proxy for none, or for another.
func (r Route) proxyFor(address string) (*url.URL, error) {
	config := httpproxy.FromEnvironment()
	text := strings.TrimSpace(config.HTTPSProxy)
	if !r.Proxy || text == "" {
		return nil, nil
	}
	config.HTTPSProxy = "http://proxy.invalid"
	if used, err := config.ProxyFunc()(&url.URL{Scheme: "https", Host: address}); used == nil {
		return nil, err
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	ports := map[string]string{"http": "80", "https": "443"}
	proxy, err := url.Parse(text)
	if err != nil || ports[proxy.Scheme] == "" || proxy.Hostname() == "" || strings.Trim(proxy.Path, "/")+proxy.RawQuery+proxy.Fragment != "" {
		// Not err, which would repeat the password.
		return nil, fmt.Errorf("%w in HTTPS_PROXY must be an http or https URL with any special characters escaped, such as http://user:p%%40ss@proxy.example.org:3128", ErrProxy)
	}
	proxy.Host = net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), ports[proxy.Scheme]))
	return proxy, nil
}

func (r Route) dialTCP(ctx context.Context, address string) (net.Conn, error) {
	dialer := r.Dialer
	if dialer == nil {
		dialer = new(net.Dialer)
	}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	return conn, err
}

func tunnelThrough(conn net.Conn, proxy *url.URL, address string) (net.Conn, error) {
	if proxy.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: proxy.Hostname()})
	}
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user := proxy.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	// The reader can't take bytes of the tunnel, since a TLS server waits to be spoken to.
	response, err := http.ReadResponse(bufio.NewReader(conn), request) //nolint:bodyclose // the body is the tunnel
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode == http.StatusProxyAuthRequired:
		return nil, errors.New("it refuses the user name or password; correct them in HTTPS_PROXY")
	case response.StatusCode/100 != 2:
		return nil, fmt.Errorf("it answers %d %s; it must allow CONNECT to this port", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return conn, nil
}
