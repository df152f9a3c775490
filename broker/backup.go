package broker

import "github.com/javelin/javelin/internal/storage/backup"

// Stores is what a back-up of the running broker copies. The stores can be used until Close.
func (b *Broker) Stores() backup.Stores {
	return backup.Stores{Journal: b.journal, Data: b.data.Store, Guests: b.guests}
}
