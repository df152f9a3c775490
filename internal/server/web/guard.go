package web

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// guard decides who is the operator.
type guard struct {
	key string
	// source is the variable or the file that the key came from.
	source string
	// local says that only this machine can connect, so that no key is needed.
	local   bool
	proxied bool
}

// validKey matches a key that is too long to guess, and fits in a header and a link.
var validKey = regexp.MustCompile(`^[!-~]{16,256}$`)

func newGuard(config Config, bound net.Addr) (g guard, err error) {
	address, _ := netip.ParseAddrPort(bound.String())
	g = guard{
		key:     config.Key,
		source:  "JAVELIN_WEB_KEY",
		local:   address.Addr().IsLoopback() && !config.Proxied,
		proxied: config.Proxied,
	}
	if g.key == "" {
		// The file holds the key alone, as Prometheus wants it, so its name carries the format's version.
		g.source = filepath.Join(config.Dir, "web-1.key")
		g.key, err = storedKey(g.source)
		if err != nil {
			return g, err
		}
	}
	if !validKey.MatchString(g.key) {
		return g, fmt.Errorf("the key in %s must be 16 to 256 ASCII characters with no spaces; remove it to get a new one", g.source)
	}
	return g, nil
}

func storedKey(path string) (string, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		text = []byte(rand.Text() + "\n")
		err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, text, 0o600))
	}
	if err != nil {
		return "", fmt.Errorf("%w; give --dir a folder that you can write", err)
	}
	return strings.TrimSpace(string(text)), nil
}

func (g guard) admits(r *http.Request, key string) bool {
	return subtle.ConstantTimeCompare([]byte(key), []byte(g.key)) == 1 || g.local && isDirect(r)
}

// isDirect is false if a proxy shows itself, or another site's name has been pointed at this machine.
func isDirect(r *http.Request) bool {
	for _, header := range []string{"Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip"} {
		if len(r.Header.Values(header)) > 0 {
			return false
		}
	}
	name := (&url.URL{Host: r.Host}).Hostname()
	return name == "localhost" || net.ParseIP(name).IsLoopback()
}

func bearer(r *http.Request) string {
	if scheme, key, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return key
	}
	return ""
}

func (g guard) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if !g.admits(r, bearer(r)) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			fail(w, http.StatusUnauthorized, "this needs the operator's key, as in Authorization: Bearer KEY; it is the server's JAVELIN_WEB_KEY, or else in web-1.key in its folder")
			return
		}
		next.ServeHTTP(w, r)
	})
}

// caller believes only the last hop of X-Forwarded-For, which the operator's own proxy has added.
func (g guard) caller(r *http.Request) netip.Addr {
	hops := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")
	if address, err := netip.ParseAddr(strings.TrimSpace(hops[len(hops)-1])); err == nil && g.proxied {
		return address
	}
	direct, _ := netip.ParseAddrPort(r.RemoteAddr)
	return direct.Addr()
}
