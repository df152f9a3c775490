//go:build linux

package bench

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/test/testnet"
)

var inputSize = flag.Int64("input", 1e9, "the `bytes` of BenchmarkInput's file")

// BenchmarkInput times a client's whole run, in which it uploads a file and one leaf reads all of it.
// Each run has a new network, so no broker or host has any of the data.
func BenchmarkInput(b *testing.B) {
	program := testnet.BuiltClient(b, "./internal/test/bench/input")
	path, checksum := randomFile(b, *inputSize)
	times := Median(3, func() (times float64) {
		// A benchmark of its own removes the network and its caches before the next run.
		b.Run("cold", func(b *testing.B) {
			n := twoHosts(b)
			copied := Median(3, func() float64 { return copyThroughTLS(b, path) })
			took := timed(b, fmt.Sprint(checksum), 1, func() *testnet.Process { return n.Client(program, "-file", path) })
			fmt.Printf("input: %.2f s against %.2f s\n", took, copied)
			times = took / copied
		})
		return times
	})
	record(b, row{name: "an input, from its file to a leaf: times a copy through TLS", javelin: times, atMost: 6})
}

// randomFile writes a file in which no two chunks are equal.
func randomFile(b *testing.B, size int64) (path string, checksum uint32) {
	b.Helper()
	path = filepath.Join(b.TempDir(), "input")
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	sum := crc32.NewIEEE()
	_, err = io.CopyN(io.MultiWriter(file, sum), rand.NewChaCha8([32]byte{}), size)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		b.Fatal(err)
	}
	return path, sum.Sum32()
}

// copyThroughTLS returns the seconds that a file takes over one connection on loopback, to a reader that keeps nothing.
func copyThroughTLS(b *testing.B, path string) float64 {
	b.Helper()
	listener, trust := listenWithTLS(b)
	defer listener.Close()
	began := time.Now()
	received := make(chan error, 1)
	go func() { received <- discardConnection(listener, *inputSize) }()
	if err := sendFile(listener.Addr().String(), trust, path); err != nil {
		b.Fatal(err)
	}
	if err := <-received; err != nil {
		b.Fatal(err)
	}
	return time.Since(began).Seconds()
}

// listenWithTLS returns a listener, and the settings with which to dial it.
func listenWithTLS(b *testing.B) (net.Listener, *tls.Config) {
	b.Helper()
	certified := httptest.NewTLSServer(nil) // only for its certificate
	defer certified.Close()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", certified.TLS)
	if err != nil {
		b.Fatal(err)
	}
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AddCert(certified.Certificate())
	return listener, trust
}

func sendFile(address string, trust *tls.Config, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	conn, err := tls.Dial("tcp", address, trust)
	if err != nil {
		return err
	}
	_, err = io.Copy(conn, file)
	return errors.Join(err, conn.Close())
}

func discardConnection(listener net.Listener, size int64) error {
	conn, err := listener.Accept()
	if err != nil {
		return err
	}
	defer conn.Close()
	received, err := io.Copy(io.Discard, conn)
	if err == nil && received != size {
		return fmt.Errorf("%d bytes of %d arrived", received, size)
	}
	return err
}
