// Package overlay changes source files for one run of the go command, and leaves the work tree as it is.
package overlay

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// Edit replaces text that its file holds exactly once. File is relative to the module's root.
type Edit struct{ File, Old, New string }

// Apply returns the changed source of each file that the edits name.
func Apply(root string, edits ...Edit) (map[string][]byte, error) {
	sources := map[string][]byte{}
	for _, edit := range edits {
		source, edited := sources[edit.File]
		if !edited {
			var err error
			if source, err = os.ReadFile(filepath.Join(root, edit.File)); err != nil {
				return nil, err
			}
		}
		if n := bytes.Count(source, []byte(edit.Old)); n != 1 {
			return nil, fmt.Errorf("%s holds %q %d times, and must hold it once", edit.File, edit.Old, n)
		}
		sources[edit.File] = bytes.Replace(source, []byte(edit.Old), []byte(edit.New), 1)
	}
	return sources, nil
}

// With calls use with the flag that makes a go command, run in root, see the edits. The flag is good until use returns.
func With(root string, edits []Edit, use func(flag string) error) error {
	sources, err := Apply(root, edits...)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "overlay")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for file, source := range sources {
		overlay.Replace[file] = filepath.Join(dir, fmt.Sprintf("%d.go", len(overlay.Replace)))
		if err := os.WriteFile(overlay.Replace[file], source, 0o600); err != nil {
			return err
		}
	}
	path := filepath.Join(dir, "overlay.json")
	index, _ := json.Marshal(overlay) // strings always marshal
	if err := os.WriteFile(path, index, 0o600); err != nil {
		return err
	}
	return use("-overlay=" + path)
}
