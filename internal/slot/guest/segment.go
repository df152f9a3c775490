package guest

import (
	"bytes"
	"errors"

	"github.com/javelin/javelin/internal/protocol/codec"
	"github.com/javelin/javelin/internal/protocol/limit"
)

// segment heads an encoded stretch of a walk: some frames, deepest first. Each
// frame's values follow in turn: its piece (only in a Run, and never for the last
// frame, which just collects), its results so far, and its parts to do.
//
// Three things are segments. Work is a walk to resume, and yields a list of
// results. A result is one frame with nothing to do. A recipe is frames whose
// parts have been given away; it takes their results as inputs. So results
// followed by a recipe are a postfix program, which the ledger can build by
// concatenation without knowing what it means.
type segment struct {
	_      struct{} `cbor:",toarray"`
	Frames []shape
	Recipe bool
	Index  int // in a Map, of the first part
	Care   int // see pace.care
	// Saved is the state of the first part, a leaf that was interrupted. It follows
	// the header, so that it can be as large as any value.
	SavedSize int
	Saved     []byte `cbor:"-"`
}

type shape struct {
	_     struct{} `cbor:",toarray"`
	Done  int
	Parts int     // to do or, in a recipe, to take as inputs
	Share float64 // of the job, for each part
}

var (
	segments, _ = codec.New[segment]()

	errDamaged = errors.New("an encoded piece is damaged")
)

// frame is an open piece on the private stack.
type frame[W, R any] struct {
	piece W
	parts []W
	next  int // the first part not yet started
	done  []R
	share float64
}

func (f *frame[W, R]) todo() []W { return f.parts[f.next:] }

// decode reads one segment, and returns its frames, deepest first, and the rest of data.
func (k *Kind[W, R]) decode(data []byte, joins bool) (head segment, frames []frame[W, R], rest []byte, err error) {
	data, err = segments.Next(data, &head)
	if err != nil || len(head.Frames) == 0 || head.SavedSize < 0 || head.SavedSize > len(data) {
		return head, nil, nil, errors.Join(errDamaged, err)
	}
	head.Saved = data[:head.SavedSize]
	data = data[head.SavedSize:]
	frames = make([]frame[W, R], len(head.Frames))
	for i, s := range head.Frames {
		hasPiece := joins && i < len(frames)-1
		data, err = k.decodeFrame(&frames[i], data, s, hasPiece, !head.Recipe)
		if err != nil {
			return head, nil, nil, err
		}
	}
	return head, frames, data, nil
}

// decodeFrame reads the values of one frame into f, and returns the rest of data.
func (k *Kind[W, R]) decodeFrame(f *frame[W, R], data []byte, s shape, hasPiece, hasParts bool) (_ []byte, err error) {
	f.share = s.Share
	if hasPiece {
		data, err = k.Pieces.Next(data, &f.piece)
		if err != nil {
			return nil, err
		}
	}
	f.done, data, err = decodeList(k.Results, data, s.Done)
	if err != nil || !hasParts {
		return data, err
	}
	f.parts, data, err = decodeList(k.Pieces, data, s.Parts)
	return data, err
}

func decodeList[T any](c codec.Codec[T], data []byte, n int) (list []T, rest []byte, err error) {
	if n < 0 || n > len(data) {
		return nil, nil, errDamaged
	}
	list = make([]T, n)
	for i := 0; i < n && err == nil; i++ {
		data, err = c.Next(data, &list[i])
	}
	return list, data, err
}

func encodeSegment(head segment, values []byte) ([]byte, error) {
	buf := bytes.NewBuffer(make([]byte, 0, len(values)+16*len(head.Frames)+16))
	saved := head.Saved
	head.Saved = nil
	head.SavedSize = len(saved)
	err := segments.Append(buf, &head)
	buf.Write(saved)
	buf.Write(values)
	return buf.Bytes(), err
}

// bundle is the work of doing n encoded pieces.
func bundle(pieces []byte, n, index int, share float64, care int) []byte {
	// One frame's header is a few numbers, which always encode.
	work, _ := encodeSegment(segment{Frames: []shape{{Parts: n, Share: share}}, Index: index, Care: care}, pieces)
	return work
}

// Batch encodes up to most of items, from the index first on, as one piece of
// work, and returns how many it took. It stops before an item that can't be
// sent; if that is the first, the error says why.
func (k *Kind[W, R]) Batch(items []W, first, most int) (work []byte, n int, err error) {
	var buf bytes.Buffer
	for n < most && first+n < len(items) && buf.Len() < limit.Page {
		err = k.Pieces.Append(&buf, &items[first+n])
		if err != nil {
			break
		}
		n++
	}
	if n == 0 {
		return nil, 0, err
	}
	return bundle(buf.Bytes(), n, first, 1/float64(len(items)), 0), n, nil
}

// Result decodes the result of a Run.
func (k *Kind[W, R]) Result(data []byte) (result R, err error) {
	_, frames, _, err := k.decode(data, true)
	if err != nil || len(frames) != 1 || len(frames[0].done) != 1 {
		return result, errors.Join(errDamaged, err)
	}
	return frames[0].done[0], nil
}

// Output decodes the first of a job's streamed results, with its index in a Map.
func (k *Kind[W, R]) Output(data []byte, mode Mode) (index int, result R, rest []byte, err error) {
	if mode == Map {
		var head Output
		head, data, err = outputHead(data)
		if err != nil {
			return 0, result, nil, err
		}
		index = head.Position
	}
	rest, err = k.Results.Next(data, &result)
	return index, result, rest, err
}
