//go:build javelin_guest

package guest

// Comparer is only for clients.
func (*Kind[W, R]) Comparer(Mode) func(a, b []byte, outputs bool) bool { return nil }
