package guest

import (
	"errors"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
)

// mostMarks bounds the registered errors that one failure is marked with, and markRoom is what those can take.
const (
	mostMarks = 16
	markRoom  = 256
)

// sentinel is an error that the program has given to work.RegisterError.
type sentinel struct {
	err error
	// mark stands for the error in a failure. It comes from the text, so that it outlasts edits of the program.
	mark string
}

// sentinels is global because work.RegisterError is.
var sentinels struct {
	sync.Mutex
	all []sentinel
}

// RegisterError is work.RegisterError.
func RegisterError(err error) {
	sentinels.Lock()
	defer sentinels.Unlock()
	// Errors with one text are told apart by the order in which they are registered.
	sum := fnv.New32a()
	for {
		sum.Write([]byte(err.Error() + "\n"))
		mark := strconv.FormatUint(uint64(sum.Sum32()), 36)
		if !slices.ContainsFunc(sentinels.all, func(s sentinel) bool { return s.mark == mark }) {
			sentinels.all = append(sentinels.all, sentinel{err, mark})
			return
		}
	}
}

// marked returns the cause of a failure, with the marks of the registered errors that err is.
func marked(cause string, err error) string {
	sentinels.Lock()
	all := sentinels.all
	sentinels.Unlock()
	var marks []string
	for _, s := range all {
		if len(marks) < mostMarks && errors.Is(err, s.err) {
			marks = append(marks, s.mark)
		}
	}
	if len(marks) == 0 {
		return cause
	}
	return plain.Cut(cause, limit.Text-markRoom) + lease.MarksFollow + strings.Join(marks, " ")
}

// Sentinels returns the registered errors that a failure is marked with, as one error, or nil.
func Sentinels(f lease.Failure) error {
	sentinels.Lock()
	defer sentinels.Unlock()
	marks := strings.Fields(f.Marks())
	var found []error
	for _, s := range sentinels.all {
		if slices.Contains(marks, s.mark) {
			found = append(found, s.err)
		}
	}
	if len(found) == 1 {
		return found[0]
	}
	return errors.Join(found...)
}
