package testnet

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// nginxSettings take the port, and the server's locations. Paths are relative to nginx's folder.
// It runs as one process, so that killing it leaves no worker behind.
const nginxSettings = `daemon off;
master_process off;
pid nginx.pid;
error_log stderr notice;
events {}
http {
    access_log off;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    uwsgi_temp_path temp;
    scgi_temp_path temp;
    server {
        listen 127.0.0.1:%d ssl;
        ssl_certificate certificate.pem;
        ssl_certificate_key key.pem;
        %s
    }
}
`

// Nginx serves locations over HTTPS until the test ends. It returns an origin under InsecureName, which only
// HTTPS makes secure for a browser.
func Nginx(t testing.TB, locations string) (origin string) {
	t.Helper()
	program, err := exec.LookPath("nginx")
	if err != nil {
		Skip(t, "the test behind a proxy needs nginx on PATH")
	}
	dir := t.TempDir()
	write := func(name string, content []byte) {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for name, content := range testCertificate(t) {
		write(name, content)
	}
	// nginx can't choose a port, and another test may take the one that was free a moment ago.
	for {
		port := freePort(t)
		write("nginx.conf", fmt.Appendf(nil, nginxSettings, port, locations))
		nginx := Start(t, exec.Command(program, "-p", dir, "-c", "nginx.conf", "-e", "stderr"))
		if nginx.Await(`event method|could not bind`)[0] == "event method" {
			return fmt.Sprintf("https://%s:%d", InsecureName, port)
		}
	}
}

func freePort(t testing.TB) uint16 {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return netip.MustParseAddrPort(listener.Addr().String()).Port()
}

// testCertificate returns the files of the certificate that Go's test servers have.
func testCertificate(t testing.TB) map[string][]byte {
	t.Helper()
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	pair := server.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	return map[string][]byte{
		"certificate.pem": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}),
		"key.pem":         pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	}
}
