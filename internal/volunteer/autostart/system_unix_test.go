//go:build unix

package autostart

import (
	"context"
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// recorder notes commands, and fails those that begin with refused.
func recorder(ran *[]string, refused string) runner {
	return func(_ context.Context, command ...string) error {
		*ran = append(*ran, strings.Join(command, " "))
		if command[0] == refused {
			return errors.New("access denied")
		}
		return nil
	}
}

func TestAUnitKeepsOddPathsWhole(t *testing.T) {
	text := systemd{}.text("/my $bin/100%/javelin", "/a \"b\" $c %h\\\nd")
	want := `ExecStart="/my $bin/100%%/javelin" "host" "service" "--dir" "/a \"b\" $$c %%h\\\nd"`
	if !slices.Contains(strings.Split(text, "\n"), want) {
		t.Errorf("no line %s in:\n%s", want, text)
	}
}

func TestSystemdInstallsAndUninstalls(t *testing.T) {
	for _, c := range []struct {
		uid                    int
		refused, scope, target string
		lingers, warns         bool
	}{
		{0, "", "--system", "multi-user.target", false, false},
		{1000, "", "--user", "default.target", true, false},
		{1000, "loginctl", "--user", "default.target", true, true},
	} {
		var ran []string
		s := systemd{recorder(&ran, c.refused), filepath.Join(t.TempDir(), "user", unitName), c.uid}
		warning, err := s.Install(t.Context(), "/bin/javelin", "/host")
		text, _ := os.ReadFile(s.unit)
		if err != nil || !strings.Contains(string(text), "WantedBy="+c.target) || strings.Contains(warning, "sudo loginctl") != c.warns {
			t.Errorf("%+v: %v, %q, and the unit:\n%s", c, err, warning, text)
		}
		if !slices.Contains(ran, "systemctl "+c.scope+" enable "+s.unit) || slices.Contains(ran, "loginctl enable-linger 1000") != c.lingers {
			t.Errorf("%+v ran %q", c, ran)
		}
		slice, _ := os.ReadFile(s.slice())
		if !strings.Contains(string(text), "\nSlice="+sliceName) || !strings.Contains(string(slice), "\nCPUWeight=1") {
			t.Errorf("%+v: the service isn't in a slice with the lowest weight:\n%s", c, slice)
		}
		if first, second := s.Uninstall(t.Context()), s.Uninstall(t.Context()); first != nil || exists(s.slice()) || !errors.Is(second, ErrNotInstalled) {
			t.Errorf("%+v: uninstalling gave %v, and then %v", c, first, second)
		}
	}
}

func TestAPlistKeepsOddPathsWhole(t *testing.T) {
	const program, dir = "/R&D/javelin", "/Users/o'neil/Application Support/<host>"
	var plist struct {
		Command []string `xml:"dict>array>string"`
		Strings []string `xml:"dict>string"`
	}
	if err := xml.Unmarshal([]byte(launchd{user: "o'neil"}.text(program, dir)), &plist); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(plist.Command, []string{program, "host", "service", "--dir", dir}) || !slices.Contains(plist.Strings, "o'neil") {
		t.Errorf("got %q", plist)
	}
}

func TestLaunchdStopsOnlyWhatIsLoaded(t *testing.T) {
	var ran []string
	err := launchd{run: recorder(&ran, "launchctl")}.Stop(t.Context())
	if err != nil || len(ran) != 1 {
		t.Errorf("%v, after %q", err, ran)
	}
}

func TestStoppingWaitsUntilLaunchdHasLetTheDaemonGo(t *testing.T) {
	for leavesAfter, stops := range map[time.Duration]bool{5 * time.Second: true, time.Hour: false} {
		synctest.Test(t, func(t *testing.T) {
			var bootedOut time.Time
			gone := func() bool { return !bootedOut.IsZero() && time.Since(bootedOut) >= leavesAfter }
			launchctl := func(_ context.Context, command ...string) error {
				if slices.Contains(command, "bootout") {
					bootedOut = time.Now()
				} else if gone() {
					return errors.New("could not find service")
				}
				return nil
			}
			err := launchd{run: launchctl}.Stop(t.Context())
			if gone() != stops || (err == nil) != stops {
				t.Errorf("a daemon that leaves after %v: %v, and gone is %v", leavesAfter, err, gone())
			}
		})
	}
}

func TestTheServiceGetsTheProxyOfItsLatestInstall(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HTTPS_PROXY", "")
	for _, proxy := range []string{"http://ada:secret@127.0.0.1:3128", ""} {
		t.Setenv("https_proxy", proxy)
		if kept, err := KeepProxy(dir); err != nil || kept != (proxy != "") {
			t.Fatal(kept, err)
		}
		if info, err := os.Stat(proxyPath(dir)); err == nil && info.Mode().Perm() != 0o600 {
			t.Errorf("the password's file has mode %v", info.Mode())
		}
		t.Setenv("https_proxy", "")
		if err := restoreProxy(dir); err != nil || os.Getenv("HTTPS_PROXY") != proxy {
			t.Errorf("the service got %q and %v, not %q", os.Getenv("HTTPS_PROXY"), err, proxy)
		}
		t.Setenv("HTTPS_PROXY", "")
	}
}
