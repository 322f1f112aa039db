package doctor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/noderepair/noderepair/internal/control"
	"github.com/noderepair/noderepair/internal/store"
)

const (
	mebibyte = 1 << 20
	// A storm's writes need room, and a standby needs it for a second copy of the file.
	leastSpace, ampleSpace = 16 * mebibyte, 64 * mebibyte

	fixVolume = "Put --state-file on a volume that the bot's user can write to"
)

// state changes nothing. A bot that has the file open checks it itself.
func (e *exam) state(ctx context.Context) Result {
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
		file = judgeFile(ctx, e.StateFile)
	}
	space := judgeSpace(free)
	return worst([]Result{file, space}, ok("%s; writable; %s", file.Detail, space.Detail))
}

func judgeFile(ctx context.Context, path string) Result {
	state, _ := control.Reach(ctx, path)
	switch report, err := state.Check(); {
	case err == nil:
		return ok("%s has format %d and is whole", path, report.Format)
	case errors.Is(err, store.ErrNewer):
		return failed("%s is from a newer noderepair, and this one reads up to format %d", path, store.Format).
			fix("Run the newer noderepair, or give this one another --state-file")
	case store.Unfit(err):
		return failed("%s is damaged, or is no state file", path).
			fix("Move it aside, as the bot does with a damaged one when it starts. An empty one repeats no repair")
	case errors.Is(err, store.ErrHeld):
		return warning("%s is held by a process that does not answer", path).fix("If the bot is starting or stopping, try again")
	default:
		return failed("%v", err).fix(fixVolume)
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
