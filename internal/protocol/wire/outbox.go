package wire

// Outbox is the sending end of a link, as a passive package sees it. Its methods only queue.
type Outbox[T any] interface {
	// Put queues a message, which must not change afterwards.
	Put(msg T)
	// Offer queues a message that may be dropped, unless that would bring the weight of such messages over most.
	Offer(msg T, weight, most int) bool
}
