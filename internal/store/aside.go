package store

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// The files beside the state file have its name, one of these labels and a number.
const (
	spoolLabel    = ".incoming-"
	asideDamaged  = ".damaged-"
	asideReplaced = ".replaced-"
	asideRestored = ".before-restore-"
)

// keptAside is how many replaced files stay, and how many from before a restore. Damaged ones all stay.
const keptAside = 3

// numbers lists the files that have the label, lowest first.
func numbers(path, label string) (found []uint64) {
	entries, _ := os.ReadDir(filepath.Dir(path)) // whatever cannot be listed is neither removed nor overwritten
	for _, entry := range entries {
		suffix, labelled := strings.CutPrefix(entry.Name(), filepath.Base(path)+label)
		if n, err := strconv.ParseUint(suffix, 10, 32); labelled && err == nil {
			found = append(found, n)
		}
	}
	slices.Sort(found)
	return found
}

func numbered(path, label string, n uint64) string { return path + label + strconv.FormatUint(n, 10) }

// nextAside counts rather than tells the time, which may jump.
func nextAside(path, label string) string {
	return numbered(path, label, 1+slices.Max(append(numbers(path, label), 0)))
}

func keepNewest(path, label string, keep int) {
	all := numbers(path, label)
	for _, n := range all[:max(len(all)-keep, 0)] {
		_ = os.Remove(numbered(path, label, n)) // it is tried again the next time
	}
}

// removeSpools is for the holder of the file's lock, to whom each is the leftover of a killed process.
func removeSpools(path string) { keepNewest(path, spoolLabel, 0) }

// newSpool makes a file that a rename can turn into the state file.
func newSpool(path string) (*os.File, error) {
	for {
		name := numbered(path, spoolLabel, uint64(rand.Uint32()))
		file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
		if !errors.Is(err, fs.ErrExist) {
			return file, err
		}
	}
}

// putInPlace gives the copy the state file's name, having kept the old file under the name aside, if there is one.
// At every moment the name leads to a whole file, which is locked.
func putInPlace(c *Copy, path string, old *os.File, aside string) error {
	if aside != "" {
		if err := setAside(path, old, aside); err != nil {
			return err
		}
	}
	if err := os.Rename(c.file.Name(), path); err != nil {
		return err
	}
	_ = syncDir(filepath.Dir(path)) // the rename stands, and a disk that fails here fails the next commit too
	return nil
}

// setAside takes no space, unless someone has deleted the open file.
func setAside(path string, old *os.File, aside string) error {
	err := os.Link(path, aside)
	if errors.Is(err, fs.ErrNotExist) {
		err = WriteNew(aside, func(w io.Writer) error {
			_, err := io.Copy(w, io.NewSectionReader(old, 0, math.MaxInt64))
			return err
		})
	}
	if err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}

// WriteNew makes a private file where there is none, and leaves none if writing fails.
func WriteNew(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = write(file); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
