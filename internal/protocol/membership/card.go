package membership

import "github.com/javelin/javelin/internal/protocol/mail"

// Card is how a broker introduces a host that takes direct links. Guests import package mail, and mustn't import this one.
type Card = mail.Card
