package autostart

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/javelin/javelin/internal/storage/statedir"
)

const proxyVersion = 1

// proxyFile stands in for the volunteer's environment, which a service doesn't inherit.
type proxyFile struct {
	Version int    `json:"version"`
	Proxy   string `json:"https_proxy"`
	Except  string `json:"no_proxy"`
}

func proxyPath(dir string) string { return filepath.Join(dir, "proxy.json") }

// KeepProxy has the service in dir use this process's proxy, or none, and reports whether there is one.
func KeepProxy(dir string) (bool, error) {
	file := proxyFile{
		Version: proxyVersion,
		Proxy:   cmp.Or(os.Getenv("HTTPS_PROXY"), os.Getenv("https_proxy")),
		Except:  cmp.Or(os.Getenv("NO_PROXY"), os.Getenv("no_proxy")),
	}
	if file.Proxy == "" {
		return false, ForgetProxy(dir)
	}
	return true, statedir.Write(proxyPath(dir), file)
}

// ForgetProxy undoes KeepProxy.
func ForgetProxy(dir string) error {
	if err := os.Remove(proxyPath(dir)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// restoreProxy must precede the first connection, since net/http reads these variables once.
func restoreProxy(dir string) error {
	file, err := statedir.Read[proxyFile](proxyPath(dir), proxyVersion)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(os.Setenv("HTTPS_PROXY", file.Proxy), os.Setenv("NO_PROXY", file.Except))
}
