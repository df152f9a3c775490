//go:build linux && (amd64 || arm64)

package sandbox

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// systemCall is what a filter sees.
type systemCall struct {
	number, arch uint32
	args         [6]uint64
}

func calling(number uint32, args ...uint64) systemCall {
	c := systemCall{number: number, arch: auditArch}
	copy(c.args[:], args)
	return c
}

// words lays the call out as struct seccomp_data, on a little-endian processor.
func (c systemCall) words() []uint32 {
	words := []uint32{c.number, c.arch, 0, 0}
	for _, arg := range c.args {
		words = append(words, uint32(arg), uint32(arg>>32))
	}
	return words
}

// verdict runs assembled rules on an interpreter that isn't ours.
func verdict(t *testing.T, rules []rule, c systemCall) uint32 {
	t.Helper()
	var program []bpf.Instruction
	for _, f := range assemble(rules) {
		program = append(program, bpf.RawInstruction{Op: f.Code, Jt: f.Jt, Jf: f.Jf, K: f.K}.Disassemble())
	}
	machine, err := bpf.NewVM(program)
	if err != nil {
		t.Fatal(err)
	}
	// The interpreter is made for packets, so it loads words in network order.
	data, _ := binary.Append(nil, binary.BigEndian, c.words())
	result, err := machine.Run(data)
	if err != nil {
		t.Fatal(err)
	}
	return uint32(result)
}

// allows says what a rule means, without any jumps.
func (r rule) allows(c systemCall) bool {
	fails := func(t test) bool {
		word := c.words()[t.offset/4]
		return word > t.value || word < t.value && !t.atMost
	}
	return c.number == r.call && c.arch == auditArch && !slices.ContainsFunc(r.tests, fails)
}

func TestAnAssembledFilterAllowsJustWhatItsRulesDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	value := func() uint32 { return []uint32{0, 1, 2, 1 << 31, 1<<32 - 1}[random.IntN(5)] }
	allowed := 0
	const tries = 20_000
	for range tries {
		rules := make([]rule, random.IntN(6))
		for i := range rules {
			rules[i].call = random.Uint32N(2)
			for range random.IntN(4) {
				half := []func(arg, value uint32) test{low, high}[random.IntN(2)]
				next := half(random.Uint32N(6), value())
				next.atMost = random.IntN(2) == 0
				rules[i].tests = append(rules[i].tests, next)
			}
		}
		c := calling(random.Uint32N(2))
		for i := range c.args {
			c.args[i] = uint64(value())<<32 | uint64(value())
		}
		if random.IntN(10) == 0 {
			c.arch = unix.AUDIT_ARCH_I386
		}
		want := unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
		if slices.ContainsFunc(rules, func(r rule) bool { return r.allows(c) }) {
			want = unix.SECCOMP_RET_ALLOW
			allowed++
		}
		if got := verdict(t, rules, c); got != want {
			t.Fatalf("%+v on %+v: got %#x, want %#x", rules, c, got, want)
		}
	}
	if allowed < tries/10 || allowed > tries*9/10 {
		t.Errorf("%d of %d calls were allowed, so one outcome is hardly tested", allowed, tries)
	}
}

func TestWhatAGuestMayCall(t *testing.T) {
	const (
		pid, memory, key = 100, 5 << 30, 0x1122334455667788
		readWrite        = unix.PROT_READ | unix.PROT_WRITE
		private          = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS
		yes              = unix.SECCOMP_RET_ALLOW
		no               = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
		noMemory         = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOMEM)
		clockOfInit      = uint64(1<<64 + ^1<<3 | 2)
		x32              = 1 << 30
		futexLockPI      = 6
	)
	rules := allowList(pid, memory, key)
	for name, c := range map[string]struct {
		call systemCall
		want uint32
	}{
		"its own CPU time":           {calling(unix.SYS_CLOCK_GETTIME, unix.CLOCK_PROCESS_CPUTIME_ID), yes},
		"another process's CPU time": {calling(unix.SYS_CLOCK_GETTIME, clockOfInit), no},
		"sleeping on that clock":     {calling(unix.SYS_CLOCK_NANOSLEEP, clockOfInit), no},
		"waking the machine":         {calling(unix.SYS_CLOCK_NANOSLEEP, unix.CLOCK_REALTIME_ALARM), no},
		"a private futex":            {calling(unix.SYS_FUTEX, 0, futexWaitPrivate), yes},
		"a shared futex":             {calling(unix.SYS_FUTEX, 0, 0), no},
		"a futex with an owner":      {calling(unix.SYS_FUTEX, 0, futexWaitPrivate|futexLockPI), no},
		"counting cores":             {calling(unix.SYS_SCHED_GETAFFINITY), no},
		"preempting its thread":      {calling(unix.SYS_TGKILL, pid, pid, uint64(unix.SIGURG)), yes},
		"signalling another process": {calling(unix.SYS_TGKILL, pid+1, pid+1, 0), no},
		"continuing itself":          {calling(unix.SYS_TGKILL, pid, pid, uint64(unix.SIGCONT)), no},
		"queueing signals":           {calling(unix.SYS_TGKILL, pid, pid, 40), no},
		"forking":                    {calling(unix.SYS_CLONE, uint64(unix.SIGCHLD)), no},
		"the launcher's exec":        {calling(unix.SYS_EXECVEAT, 0, 0, 0, 0, 0, key), yes},
		"an exec with half the key":  {calling(unix.SYS_EXECVEAT, 0, 0, 0, 0, 0, key&(1<<32-1)), no},
		"enlarging a pipe":           {calling(unix.SYS_FCNTL, 1, unix.F_SETPIPE_SZ), no},
		"huge pages":                 {calling(unix.SYS_MADVISE, 0, 0, unix.MADV_HUGEPAGE), no},
		"mapping its limit":          {calling(unix.SYS_MMAP, 0, memory, readWrite, private), yes},
		"mapping just under 4 GiB":   {calling(unix.SYS_MMAP, 0, 4<<30-1, readWrite, private), yes},
		"mapping a byte too many":    {calling(unix.SYS_MMAP, 0, memory+1, readWrite, private), noMemory},
		"mapping 8 GiB":              {calling(unix.SYS_MMAP, 0, 8<<30, readWrite, private), noMemory},
		"reserving a terabyte":       {calling(unix.SYS_MMAP, 0, 1<<40, unix.PROT_NONE, private), yes},
		"mapping a stack":            {calling(unix.SYS_MMAP, 0, 4096, readWrite, private|unix.MAP_GROWSDOWN), noMemory},
		"mapping code":               {calling(unix.SYS_MMAP, 0, 4096, readWrite|unix.PROT_EXEC, private), noMemory},
		"writing by the x32 ABI":     {calling(x32 | unix.SYS_WRITE), no},
	} {
		if got := verdict(t, rules, c.call); got != c.want {
			t.Errorf("%s: got %#x, want %#x", name, got, c.want)
		}
	}
}
