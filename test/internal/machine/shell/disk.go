package shell

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"
)

// File is a file for Add to lay down.
type File struct {
	Content string
	// Size is room that it takes on the disk, beyond its content.
	Size int64
	// Age is the time since it was written.
	Age time.Duration
	// Target makes it a symbolic link, which only find and readlink follow.
	Target string
}

// Add lays down a file and its folders, in place of any other and even on a full disk.
func (f *Files) Add(name string, file File) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.addDirs(path.Dir(name))
	f.put(name, &node{data: file.Content, padding: file.Size, modified: time.Now().Add(-file.Age), target: file.Target})
}

// Sizes returns the size of each file under a folder, by path.
func (f *Files) Sizes(dir string) map[string]int64 {
	files, _ := f.walk(dir, Many, false) // a missing folder holds nothing
	sizes := map[string]int64{}
	for _, file := range files {
		if !file.dir {
			sizes[file.path] = file.size
		}
	}
	return sizes
}

// Remove removes a file.
func (f *Files) Remove(name string) error {
	return f.remove(name, false)
}

// SetDiskFull makes writing fail outside the folders that are in memory, or work again.
func (f *Files) SetDiskFull(full bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.full = full
}

func (f *Files) hasRoom(name string) bool {
	return !f.full || isUnder(name, "/run") || isUnder(name, "/proc")
}

// walk returns root and what is under it, by path.
func (f *Files) walk(root string, maxDepth int, followLinks bool) ([]fileInfo, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.nodes[root] == nil {
		return nil, pathError("open", root, syscall.ENOENT)
	}
	var files []fileInfo
	for _, name := range slices.Sorted(maps.Keys(f.nodes)) {
		if !isUnder(name, root) || strings.Count(name[len(root):], "/") > maxDepth {
			continue
		}
		file := f.info(name)
		if target := f.nodes[name].target; followLinks && f.nodes[target] != nil {
			file = f.info(target)
			file.path = name
		}
		files = append(files, file)
	}
	return files, nil
}

func isUnder(name, dir string) bool {
	return name == dir || strings.HasPrefix(name, strings.TrimSuffix(dir, "/")+"/")
}

// readlink prints where a path leads. Targets are absolute, and never links themselves.
func readlink(_ context.Context, p *Process) error {
	flags := p.Flags()
	canonical := flags.BoolP("canonicalize-missing", "m", false, "")
	operands, err := p.Parse(flags, 1, 1)
	if err != nil {
		return err
	}
	if !*canonical {
		return Fail(1, "only -m is supported")
	}
	p.Printf("%s\n", p.session.Files.follow(resolve(p.dir, operands[0])))
	return nil
}

func (f *Files) follow(name string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if n := f.nodes[name]; n != nil && n.target != "" {
		return n.target
	}
	return name
}
