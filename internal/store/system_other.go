//go:build !linux && !darwin

package store

import "os"

// addressSpace is left to bbolt, which on Windows makes the file as large as its map.
const addressSpace = 0

// tryLock leaves the locking to bbolt.
func tryLock(*os.File, bool) (bool, error) { return true, nil }

func syncDir(string) error { return nil }
