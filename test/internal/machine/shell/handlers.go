package shell

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
	"time"

	"mvdan.cc/sh/v3/interp"
)

// open serves redirections.
func (s *session) open(ctx context.Context, name string, flag int, _ fs.FileMode) (io.ReadWriteCloser, error) {
	hc := interp.HandlerCtx(ctx)
	name = resolve(hc.Dir, name)
	if flag&os.O_WRONLY == 0 {
		content, err := s.Files.Read(name)
		return openFile{Reader: strings.NewReader(content)}, err
	}
	if device, ok := map[string]io.Writer{devNull: io.Discard, "/dev/stdout": hc.Stdout, "/dev/stderr": hc.Stderr}[name]; ok {
		return openFile{Writer: device}, nil
	}
	w, err := s.Files.openWriter(name, flag&os.O_TRUNC != 0)
	return openFile{Writer: w}, err
}

// stat serves cd and test.
func (s *session) stat(_ context.Context, name string, _ bool) (fs.FileInfo, error) {
	return s.Files.stat(name)
}

// access serves cd and test. Root may do anything but run a plain file.
func (s *session) access(_ context.Context, name string, mode interp.AccessMode) error {
	if s.program(name) != nil {
		return nil
	}
	info, err := s.Files.stat(name)
	if err == nil && mode&interp.AccessExec != 0 && !info.IsDir() {
		return pathError("access", name, syscall.EACCES)
	}
	return err
}

// readDir serves globbing.
func (s *session) readDir(ctx context.Context, name string) ([]fs.DirEntry, error) {
	return s.Files.list(resolve(interp.HandlerCtx(ctx).Dir, name))
}

// openFile is open for reading or for writing.
type openFile struct {
	io.Reader
	io.Writer
}

func (openFile) Close() error { return nil }

type fileInfo struct {
	path      string
	size      int64
	inode     int
	modified  time.Time
	dir, link bool
}

func (i fileInfo) Name() string       { return path.Base(i.path) }
func (i fileInfo) Size() int64        { return i.size }
func (i fileInfo) IsDir() bool        { return i.dir }
func (i fileInfo) ModTime() time.Time { return i.modified }
func (fileInfo) Sys() any             { return nil }

func (i fileInfo) Mode() fs.FileMode {
	switch {
	case i.dir:
		return fs.ModeDir | 0o755
	case i.link:
		return fs.ModeSymlink | 0o777
	}
	return 0o644
}
