package backup

import (
	"archive/tar"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/storage/statedir"
)

// A running broker hands out its stores as a tar stream, by HTTP on loopback, to whoever has the key
// from its folder. A socket in the folder would fail where that has a path of over 100 bytes,
// and the systemd units allow no such sockets.

const (
	portVersion = 1
	// stallLimit is how long either side waits for the other to make progress.
	stallLimit = time.Minute
	// announceRetry is the pause between tries to write the port's file on a full disk.
	announceRetry = 5 * time.Second

	proofHeader    = "Javelin-Proof"
	failureTrailer = "Javelin-Failure"
)

// portFile tells `javelin backup` how to reach the broker.
type portFile struct {
	Version int    `json:"version"`
	Address string `json:"address"`
	Key     string `json:"key"`
	// Proof comes back with the answer, since another program may have taken the port of a broker that was killed.
	Proof string `json:"proof"`
}

func portPath(dir string) string { return filepath.Join(dir, "backup-port.json") }

// Port is where a broker hands out its stores.
type Port struct {
	dir      string
	stores   Stores
	log      *slog.Logger
	listener net.Listener
	file     portFile
	// announced is whether the port's file has been written.
	announced bool
	// busy is held during a back-up.
	busy sync.Mutex
}

// Listen opens the port of the broker whose folder is dir. The caller must call Run.
func Listen(ctx context.Context, dir string, stores Stores, log *slog.Logger) (*Port, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("a broker needs the loopback interface for back-ups: %w", err)
	}
	p := &Port{dir: dir, stores: stores, log: log, listener: listener}
	p.file = portFile{Version: portVersion, Address: listener.Addr().String(), Key: rand.Text(), Proof: rand.Text()}
	if err := p.announce(); err != nil {
		log.Warn("`javelin backup` can't reach this broker until its folder can be written", "cause", err)
	}
	return p, nil
}

func (p *Port) announce() error {
	err := statedir.Write(portPath(p.dir), p.file)
	p.announced = err == nil
	return err
}

// Run serves until ctx ends. The stores are no longer in use when it returns.
func (p *Port) Run(ctx context.Context) {
	server := &http.Server{Handler: http.HandlerFunc(p.serve), ReadHeaderTimeout: 10 * time.Second, MaxHeaderBytes: 4 << 10}
	server.SetKeepAlivesEnabled(false)
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(p.listener) }) // it ends by Close
	for !p.announced && ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(announceRetry):
			_ = p.announce() // the first failure was logged
		}
	}
	<-ctx.Done()
	_ = os.Remove(portPath(p.dir))
	_ = server.Close()
	serving.Wait()
	p.busy.Lock() // for good, so that no late request starts a back-up
}

func (p *Port) serve(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+p.file.Key)) != 1 {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	w.Header().Set(proofHeader, p.file.Proof)
	isFree := p.busy.TryLock()
	if !isFree {
		w.WriteHeader(http.StatusConflict)
		return
	}
	defer p.busy.Unlock()
	w.Header().Set("Trailer", failureTrailer)
	w.WriteHeader(http.StatusOK)
	entries := tar.NewWriter(impatientWriter{w})
	if err := (packer{p.dir, entries}).addOpenStores(p.stores); err != nil {
		p.log.Warn("a back-up failed", "cause", err)
		w.Header().Set(failureTrailer, err.Error())
		return
	}
	_ = entries.Close() // the reader notices a broken connection
}

// impatientWriter gives up on a reader that has stopped, for whom deleted jobs would be kept on disk.
type impatientWriter struct{ response http.ResponseWriter }

func (w impatientWriter) Write(data []byte) (int, error) {
	if err := http.NewResponseController(w.response).SetWriteDeadline(time.Now().Add(stallLimit)); err != nil {
		return 0, err
	}
	return w.response.Write(data)
}

// fetchStores adds the stores of the broker that is running in p.dir.
func (p packer) fetchStores(ctx context.Context) error {
	response, err := askBroker(ctx, p.dir)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	err = p.addEntries(tar.NewReader(response.Body))
	if err == nil {
		_, err = io.Copy(io.Discard, response.Body) // the trailer comes after the body
	}
	switch failure := response.Trailer.Get(failureTrailer); {
	case ctx.Err() != nil:
		return errInterrupted
	case failure != "":
		return fmt.Errorf("the broker can't copy its jobs: %s", failure)
	case err != nil && !errors.Is(err, errOutput):
		return fmt.Errorf("the broker broke off the back-up (%w); see its log, and try again", err)
	}
	return err
}

func askBroker(ctx context.Context, dir string) (*http.Response, error) {
	silent := fmt.Errorf("the broker in %s is running, but doesn't answer; "+
		"try again if it is starting, and otherwise stop it first, as one of release 1 must be", dir)
	file, err := statedir.Read[portFile](portPath(dir), portVersion)
	if errors.Is(err, os.ErrNotExist) {
		return nil, silent
	}
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+file.Address+"/", nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+file.Key)
	transport := &http.Transport{DialContext: dialImpatiently, DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, silent
	}
	switch {
	case response.Header.Get(proofHeader) != file.Proof:
		err = silent
	case response.StatusCode != http.StatusOK:
		err = fmt.Errorf("another back-up of %s is under way; try again when it has ended", dir)
	default:
		return response, nil
	}
	return nil, errors.Join(err, response.Body.Close())
}

func dialImpatiently(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: stallLimit}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return impatientConn{conn}, nil
}

// impatientConn gives up on a broker that is frozen.
type impatientConn struct{ net.Conn }

func (c impatientConn) Read(data []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(stallLimit)); err != nil {
		return 0, err
	}
	return c.Conn.Read(data)
}

func (p packer) addEntries(from *tar.Reader) error {
	for {
		entry, err := from.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := p.begin(entry.Name, entry.Size); err != nil {
			return err
		}
		if _, err := io.Copy(p.entries, from); err != nil {
			return err
		}
	}
}
