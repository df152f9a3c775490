package agent

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/storage/statedir"
)

// Commands reach the agent by HTTP on loopback, with a key from a file that only the volunteer
// can read. A socket in the folder would fail wherever that has a path of over 100 bytes.

// Command is something that a running agent is told.
type Command string

// The commands. Each is answered with a Status.
const (
	Ask   Command = "status"
	Pause Command = "pause"
	// PauseKeeping freezes the long leaves that Pause would drop.
	PauseKeeping Command = "pause-keeping"
	Resume       Command = "resume"
	Drain        Command = "drain"
	Stop         Command = "stop"
	Reload       Command = "reload"
)

const controlVersion = 1

type controlFile struct {
	Version int    `json:"version"`
	Address string `json:"address"`
	Key     string `json:"key"`
	// Node is the name of the machine whose loopback that is.
	Node string `json:"node"`
}

func controlPath(dir string) string { return filepath.Join(dir, "control.json") }

type request struct {
	command Command
	reply   chan Status
}

type requests struct {
	in    chan request
	close func()
}

// listen takes commands on a loopback port, which it notes in dir.
func listen(ctx context.Context, dir string) (requests, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return requests{}, fmt.Errorf("the agent needs the loopback interface for its commands: %w", err)
	}
	file := controlFile{Version: controlVersion, Address: listener.Addr().String(), Key: rand.Text(), Node: nodeName()}
	if err := statedir.Write(controlPath(dir), file); err != nil {
		return requests{}, errors.Join(err, listener.Close())
	}
	in := make(chan request)
	closed := make(chan struct{})
	server := &http.Server{
		ReadTimeout:    10 * time.Second,
		MaxHeaderBytes: 4 << 10,
		Handler:        passCommands(file.Key, in, closed),
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) }) // it ends by Shutdown
	stop := func() {
		close(closed)
		_ = os.Remove(controlPath(dir))
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = server.Shutdown(ctx) // lets the last answer out
		_ = server.Close()
		serving.Wait()
	}
	return requests{in: in, close: stop}, nil
}

// passCommands hands the command of each caller who has the key to the agent's loop, and writes the loop's answer.
func passCommands(key string, in chan<- request, closed <-chan struct{}) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+key)) != 1 {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		reply := make(chan Status, 1)
		select {
		case in <- request{command: Command(r.URL.Query().Get("command")), reply: reply}:
			_ = json.NewEncoder(w).Encode(<-reply) // the caller sees a broken answer
		case <-closed:
			w.WriteHeader(http.StatusGone)
		}
	}
}

// ErrStopped says that no agent is running in a folder.
var ErrStopped = errors.New("no agent is running")

// Tell sends a command to the agent in dir.
func Tell(ctx context.Context, dir string, command Command) (s Status, err error) {
	file, err := statedir.Read[controlFile](controlPath(dir), controlVersion)
	if errors.Is(err, fs.ErrNotExist) {
		return s, ErrStopped
	} else if err != nil {
		return s, err
	}
	s, err = file.send(ctx, dir, command)
	if errors.Is(err, ErrStopped) && file.Node != "" && file.Node != nodeName() && isLocked(dir) {
		return s, fmt.Errorf("the agent in %s runs on the machine %s; give the command there, or leave out --dir for this machine's own agent",
			dir, file.Node)
	}
	return s, err
}

func (file controlFile) send(ctx context.Context, dir string, command Command) (s Status, err error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+file.Address+"/?command="+string(command), nil)
	if err != nil {
		return s, err
	}
	r.Header.Set("Authorization", "Bearer "+file.Key)
	r.Close = true
	response, err := http.DefaultClient.Do(r)
	if ctx.Err() != nil {
		return s, fmt.Errorf("the agent in %s doesn't answer; it may be frozen", dir)
	} else if err != nil {
		return s, ErrStopped // it was killed, and left its file
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return s, ErrStopped
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, 16<<20)).Decode(&s); err != nil {
		return s, ErrStopped
	}
	if s.Error != "" {
		err = errors.New(s.Error)
	}
	return s, err
}

// SetPaused is Pause or Resume for a folder whose agent isn't running.
func SetPaused(dir string, paused bool) error {
	lock, err := statedir.Lock(dir, "host")
	if err != nil {
		return err
	}
	defer lock.Close()
	s, err := readState(dir)
	if err != nil {
		return err
	}
	s.Paused = paused
	return statedir.Write(statePath(dir), s)
}

// Exists reports whether a host has ever run in dir.
func Exists(dir string) bool { return exists(filepath.Join(dir, "host.lock")) }
