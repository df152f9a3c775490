package exchange

import "github.com/javelin/javelin/internal/slot/ranks"

// Prepare hashes a call that has just arrived, so that the exchange needn't while its owner holds a lock.
func Prepare(call *ranks.Call) { call.Digest = ranks.DigestOf(call) }
