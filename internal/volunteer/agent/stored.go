package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/javelin/javelin/host"
	"github.com/javelin/javelin/internal/slot/sandbox"
	"github.com/javelin/javelin/internal/storage/statedir"
	"github.com/javelin/javelin/internal/transport/identity"
)

const settingsVersion = 1

// settingsFile has only what the volunteer has chosen, as typed, so that the rest follows the machine.
type settingsFile struct {
	Version  int              `json:"version"`
	Settings map[string]typed `json:"settings"`
}

// UnmarshalJSON refuses other fields, since a limit that was written beside "settings" would have no effect.
func (f *settingsFile) UnmarshalJSON(data []byte) error {
	type fields settingsFile
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode((*fields)(f)); err != nil {
		return fmt.Errorf(`%w; it must look like {"version": 1, "settings": {"cpu": "25%%"}}`, err)
	}
	return nil
}

// typed is a setting's text. In an edited file, a number or a truth value may lack its quotes.
type typed string

func (t *typed) UnmarshalJSON(data []byte) error {
	*t = typed(data)
	if bytes.ContainsAny(data[:1], `"n[{`) {
		*t = ""
		return json.Unmarshal(data, (*string)(t))
	}
	return nil
}

func settingsPath(dir string) string { return filepath.Join(dir, "settings.json") }

// Load returns the settings in dir, and their flags, after the changes. An empty change restores a default.
func Load(dir string, changes map[string]string) (*Settings, *pflag.FlagSet, error) {
	file, err := statedir.Read[settingsFile](settingsPath(dir), settingsVersion)
	if _, unopened := errors.AsType[*fs.PathError](err); err != nil && (!unopened || errors.Is(err, fs.ErrPermission)) {
		return nil, nil, err
	}
	chosen := map[string]string{}
	for name, value := range file.Settings {
		chosen[strings.ToLower(name)] = string(value)
	}
	maps.Copy(chosen, changes)
	s := &Settings{}
	// Release 1 promised its volunteers that a guest starts no process.
	if stored, _, err := identity.Load(filepath.Join(dir, "host.json")); err == nil && !stored.KnowsCommands {
		s.usualCommands = host.CommandsWasm
	}
	flags := s.Flags()
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		if chosen[name] == "" {
			continue
		}
		if err := flags.Set(name, chosen[name]); err != nil {
			return nil, nil, fmt.Errorf("%s: %w; mend it there, or with `javelin host set --default %s`", settingsPath(dir), err, name)
		}
	}
	return s, flags, nil
}

// Change stores changes to the settings in dir, if they fit a machine with that much memory.
func Change(ctx context.Context, dir string, changes map[string]string, memory int64) error {
	return statedir.WithLock(ctx, settingsPath(dir), func() error {
		s, flags, err := Load(dir, changes)
		if err != nil {
			return err
		}
		if _, err := s.terms(memory); err != nil {
			return err
		}
		if s.lend.Runner == sandbox.Native {
			if _, _, err := sandbox.Choose(ctx, sandbox.Native); err != nil {
				return err
			}
		}
		if len(changes) == 0 {
			return nil
		}
		file := settingsFile{settingsVersion, map[string]typed{}}
		flags.Visit(func(f *pflag.Flag) { file.Settings[f.Name] = typed(f.Value.String()) })
		return statedir.Write(settingsPath(dir), file)
	})
}
