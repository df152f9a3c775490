package guest

import "time"

// profiler takes nothing, since WebAssembly has no signal to sample by.
type profiler struct{ running bool }

func (*profiler) start(time.Duration) {}

func (*profiler) take(time.Duration, bool) []byte { return nil }
