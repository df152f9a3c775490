package work

// Done is an item of a stream, with its result.
type Done[W, R any] struct {
	// Index counts the items that came before it.
	Index  int
	Item   W
	Result R
}

// Priority puts an item of a pool ahead of those with a lower one. The usual priority is zero.
type Priority int
