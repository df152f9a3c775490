package task

// Hash is a SHA-256.
type Hash = [32]byte

// Tree is a handle on some files. Package tree makes and reads them.
type Tree struct {
	// Manifest lists the entries, and the blocks of their contents.
	Manifest []Block `cbor:"1,keyasint,omitempty"`
	// Bytes and Entries are the totals, which a reader holds the manifest to.
	Bytes   int64 `cbor:"2,keyasint,omitempty"`
	Entries int   `cbor:"3,keyasint,omitempty"`
}

// EntryCost is the disk that a file or a folder is charged for, beyond its bytes.
const EntryCost = 4 << 10

// Disk is the room that the tree takes once it is unpacked.
func (t *Tree) Disk() int64 { return t.Bytes + int64(t.Entries)*EntryCost }

// IsInline reports whether the tree is small enough to need no chunk, most likely.
func (t *Tree) IsInline() bool {
	return t.Bytes <= SmallInput && len(t.Manifest) == 1 && len(t.Manifest[0].Inline) > 0
}

// SmallInput is the size up to which a client sends a file within its task, or its plan.
const SmallInput = 4 << 10

// Block is a stretch of bytes. It is packed as a chunk of data or, if it is small, in place.
type Block struct {
	Size   int    `cbor:"1,keyasint"`
	Chunk  Hash   `cbor:"2,keyasint,omitzero"`
	Inline []byte `cbor:"3,keyasint,omitempty"`
}

// Text is what a task has printed: as it is or, if it is long, as a tree of one file.
type Text struct {
	Short []byte `cbor:"1,keyasint,omitempty"`
	Long  *Tree  `cbor:"2,keyasint,omitempty"`
}
