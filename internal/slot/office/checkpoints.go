package office

import (
	"maps"
	"slices"

	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// recordPrelude keeps a call that comes before its rank's Restore, for the first checkpoint.
func (o *Office) recordPrelude(r *rank, c *ranks.Call, a *ranks.Answer) {
	if r.hasRestored || r.lostPrelude {
		return
	}
	r.prelude = append(r.prelude, mail.Entry{Digest: c.Digest, Name: c.Name, Answer: a})
	size := ranks.Size(a.Parts...)
	if c.Kind == ranks.FromRoot || c.Kind == ranks.ToAll {
		size /= len(o.ranks) // they share the parts
	}
	o.inPrelude += size + 3*ranks.Size()
}

func (o *Office) dropPreludes() {
	o.inPrelude = 0
	for _, r := range o.ranks {
		if !r.hasRestored && !r.isRepeatingPrelude {
			r.prelude = nil
			r.lostPrelude = true
		}
	}
}

// repeatPrelude answers a call as it was answered before the checkpoint, with no effect on any other rank.
func (o *Office) repeatPrelude(r *rank, c *ranks.Call) {
	if len(r.prelude) == 0 {
		o.fail("the job's checkpoint is damaged; run the job again from its beginning")
		return
	}
	entry := r.prelude[0]
	r.prelude = r.prelude[1:]
	if entry.Digest != ranks.DigestOf(c) || entry.Answer == nil && c.Kind != ranks.Restore {
		o.strayed(r.index, ranks.Describe(c), ranks.EarlierCall(entry.Name, c))
		return
	}
	if c.Kind == ranks.Restore {
		entry.Answer = &ranks.Answer{Parts: [][]byte{r.state}, Checkpoints: o.Saved.Number}
		r.state = nil
		r.prelude = nil
		r.isRepeatingPrelude = false
		r.hasRestored = true
		r.made = 0
	}
	if c.Wait {
		o.effects.Letters = append(o.effects.Letters, ranks.Letter{Answer: entry.Answer, For: r.tokens})
	}
}

// noteStandings tells the home what each rank waits in, with all that a checkpoint needs of those that want one.
func (o *Office) noteStandings() {
	for _, r := range o.ranks {
		if r.open == nil {
			continue
		}
		if r.open.Kind == ranks.Checkpoint {
			o.noteLuggage(r)
		}
		call := *r.open
		call.Parts = nil
		o.note(mail.Note{Standing: &mail.Standing{Rank: r.index, Call: call, Repeats: len(r.replay) > 0, NextGroup: r.splits * o.Ranks}})
	}
}

func (o *Office) noteLuggage(r *rank) {
	if r.lostPrelude {
		o.fail(ranks.LongPrelude(r.index, o.Room))
		return
	}
	all := mail.Luggage{Rank: r.index, State: r.open.Parts[0], Prelude: r.prelude}
	for _, sender := range slices.Sorted(maps.Keys(r.withMail)) {
		for _, m := range r.withMail[sender].messages {
			all.Unread = append(all.Unread, mail.Unread{Group: m.group, From: m.place, Sender: sender, To: r.index, Tag: m.tag, Type: m.label, Data: m.data})
		}
	}
	for _, number := range slices.Sorted(maps.Keys(r.groups)) {
		// The lasting groups are the same at every checkpoint, and so are told only for the first.
		if g := r.groups[number]; g.isLasting && number != 0 && o.Saved.Number == 0 {
			all.Groups = append(all.Groups, mail.Group{Number: number, Members: g.members})
		}
	}
	for _, page := range Pages(all) {
		o.note(mail.Note{Luggage: page})
	}
}

func (o *Office) unpackLuggage(r *rank, l *mail.Luggage) {
	if l.State != nil {
		r.state = l.State
	}
	r.prelude = append(r.prelude, l.Prelude...)
	r.replay = append(r.replay, l.Choices...)
	for _, g := range l.Groups {
		r.groups[g.Number] = &group{members: g.Members, place: slices.Index(g.Members, r.index), isLasting: true}
	}
	for _, m := range l.Unread {
		c := &content{group: m.Group, place: m.From, tag: m.Tag, label: m.Type, data: m.Data}
		o.enqueue(r, r.incomingFrom(m.Sender), message{content: c, isOld: true})
	}
}

// resume lets the ranks go on from a checkpoint, in the state that a new run would have after its Restore.
func (o *Office) resume(saved mail.Saved) {
	o.Saved = saved
	o.logs = logs{}
	o.idle.Surplus = 0
	clear(o.known)
	for _, r := range o.ranks {
		r.made = 0
		r.prelude = nil
		r.splits = o.splitsAt(saved)
		maps.DeleteFunc(r.groups, func(_ int, g *group) bool { return !g.isLasting })
		clear(r.to)
		r.toList = nil
		for _, in := range r.from {
			*in = incoming{sender: in.sender, messages: in.messages}
			for i := range in.messages {
				in.messages[i].isOld = true
			}
		}
		if r.open != nil {
			o.answer(r, &ranks.Answer{Checkpoints: saved.Number})
		}
	}
}
