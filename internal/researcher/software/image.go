package software

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/storage/tree"
)

// Image is an OCI image with its layers merged. A nil one has nothing in it.
type Image struct {
	// Name is as the researcher gave it.
	Name, Platform string
	Env            []string
	Sources        []tree.Source

	byPath map[string]*tree.Source
}

// ReadFiles lists the image's files from a tar archive, which must stay open and unchanged. id tells it from any other.
// Devices, owners and set-id bits are left out, since a task has no use for them.
func (i *Image) ReadFiles(archive *os.File, id string) error {
	found := map[string]tree.Source{}
	hardLinks := map[string]string{}
	for entries := tar.NewReader(archive); len(found) <= limit.TreeEntries; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		offset, seekErr := archive.Seek(0, io.SeekCurrent)
		if err := errors.Join(err, seekErr); err != nil {
			return fmt.Errorf("reading the files of the image %s: %w", i.Name, err)
		}
		s := tree.Source{Entry: tree.Entry{Path: path.Clean("/" + header.Name)[1:]}}
		switch header.Typeflag {
		case tar.TypeDir:
			s.Kind = tree.Folder
		case tar.TypeSymlink:
			s.Kind = tree.Link
			s.Target = header.Linkname
		case tar.TypeReg:
			s = fileAt(archive, offset, header, s.Path)
			s.Stamp = fmt.Sprint(id, " ", offset)
		case tar.TypeLink:
			hardLinks[s.Path] = path.Clean("/" + header.Linkname)[1:]
			continue
		default:
			continue
		}
		found[s.Path] = s
	}
	for name, target := range hardLinks {
		if s, isThere := found[target]; isThere {
			s.Path = name
			found[name] = s
		}
	}
	i.keep(found)
	return nil
}

func fileAt(archive *os.File, offset int64, header *tar.Header, name string) tree.Source {
	entry := tree.Entry{Path: name, Size: header.Size, Modified: header.ModTime.Unix()}
	if header.Mode&0o111 != 0 {
		entry.Kind = tree.Program
	}
	open := func() (tree.Contents, error) {
		return tree.Unchanging(io.NewSectionReader(archive, offset, entry.Size)), nil
	}
	return tree.Source{Entry: entry, Open: open}
}

// keep puts the entries in order. A layer may have a file below what another makes a link, which then goes where that leads.
func (i *Image) keep(found map[string]tree.Source) {
	targetOf := func(name string) string { return found[name[1:]].Target }
	placed := map[string]bool{"": true}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		s := found[name]
		s.Path = path.Join(followLinks(path.Dir("/"+name), targetOf), path.Base("/"+name))[1:]
		if !placed[s.Path] && !task.IsReserved("/"+s.Path) {
			placed[s.Path] = true
			i.Sources = append(i.Sources, s)
		}
	}
	i.Sources = tree.WithFolders(i.Sources)
	i.byPath = map[string]*tree.Source{}
	for index := range i.Sources {
		i.byPath["/"+i.Sources[index].Path] = &i.Sources[index]
	}
}

func (i *Image) targetOf(name string) string {
	if i == nil || i.byPath[name] == nil {
		return ""
	}
	return i.byPath[name].Target
}

func (i *Image) programPath() []string {
	if i == nil {
		return nil
	}
	folders := "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin" // as Docker has it
	for _, variable := range i.Env {
		if value, isPath := strings.CutPrefix(variable, "PATH="); isPath {
			folders = value
		}
	}
	return strings.Split(folders, ":")
}

// find returns the path of one of the image's programs, or nothing.
func (i *Image) find(name string) string {
	if i == nil || !isBare(name) && !path.IsAbs(name) {
		return ""
	}
	folders := []string{"/"}
	if isBare(name) {
		folders = i.programPath()
	}
	for _, folder := range folders {
		program := path.Join("/", folder, name)
		if s := i.byPath[followLinks(program, i.targetOf)]; s != nil && s.Kind == tree.Program {
			return program
		}
	}
	return ""
}
