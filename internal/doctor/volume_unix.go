//go:build linux || darwin

package doctor

import "syscall"

// writableSpace returns the bytes that are free at the path, or why it cannot be written to. It writes nothing.
func writableSpace(path string) (uint64, error) {
	const readAndWrite = 4 | 2
	if err := syscall.Access(path, readAndWrite); err != nil {
		return 0, err
	}
	var volume syscall.Statfs_t
	err := syscall.Statfs(path, &volume)
	return volume.Bavail * uint64(volume.Bsize), err
}
