package main

import (
	"archive/tar"
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/javelin/javelin/internal/researcher/clientdir"
	"github.com/javelin/javelin/internal/researcher/software"
	"github.com/javelin/javelin/internal/ui/progress"
)

// looksLikeFile keeps a mistyped path from being asked of a registry.
var looksLikeFile = regexp.MustCompile(`^[./~]|\.(tar|tgz|gz|sif)$`)

// image is one whose layers are merged, in a file of the user's cache. Only this program links the library for images.
type image struct {
	software.Image
	files *os.File
	// unpacked is the temporary folder of an OCI archive, if there is one.
	unpacked string
}

func openImage(ctx context.Context, reference string) (*image, error) {
	display := progress.New(os.Stderr)
	display.Status("reading the image " + reference)
	defer display.Status("")
	i := &image{Image: software.Image{Name: reference}}
	err := i.open(ctx)
	if i.unpacked != "" {
		err = errors.Join(err, os.RemoveAll(i.unpacked))
	}
	if err != nil {
		i.close()
		return nil, fmt.Errorf("--image %s: %w", reference, err)
	}
	return i, nil
}

func (i *image) close() { _ = i.files.Close() }

func (i *image) open(ctx context.Context) error {
	found, err := i.find(ctx)
	if err != nil {
		return err
	}
	config, err := found.ConfigFile()
	if err != nil {
		return err
	}
	i.Env = config.Config.Env
	i.Platform = config.OS + "/" + config.Architecture
	if i.Platform != "linux/amd64" && i.Platform != "linux/arm64" {
		return fmt.Errorf("it is for %s, and hosts run images for Linux on amd64 or arm64", i.Platform)
	}
	id, err := found.ConfigName()
	if err != nil {
		return err
	}
	i.files, err = merged(ctx, found, id.Hex)
	if err != nil {
		return err
	}
	return i.ReadFiles(i.files, id.Hex)
}

// merged returns all of an image's files as one archive, which it makes the first time.
func merged(ctx context.Context, found v1.Image, id string) (*os.File, error) {
	cache := clientdir.OpenCache("images-1")
	if files, err := cache.Open(id + ".tar"); err == nil {
		return files, nil
	}
	cache.Sweep()
	err := cache.Write(id+".tar", func(file *os.File) error {
		files := mutate.Extract(found)
		defer files.Close()
		defer context.AfterFunc(ctx, func() { _ = files.Close() })()
		_, err := io.Copy(file, files)
		return cmp.Or(err, file.Sync())
	})
	if err != nil {
		return nil, err
	}
	return cache.Open(id + ".tar")
}

// wantedPlatform chooses among the forms of an image. Few hosts are arm64, so only such a machine asks for that.
func wantedPlatform() v1.Platform {
	if runtime.GOOS == "linux" {
		return v1.Platform{OS: "linux", Architecture: runtime.GOARCH}
	}
	return v1.Platform{OS: "linux", Architecture: "amd64"}
}

func (i *image) find(ctx context.Context) (v1.Image, error) {
	const advice = "give a file from `docker save` or `podman save`, an OCI folder, or a name such as docker.io/library/debian:12"
	info, err := os.Stat(i.Name)
	var found v1.Image
	switch {
	case err == nil && info.IsDir():
		found, err = fromLayout(i.Name)
	case err == nil:
		found, err = i.fromArchive()
	case !looksLikeFile.MatchString(i.Name):
		found, err = fromRegistry(ctx, i.Name)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, advice)
	}
	return found, nil
}

func fromRegistry(ctx context.Context, reference string) (v1.Image, error) {
	parsed, err := name.ParseReference(strings.TrimPrefix(reference, "docker://"))
	if err != nil {
		return nil, err
	}
	return remote.Image(parsed, remote.WithContext(ctx), remote.WithPlatform(wantedPlatform()), remote.WithAuthFromKeychain(authn.DefaultKeychain))
}

// openArchive reads one that may have been through gzip.
func (i *image) openArchive() (io.ReadCloser, error) {
	file, err := os.Open(i.Name)
	if err != nil {
		return nil, err
	}
	if unzipped, err := gzip.NewReader(bufio.NewReader(file)); err == nil {
		return struct {
			io.Reader
			io.Closer
		}{unzipped, file}, nil
	}
	_, err = file.Seek(0, io.SeekStart)
	return file, err
}

// fromArchive reads Docker's form in place. The library reads OCI's only from a folder.
func (i *image) fromArchive() (found v1.Image, err error) {
	if _, err := tarball.LoadManifest(i.openArchive); err == nil {
		return tarball.Image(i.openArchive, nil)
	}
	i.unpacked, err = os.MkdirTemp("", "javelin-image-")
	if err != nil {
		return nil, err
	}
	if err := i.unpackArchive(); err != nil {
		return nil, err
	}
	return fromLayout(i.unpacked)
}

func (i *image) unpackArchive() error {
	archive, err := i.openArchive()
	if err != nil {
		return err
	}
	defer archive.Close()
	root, err := os.OpenRoot(i.unpacked)
	if err != nil {
		return err
	}
	defer root.Close()
	for entries := tar.NewReader(archive); ; {
		header, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err == nil && header.Typeflag == tar.TypeReg:
			err = unpackFile(root, header.Name, entries)
		}
		if err != nil {
			return err
		}
	}
}

func unpackFile(root *os.Root, name string, contents io.Reader) error {
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := root.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, contents)
	return cmp.Or(err, file.Close())
}

func fromLayout(dir string) (v1.Image, error) {
	index, err := layout.ImageIndexFromPath(dir)
	if err != nil {
		return nil, errors.New("it is no image")
	}
	// An image for several platforms is an index within the index.
	const mostDepth = 4
	for range mostDepth {
		manifest, err := index.IndexManifest()
		if err != nil {
			return nil, err
		}
		suiting := slices.DeleteFunc(slices.Clone(manifest.Manifests), func(d v1.Descriptor) bool {
			return len(manifest.Manifests) > 1 && d.Platform != nil && !d.Platform.Satisfies(wantedPlatform())
		})
		if len(suiting) != 1 {
			return nil, fmt.Errorf("it has %d images for %s, and not one", len(suiting), wantedPlatform())
		}
		if !suiting[0].MediaType.IsIndex() {
			return index.Image(suiting[0].Digest)
		}
		index, err = index.ImageIndex(suiting[0].Digest)
		if err != nil {
			return nil, err
		}
	}
	return nil, errors.New("its indexes lead to no image")
}
