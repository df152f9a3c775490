package gossip

import (
	"github.com/fxamacker/cbor/v2"
	"github.com/hashicorp/memberlist"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// delegate takes memberlist's calls. They come under its lock, so none blocks or calls back.
type delegate struct {
	node *Node
	name string // the node's own
}

func (d delegate) NodeMeta(limit int) []byte {
	d.node.mu.Lock()
	defer d.node.mu.Unlock()
	meta, err := cbor.Marshal(d.node.self)
	if err != nil || len(meta) > limit { // memberlist would panic; wire.MaxAddress leaves room
		return nil
	}
	return meta
}

func (d delegate) NotifyJoin(other *memberlist.Node) {
	address := d.record(other)
	if address != "" {
		d.node.config.Log.Info("server joined gossip", "server", address)
		wake(d.node.reseeded) // to store the new seed
	}
}

func (d delegate) NotifyUpdate(other *memberlist.Node) { d.record(other) }

// record notes another server as alive, and returns its address. It returns "" for a node that is to be ignored.
func (d delegate) record(other *memberlist.Node) (address string) {
	p := peer{name: other.Name, gossip: other.Address()}
	err := cbor.Unmarshal(other.Meta, &p.Member)
	if err != nil || p.name == d.name || p.Listing.Address == "" || len(p.Listing.Address) > wire.MaxAddress {
		return ""
	}
	d.node.mu.Lock()
	defer d.node.mu.Unlock()
	if p.gossip == d.node.address { // this server's last run
		return ""
	}
	d.node.table.alive(p)
	return p.Listing.Address
}

func (d delegate) NotifyLeave(other *memberlist.Node) {
	n := d.node
	n.mu.Lock()
	address := n.table.dead(other.Name)
	hearers := n.onGone
	n.mu.Unlock()
	wake(n.reseeded)
	if address == "" {
		return
	}
	for _, hear := range hearers {
		hear(address)
	}
	n.config.Log.Info("server left gossip", "server", address)
}

// All that a node says is in its meta, which memberlist versions and repairs.

func (delegate) NotifyMsg([]byte)                {}
func (delegate) GetBroadcasts(_, _ int) [][]byte { return nil }
func (delegate) LocalState(bool) []byte          { return nil }
func (delegate) MergeRemoteState([]byte, bool)   {}
