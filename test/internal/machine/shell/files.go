package shell

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	maxFileSize = 32 << 20
	devNull     = "/dev/null"
)

// Files is a file system in memory. Its paths are absolute and clean. It is
// safe for concurrent use.
type Files struct {
	mu     sync.Mutex
	nodes  map[string]*node
	inodes int
	full   bool
}

type node struct {
	dir      bool
	data     string
	padding  int64  // size beyond data
	target   string // a symbolic link's
	inode    int
	modified time.Time
}

// NewFiles returns the usual top folders and the given files, by path.
func NewFiles(contents map[string]string) *Files {
	f := &Files{nodes: map[string]*node{}}
	for _, dir := range []string{"/dev", "/etc", "/root", "/run", "/tmp", "/var/lib", "/var/log", "/var/tmp"} {
		f.addDirs(dir)
	}
	f.nodes[devNull] = &node{}
	for name, content := range contents {
		f.Add(name, File{Content: content})
	}
	return f
}

func (f *Files) addDirs(dir string) {
	for ; f.nodes[dir] == nil; dir = path.Dir(dir) {
		f.nodes[dir] = &node{dir: true}
	}
}

// Read returns a file's content.
func (f *Files) Read(name string) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch n := f.nodes[name]; {
	case n == nil:
		return "", pathError("open", name, syscall.ENOENT)
	case n.dir:
		return "", pathError("read", name, syscall.EISDIR)
	default:
		return n.data, nil
	}
}

// Clear removes everything in a folder.
func (f *Files) Clear(dir string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.clear(dir)
}

func (f *Files) clear(dir string) {
	maps.DeleteFunc(f.nodes, func(name string, _ *node) bool { return name != dir && isUnder(name, dir) })
}

// create adds a node, and fails if the name is taken.
func (f *Files) create(name string, n *node) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.nodes[name] != nil {
		return pathError("create", name, syscall.EEXIST)
	}
	return f.link(name, n)
}

func (f *Files) link(name string, n *node) error {
	switch parent := f.nodes[path.Dir(name)]; {
	case parent == nil:
		return pathError("create", name, syscall.ENOENT)
	case !parent.dir:
		return pathError("create", name, syscall.ENOTDIR)
	case !f.hasRoom(name):
		return pathError("create", name, syscall.ENOSPC)
	}
	f.put(name, n)
	return nil
}

func (f *Files) put(name string, n *node) {
	if n.inode == 0 {
		f.inodes++
		n.inode = f.inodes
	}
	if n.modified.IsZero() {
		n.modified = time.Now()
	}
	f.nodes[name] = n
}

// openWriter opens a file to add to its end, creating it if need be.
func (f *Files) openWriter(name string, truncate bool) (*fileWriter, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	n := f.nodes[name]
	switch {
	case n == nil:
		n = &node{}
		if err := f.link(name, n); err != nil {
			return nil, err
		}
	case n.dir:
		return nil, pathError("open", name, syscall.EISDIR)
	case truncate:
		n.data, n.padding = "", 0
	}
	return &fileWriter{f, name, n}, nil
}

type fileWriter struct {
	files *Files
	name  string
	node  *node
}

func (w *fileWriter) Write(p []byte) (int, error) {
	w.files.mu.Lock()
	defer w.files.mu.Unlock()
	if len(w.node.data)+len(p) > maxFileSize || !w.files.hasRoom(w.name) {
		return 0, syscall.ENOSPC
	}
	w.node.data += string(p)
	return len(p), nil
}

func (f *Files) remove(name string, recursive bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch n := f.nodes[name]; {
	case n == nil:
		return pathError("remove", name, syscall.ENOENT)
	case name == "/":
		return pathError("remove", name, syscall.EPERM)
	case n.dir && !recursive:
		return pathError("remove", name, syscall.EISDIR)
	}
	f.clear(name)
	delete(f.nodes, name)
	return nil
}

// rename moves a file, but not a folder.
func (f *Files) rename(from, to string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if target := f.nodes[to]; target != nil && target.dir {
		to = path.Join(to, path.Base(from))
	}
	switch n := f.nodes[from]; {
	case n == nil:
		return pathError("rename", from, syscall.ENOENT)
	case n.dir:
		return pathError("rename", from, syscall.EISDIR)
	case from == to:
		return nil
	}
	if err := f.link(to, f.nodes[from]); err != nil {
		return err
	}
	delete(f.nodes, from)
	return nil
}

func (f *Files) stat(name string) (fs.FileInfo, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.nodes[name] == nil {
		return nil, pathError("stat", name, syscall.ENOENT)
	}
	return f.info(name), nil
}

func (f *Files) list(dir string) ([]fs.DirEntry, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch n := f.nodes[dir]; {
	case n == nil:
		return nil, pathError("open", dir, syscall.ENOENT)
	case !n.dir:
		return nil, pathError("open", dir, syscall.ENOTDIR)
	}
	var entries []fs.DirEntry
	for _, name := range slices.Sorted(maps.Keys(f.nodes)) {
		if name != dir && path.Dir(name) == dir {
			entries = append(entries, fs.FileInfoToDirEntry(f.info(name)))
		}
	}
	return entries, nil
}

func (f *Files) info(name string) fileInfo {
	n := f.nodes[name]
	return fileInfo{path: name, size: int64(len(n.data)) + n.padding, inode: n.inode, modified: n.modified, dir: n.dir, link: n.target != ""}
}

func pathError(op, name string, errno syscall.Errno) error {
	return &fs.PathError{Op: op, Path: name, Err: errno}
}

// resolve returns the absolute, clean form of a name as seen from dir.
func resolve(dir, name string) string {
	switch {
	case name == "": // names no file, and must not come to mean dir
		return name
	case path.IsAbs(name):
		return path.Clean(name)
	}
	return path.Join(dir, name)
}
