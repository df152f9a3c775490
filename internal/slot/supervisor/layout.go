//go:build linux && (amd64 || arm64)

package supervisor

import (
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/javelin/javelin/internal/slot/confine"
)

// node is what a task sees at one path. A researcher chooses the paths and the links, so they are all merged here,
// in memory. Making them then follows no link, since each node's parents are plain folders.
type node struct {
	// A node has a source in the trees, or a link, or a text, or else is a folder of just its children.
	source, link, text string
	isFile             bool
	// isInput says that the task may make files in the source's folders, and isLarge that those have many already.
	isInput, isLarge bool
	// isArea says that the node's folder is the scratch folder's.
	isArea   bool
	children map[string]*node
}

// largeFolder is the number of entries past which a mount for each file takes too long.
const largeFolder = 500

func nodeOf(m confine.Mount) *node {
	if m.Link != "" {
		return &node{link: m.Link}
	}
	return &node{source: path.Join(treesDir, m.Source), isFile: m.IsFile, isInput: m.IsInput, isLarge: m.Entries > largeFolder}
}

// open turns a node into a folder of children: those of its source, if that is a folder.
func (n *node) open() error {
	if n.children != nil {
		return nil
	}
	was := *n
	*n = node{children: map[string]*node{}}
	if was.source == "" || was.isFile {
		return nil
	}
	entries, err := os.ReadDir(was.source)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		source := path.Join(was.source, entry.Name())
		child := &node{source: source, isFile: !entry.IsDir(), isInput: was.isInput, isLarge: was.isLarge}
		if entry.Type() == fs.ModeSymlink {
			child = &node{}
			child.link, err = os.Readlink(source)
		}
		if err != nil {
			return err
		}
		n.children[entry.Name()] = child
	}
	return nil
}

// at returns the node of a path. Whatever lies on the way there becomes a folder.
func (n *node) at(name string) (*node, error) {
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '/' }) {
		if err := n.open(); err != nil {
			return nil, err
		}
		if n.children[part] == nil {
			n.children[part] = &node{}
		}
		n = n.children[part]
	}
	return n, nil
}

// put covers whatever is at a path.
func (n *node) put(name string, content *node) error {
	place, err := n.at(name)
	if err == nil {
		*place = *content
	}
	return err
}

// putIfMissing leaves an image its own file.
func (n *node) putIfMissing(name, text string) error {
	place, err := n.at(name)
	if err == nil && place.source == "" && place.link == "" && place.children == nil {
		*place = node{text: text}
	}
	return err
}
