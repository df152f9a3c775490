package exchange

import "github.com/javelin/javelin/internal/protocol/mail"

// Prepare hashes a call that has just arrived, so that the exchange needn't while its owner holds a lock.
func Prepare(call *mail.Call) { call.Digest = digestOf(call) }
