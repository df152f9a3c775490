package guestbuild

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
)

// With -trimpath, Go leaves -ldflags out of a program's build information. But an executable's build ID starts with
// a hash of all that went into linking it, and `go build -n` prints the ID that a build would get. So a guess can be checked.

// buildID has the parts of an ID that are known before linking.
type buildID struct {
	link    string // covers the linker's flags too
	compile string // covers all the source, and the compiler's flags
}

var buildIDPattern = regexp.MustCompile(`([\w-]{20})/([\w-]{20}/[\w-]{20})/[\w-]{20}`)

func findBuildID(text []byte) (id buildID) {
	if match := buildIDPattern.FindSubmatch(text); match != nil {
		return buildID{link: string(match[1]), compile: string(match[2])}
	}
	return id
}

// readBuildID returns the zero ID if there is none. Every format of executable has it near the start.
func readBuildID(path string) (id buildID) {
	file, err := os.Open(path)
	if err != nil {
		return id
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 64<<10)) // what was read may have it
	return findBuildID(start)
}

var errUnknownLDFlags = errors.New("this program was built with -trimpath and -ldflags, and Go then doesn't record the second, " +
	"so hosts would miss any value that -X sets; leave out -trimpath, put -ldflags in GOFLAGS, or use `javelin build --ldflags`")

// recoverLDFlags sets LDFlags to those of the running program, which was built with -trimpath.
func (b *Builder) recoverLDFlags(ctx context.Context) error {
	self, _ := os.Executable() // without it no guess matches
	own := readBuildID(self)
	usual, err := b.withGOFLAGS(ctx)
	if err != nil {
		return err
	}
	verbs := []string{"build", "run"}
	if isFromGoRun(self) {
		slices.Reverse(verbs)
	}
	source := b.forPlatform(ctx, "")
	sameSource := false
	for _, guess := range slices.Compact([]string{usual.LDFlags, "", "-s -w", "-w -s", "-s", "-w"}) {
		for _, verb := range verbs {
			id := source.predictID(ctx, verb, guess)
			if id == own && own != (buildID{}) {
				b.LDFlags = guess
				return nil
			}
			sameSource = sameSource || id.compile == own.compile && own.compile != ""
		}
	}
	if sameSource {
		return errUnknownLDFlags
	}
	b.LDFlags = usual.LDFlags
	if b.Warn != nil && ctx.Err() == nil {
		b.Warn("this program was built with -trimpath, and not from this source in this build cache, so nothing confirms " +
			"that hosts get its code and its -ldflags; build it again here, or use `javelin build`")
	}
	return nil
}

// predictID returns the ID that `go build` or `go run` would give the running program with these flags for the linker.
func (s Source) predictID(ctx context.Context, verb, ldflags string) buildID {
	flags, env := replay(s.running.Settings)
	args := slices.Concat([]string{verb, "-n", "-ldflags=" + ldflags}, flags)
	if verb == "build" {
		args = append(args, "-o", filepath.Join(os.TempDir(), "javelin-never-written"))
	}
	printed, said, err := goCommand(ctx, s.Dir, env, append(args, s.Targets...))
	if err != nil {
		return buildID{}
	}
	script := slices.Concat(printed, said)
	if _, link, found := bytes.Cut(script, []byte(" -buildid=")); found {
		return findBuildID(link)
	}
	// `go run` has that executable in its cache already, and just names it.
	return readBuildID(strings.TrimSpace(string(script)))
}

// replay turns recorded settings back into flags and variables.
func replay(settings []debug.BuildSetting) (flags, env []string) {
	stamped := false
	for _, setting := range settings {
		text := setting.Key + "=" + setting.Value
		switch {
		case text == "-buildmode=exe" || setting.Key == "-compiler" || setting.Key == "-pgo" || setting.Key == "DefaultGODEBUG":
			// These follow from the platform and the source.
		case strings.HasPrefix(setting.Key, "vcs"):
			stamped = true
		case strings.HasPrefix(setting.Key, "-"):
			flags = append(flags, text)
		default:
			env = append(env, text)
		}
	}
	if !stamped {
		flags = append(flags, "-buildvcs=false")
	}
	return flags, env
}

// isFromGoRun reports whether an executable lies in the go command's work folder, or in its cache.
func isFromGoRun(path string) bool {
	return strings.Contains(path, "go-build") || strings.HasSuffix(filepath.Dir(path), "-d")
}
