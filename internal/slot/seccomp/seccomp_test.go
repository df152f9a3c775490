//go:build linux && (amd64 || arm64)

package seccomp_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/javelin/javelin/internal/slot/seccomp"
	"github.com/javelin/javelin/internal/test/seccomptest"
)

// matches says what a rule means, without any jumps.
func matches(r seccomp.Rule, c seccomptest.Call) bool {
	fails := func(t seccomp.Test) bool {
		word := c.Words()[t.Offset/4] & t.Mask
		return word > t.Value || word < t.Value && !t.AtMost
	}
	return c.Number == r.Call && c.Arch == seccomp.Arch && !slices.ContainsFunc(r.Tests, fails)
}

func randomWord(random *rand.Rand) uint32 {
	return []uint32{0, 1, 2, 1 << 31, 1<<32 - 1}[random.IntN(5)]
}

func randomRule(random *rand.Rand) seccomp.Rule {
	var tests []seccomp.Test
	for range random.IntN(4) {
		half := []func(arg, value uint32) seccomp.Test{seccomp.Low, seccomp.High}[random.IntN(2)]
		next := half(random.Uint32N(6), randomWord(random))
		next.AtMost = random.IntN(2) == 0
		if random.IntN(3) == 0 {
			next = next.Within(randomWord(random))
		}
		tests = append(tests, next)
	}
	if random.IntN(3) == 0 {
		return seccomp.Answer(unix.ENOMEM, random.Uint32N(2), tests...)
	}
	return seccomp.Allow(random.Uint32N(2), tests...)
}

func TestAnAssembledFilterDoesJustWhatItsRulesSay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	matched := 0
	const tries = 20_000
	for range tries {
		rules := make([]seccomp.Rule, random.IntN(6))
		for i := range rules {
			rules[i] = randomRule(random)
		}
		c := seccomptest.Calling(random.Uint32N(2))
		for i := range c.Args {
			c.Args[i] = uint64(randomWord(random))<<32 | uint64(randomWord(random))
		}
		if random.IntN(10) == 0 {
			c.Arch = unix.AUDIT_ARCH_I386
		}
		want := unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
		if first := slices.IndexFunc(rules, func(r seccomp.Rule) bool { return matches(r, c) }); first >= 0 {
			want = rules[first].Verdict
			matched++
		}
		if got := seccomptest.Verdict(t, seccomp.Assemble(rules, unix.EPERM), c); got != want {
			t.Fatalf("%+v on %+v: got %#x, want %#x", rules, c, got, want)
		}
	}
	if matched < tries/10 || matched > tries*9/10 {
		t.Errorf("%d of %d calls matched a rule, so one outcome is hardly tested", matched, tries)
	}
}
