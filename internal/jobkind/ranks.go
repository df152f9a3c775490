package jobkind

import (
	"github.com/javelin/javelin/internal/jobkind/exchange"
	"github.com/javelin/javelin/internal/ordered"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// maxSeats bounds the seats under one child. It allows for backup copies.
const maxSeats = 4 * limit.Ranks

// rankRoutes is what every broker does for a job of ranks: it knows which child each seat is under,
// takes the seats' mail towards the home, and brings their letters back.
type rankRoutes struct {
	Kind
	base  *plainKind
	seats exchange.Switch
	// passUp takes mail one step towards the home.
	passUp func(mail.Mail)
}

func (k *rankRoutes) Leave(id string) {
	k.Kind.Leave(id)
	for _, closing := range k.seats.Detach(id) {
		k.passUp(closing)
	}
}

func (k *rankRoutes) FromChild(child *Child, msg Message) error {
	if msg.Mail == nil {
		return k.Kind.FromChild(child, msg)
	}
	goesOn, err := k.seats.Up(child.ID, *msg.Mail, min(child.Slots, maxSeats))
	if err != nil {
		return err
	}
	if goesOn {
		k.passUp(*msg.Mail)
	}
	return nil
}

// letterBatch is the letters for one child that haven't been sent yet.
type letterBatch struct {
	to      *Child
	letters []mail.Letter
	size    int
}

func (b *letterBatch) send() {
	b.to.Out.Put(wire.ToHost{Letters: b.letters})
	b.letters = nil
	b.size = 0
}

// passDown sends each child its seats' letters. Those of one moment go together, so that a seat wakes once for them.
func (k *rankRoutes) passDown(letters []mail.Letter) {
	var batches ordered.Map[*Child, *letterBatch]
	for _, letter := range letters {
		child := k.base.children.Get(k.seats.Down(letter.Seat))
		if child == nil {
			continue
		}
		size := ranks.Size()
		if letter.Answer != nil {
			size = ranks.Size(letter.Answer.Parts...)
		}
		batch := batches.Get(child)
		if batch == nil {
			batch = &letterBatch{to: child}
			batches.Put(child, batch)
		} else if batch.size+size > limit.Page {
			batch.send()
		}
		batch.letters = append(batch.letters, letter)
		batch.size += size
	}
	for _, batch := range batches.Values() {
		batch.send()
	}
}

// rankLender passes mail on to the parent.
type rankLender struct{ rankRoutes }

func newRankLender(inner Kind, base *plainKind) Kind {
	passUp := func(m mail.Mail) { base.tellParent(wire.FromHost{Mail: &m}) }
	return &rankLender{rankRoutes{Kind: inner, base: base, passUp: passUp}}
}

// Link tells a new parent of all the seats.
func (k *rankLender) Link(name string) {
	k.Kind.Link(name)
	if name == "" {
		return
	}
	for _, opening := range k.seats.Opens() {
		k.passUp(opening)
	}
}

func (k *rankLender) FromParent(msg wire.ToHost) {
	k.passDown(msg.Letters)
	k.Kind.FromParent(msg)
}
