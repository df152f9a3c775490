// Package symbols reads the running program's table of functions, which even a stripped program has.
// The linker leaves out of it the functions that nothing can call.
package symbols

import (
	"iter"
	"runtime"
)

// Function is a function whose code lies from Start up to End.
type Function struct {
	Name       string
	Start, End uintptr
}

// Backward yields the functions from the last to the first. Under wasm, where code has no addresses, it yields none.
func Backward() iter.Seq[Function] {
	return func(yield func(Function) bool) {
		if runtime.GOARCH == "wasm" {
			return
		}
		end := endOfCode()
		for f := runtime.FuncForPC(end - 1); f != nil; f = runtime.FuncForPC(end - 1) {
			start := f.Entry()
			// A function's last bytes may be those of an inlined call, which has another name.
			goOn := yield(Function{Name: runtime.FuncForPC(start).Name(), Start: start, End: end})
			if !goOn {
				return
			}
			end = start
		}
	}
}

// endOfCode searches by halving, from an address that is known to have code.
func endOfCode() uintptr {
	last, _, _, _ := runtime.Caller(0)
	for step := uintptr(1 << 30); step > 0; step /= 2 {
		if runtime.FuncForPC(last+step) != nil {
			last += step
		}
	}
	return last + 1
}
