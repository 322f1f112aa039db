package doctor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/noderepair/noderepair/internal/store"
)

const (
	mebibyte = 1 << 20
	// bbolt grows a file by up to 16 MiB at a time.
	leastSpace, ampleSpace = 16 * mebibyte, 64 * mebibyte

	fixVolume = "Put --state-file on a volume that the bot's user can write to"
)

// state neither creates nor locks the file, so it cannot get in a bot's way.
func (e *exam) state(context.Context) Result {
	dir := filepath.Dir(e.StateFile)
	if _, err := os.Stat(dir); e.Place == Outside && errors.Is(err, fs.ErrNotExist) {
		return skipped("there is no %s here", dir).fix(e.inPod())
	}
	// The bot makes the file and the directories that are missing.
	nearest := e.StateFile
	info, err := os.Stat(nearest)
	for errors.Is(err, fs.ErrNotExist) && nearest != filepath.Dir(nearest) {
		nearest = filepath.Dir(nearest)
		info, err = os.Stat(nearest)
	}
	if err != nil {
		return failed("%v", err).fix(fixVolume)
	}
	free, err := writableSpace(nearest)
	if errors.Is(err, errors.ErrUnsupported) {
		return skipped("volumes cannot be checked on this system").fix(e.inPod())
	} else if err != nil {
		return failed("cannot write to %s: %v", nearest, err).fix(fixVolume)
	}
	file := ok("%s is yet to be made", e.StateFile)
	if nearest == e.StateFile && (info.Size() > 0 || info.IsDir()) {
		file = judgeFile(e.StateFile)
	}
	space := judgeSpace(free)
	return worst([]Result{file, space}, ok("%s; writable; %s", file.Detail, space.Detail))
}

func judgeFile(path string) Result {
	switch format, err := formatOf(path); {
	case errors.Is(err, errNotState):
		return failed("%s is damaged, or is no state file", path).fix("Move it aside. Starting with an empty one repeats no repair")
	case err != nil:
		return failed("%v", err).fix(fixVolume)
	case format > store.Format:
		return failed("%s has format %d, and this version reads up to %d", path, format, store.Format).fix("Run the newer noderepair, or give this one another --state-file")
	default:
		return ok("%s has format %d", path, format)
	}
}

func judgeSpace(free uint64) Result {
	const fix = "Enlarge the volume, or shorten --keep-history"
	switch {
	case free < leastSpace:
		return failed("only %d MiB are free", free/mebibyte).fix(fix)
	case free < ampleSpace:
		return warning("only %d MiB are free", free/mebibyte).fix(fix)
	}
	return ok("%d MiB free", free/mebibyte)
}
