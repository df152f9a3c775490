package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/javelin/javelin/host"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// fake is a machine and the host on it.
type fake struct {
	mu               sync.Mutex
	battery, running bool
	// pause is why the host is paused, and keeps says that it keeps its leaves meanwhile.
	pause  wire.Pause
	keeps  bool
	others float64
	blind  error
}

func (f *fake) set(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *fake) onBattery() (on bool, err error) {
	f.set(func() { on = f.battery })
	return on, nil
}

func (f *fake) load(time.Duration) (load float64, err error) {
	f.set(func() { load, err = f.others, f.blind })
	return load, err
}

func (f *fake) Run(ctx context.Context) error {
	f.set(func() { f.running = true })
	<-ctx.Done()
	f.set(func() { f.running = false })
	return nil
}

func (f *fake) Pause(_ context.Context, cause wire.Pause, keep bool) {
	f.set(func() { f.pause, f.keeps = cause, keep })
}

func (f *fake) Resume() { f.set(func() { f.pause = "" }) }

func (*fake) SlotsCPU() time.Duration                  { return 0 }
func (*fake) Adjust(context.Context, host.Terms) error { return nil }
func (*fake) Drain() <-chan struct{}                   { return nil }
func (*fake) Status() host.Status                      { return host.Status{Broker: "there"} }

// lend runs an agent in fake time, from midnight. check requires a reason for not working, or none.
func lend(t *testing.T, settings map[string]string, test func(f *fake, check func(after time.Duration, reason string) Status)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f, requests := &fake{}, make(chan request)
		a := &agent{dir: t.TempDir(), log: slog.New(slog.DiscardHandler), host: f, sensors: f, memory: 8 << 30, ended: make(chan error, 1)}
		if err := errors.Join(Change(t.Context(), a.dir, settings, a.memory), a.load()); err != nil {
			t.Fatal(err)
		}
		year, month, day := time.Now().Date()
		time.Sleep(time.Until(time.Date(year, month, day+1, 0, 0, 0, 0, time.Local)))
		go func() { _ = a.loop(t.Context(), requests, nil) }()
		test(f, func(after time.Duration, reason string) Status {
			t.Helper()
			time.Sleep(after)
			synctest.Wait()
			reply := make(chan Status)
			requests <- request{Ask, reply}
			s := <-reply
			f.set(func() {
				if !f.running || (f.pause == "") != (reason == "") || !strings.Contains(s.Reason, reason) {
					t.Errorf("at %s: paused %q, with %+v; want the reason %q", time.Now().Format(time.TimeOnly), f.pause, s, reason)
				}
			})
			return s
		})
	})
}

func TestWorkStopsOnBatteryAndOutsideTheHoursAndResumesUnaided(t *testing.T) {
	lend(t, map[string]string{"hours": "22:00-07:00"}, func(f *fake, check func(time.Duration, string) Status) {
		check(time.Hour, "")
		f.set(func() { f.battery = true })
		check(lookEvery, "on battery")
		f.set(func() { f.battery = false })
		check(lookEvery, "")
		check(6*time.Hour, "outside the hours 22:00-07:00")
		check(14*time.Hour+59*time.Minute, "outside the hours")
		check(time.Minute, "")
	})
}

func TestAnAutomaticPauseKeepsLongLeavesUnlessTheVolunteerDropsThem(t *testing.T) {
	for choice, keeps := range map[string]bool{"": true, "keep": true, "Drop": false} {
		lend(t, map[string]string{"long-leaves": choice}, func(f *fake, check func(time.Duration, string) Status) {
			f.set(func() { f.battery = true })
			check(lookEvery, "on battery")
			f.set(func() {
				if f.pause != wire.PausedOnBattery || f.keeps != keeps {
					t.Errorf("with %q, the host is paused %q, and keeps: %v", choice, f.pause, f.keeps)
				}
			})
		})
	}
}

func TestOnlySustainedLoadStopsWorkAndOnlyByChoice(t *testing.T) {
	lend(t, map[string]string{"stop-when-busy": "25%"}, func(f *fake, check func(time.Duration, string) Status) {
		load := func(percent float64) { f.set(func() { f.others = percent }) }
		for range 3 {
			load(100)
			check(10*time.Second, "")
			load(5)
			check(10*time.Second, "")
		}
		load(30)
		check(25*time.Second, "other programs are using over 25%")
		load(5)
		check(10*time.Second, "other programs")
		check(30*time.Second, "")
		f.set(func() { f.blind = errors.New("no times") })
		if s := check(lookEvery, ""); len(s.Warnings) != 1 || !strings.Contains(s.Warnings[0], "can't tell whether the machine is busy") {
			t.Errorf("got %+v", s)
		}
	})
	lend(t, map[string]string{"on-battery": "true"}, func(f *fake, check func(time.Duration, string) Status) {
		f.set(func() {
			f.others = 100
			f.battery = true
		})
		check(time.Hour, "")
	})
}

func TestMemoryIsDividedAmongTheSlots(t *testing.T) {
	for _, c := range []struct {
		settings map[string]string
		slots    int
		each     int64
	}{
		{map[string]string{"slots": "1"}, 1, 2 << 30},
		{map[string]string{"slots": "8", "memory": "4GiB"}, 8, 512 << 20},
		{map[string]string{"slots": "64"}, 15, 256 << 20},
		{map[string]string{"slots": "8", "memory": "100%", "slot-memory": "3GiB"}, 2, 3 << 30},
	} {
		s, _, err := Load(t.TempDir(), c.settings)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := s.terms(8 << 30); err != nil || got.Slots != c.slots || got.Memory != c.each {
			t.Errorf("%v: %+v, %v", c.settings, got, err)
		}
	}
}

func FuzzParseHours(f *testing.F) {
	for _, text := range []string{"22:00-07:00", "9-17, 20.30 – 24:00", "always", "25-1", "8-8"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		h, err := parseHours(text)
		if again, againErr := parseHours(h.String()); err == nil && (againErr != nil || again.String() != h.String()) {
			t.Fatalf("%q became %v, then %v, %v", text, h, again, againErr)
		}
	})
}

func TestAServicesLimitOnMemoryCounts(t *testing.T) {
	if got := groupMemory(fstest.MapFS{
		"proc/self/cgroup": {Data: []byte("1:name=systemd:/other\n0::/system.slice/host.service\n")},
		"sys/fs/cgroup/system.slice/host.service/memory.max": {Data: []byte("max\n")},
		"sys/fs/cgroup/system.slice/memory.max":              {Data: []byte("4096\n")},
	}); got != 4096 {
		t.Errorf("got %d", got)
	}
}

func TestAnEditedSettingsFileIsReadOrRefused(t *testing.T) {
	for text, refusal := range map[string]string{
		"\uFEFF{\r\n\"version\": 1, \"settings\": {\"Slots\": 3, \"on-battery\": true, \"cpu\": null}}\r\n": "",
		`{"version": 1, "slots": "3", "settings": {}}`:                                                      `unknown field "slots"`,
		`{"version": 1, "settings": {"allow": ["ada"]}}`:                                                    "it must look like",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(settingsPath(dir), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		s, _, err := Load(dir, nil)
		if refusal == "" && (err != nil || s.lend.Slots != 3 || !s.onBattery) || !strings.Contains(fmt.Sprint(err), refusal) {
			t.Errorf("%q gives %+v, %v", text, s, err)
		}
	}
}
