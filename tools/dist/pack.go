package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"
)

// file is an entry of an archive. A name that ends in a slash is a folder.
type file struct {
	name  string
	mode  fs.FileMode
	owner int
	data  []byte
	// sameAs names an earlier entry with the same data, to which a tar file links.
	sameAs string
}

// packer writes an archive that depends on nothing but its arguments.
type packer func(w io.Writer, files []file, date time.Time) error

func packed(pack packer, files []file, date time.Time) ([]byte, error) {
	var archive bytes.Buffer
	err := pack(&archive, files, date)
	return archive.Bytes(), err
}

func asTar(w io.Writer, files []file, date time.Time) error {
	archive := tar.NewWriter(w)
	for _, f := range files {
		header := &tar.Header{Name: f.name, Mode: int64(f.mode), Uid: f.owner, Gid: f.owner, ModTime: date}
		switch {
		case strings.HasSuffix(f.name, "/"):
			header.Typeflag = tar.TypeDir
		case f.sameAs != "":
			header.Typeflag, header.Linkname = tar.TypeLink, f.sameAs
		default:
			header.Typeflag, header.Size = tar.TypeReg, int64(len(f.data))
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(f.data[:header.Size]); err != nil {
			return err
		}
	}
	return archive.Close()
}

func asTarGzip(w io.Writer, files []file, date time.Time) error {
	compressed := gzip.NewWriter(w)
	return errors.Join(asTar(compressed, files, date), compressed.Close())
}

func asZip(w io.Writer, files []file, date time.Time) error {
	archive := zip.NewWriter(w)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: date}
		header.SetMode(f.mode)
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := entry.Write(f.data); err != nil {
			return err
		}
	}
	return archive.Close()
}

// readTree returns the files under dir, but for hidden ones, named as if dir were prefix.
func readTree(dir, prefix string) ([]file, error) {
	var files []file
	tree := os.DirFS(dir)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			return err
		}
		data, err := fs.ReadFile(tree, name)
		files = append(files, file{name: path.Join(prefix, name), mode: 0o644, data: data})
		return err
	})
	return files, err
}
