package jobkind

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/jobkind/exchange"
	"github.com/javelin/javelin/internal/ordered"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// maxSeats bounds the seats under one child. It allows for backup copies.
const maxSeats = 4 * limit.Ranks

// A link's queue takes up to queuedLetters bytes. More are offered again every offerEvery, so that a slow host isn't dropped for them.
const (
	queuedLetters = 32 << 20
	offerEvery    = 10 * time.Millisecond
)

// rankRoutes is what every broker does for a job of ranks: it knows which child each seat is under,
// takes the seats' mail towards the home, and brings their letters back.
type rankRoutes struct {
	Kind
	base  *plainKind
	seats exchange.Switch
	// passUp takes mail one step towards the home.
	passUp func(mail.Mail)

	// held has, by child, the letters that its link has had no room for.
	held      ordered.Map[string, []mail.Letter]
	heldBytes int
}

func (k *rankRoutes) Leave(id string) {
	for _, letter := range k.held.Get(id) {
		k.heldBytes -= ranks.LetterSize(letter)
	}
	k.held.Delete(id)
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

// passDown takes letters for the children's seats. They leave at the next Flush.
func (k *rankRoutes) passDown(letters []mail.Letter) {
	for _, letter := range letters {
		if id := k.seats.Down(letter.Seat); k.base.children.Get(id) != nil {
			k.held.Put(id, append(k.held.Get(id), letter))
			k.heldBytes += ranks.LetterSize(letter)
		}
	}
}

// Flush sends each child its letters, as far as its link has room. Those of one moment go together, so that a seat wakes once for them.
func (k *rankRoutes) Flush(at Moment) Step {
	for _, id := range slices.Clone(k.held.Keys()) {
		rest := k.offer(k.base.children.Get(id), k.held.Get(id))
		if len(rest) == 0 {
			k.held.Delete(id)
		} else {
			k.held.Put(id, rest)
		}
	}
	step := k.Kind.Flush(at)
	if again := at.Now + offerEvery; k.held.Len() > 0 && (step.Wake == 0 || again < step.Wake) {
		step.Wake = again
	}
	return step
}

// offer returns the letters that must wait.
func (k *rankRoutes) offer(child *Child, letters []mail.Letter) (rest []mail.Letter) {
	for len(letters) > 0 {
		count := 1
		size := ranks.LetterSize(letters[0])
		for ; count < len(letters) && size+ranks.LetterSize(letters[count]) <= limit.Page; count++ {
			size += ranks.LetterSize(letters[count])
		}
		isQueued := child.Out.Offer(wire.ToHost{Letters: letters[:count:count]}, min(size, queuedLetters), queuedLetters)
		if !isQueued {
			break
		}
		k.heldBytes -= size
		letters = letters[count:]
	}
	return letters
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
