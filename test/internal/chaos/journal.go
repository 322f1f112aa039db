package chaos

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"os"
	"regexp"
	"sync"

	"github.com/noderepair/noderepair/internal/audit"
)

var crashLine = regexp.MustCompile(`^(panic: |fatal error: |WARNING: DATA RACE)|panic serving|Observed a panic`)

// journal is how far a bot's output has been read, and what it has said of its present run.
type journal struct {
	mu      sync.Mutex
	offset  int64
	leading bool
}

func (j *journal) leads() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.leading
}

func (j *journal) restart() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.leading = false
}

// readLog takes in the whole lines that the bot has written since the last call.
func (g *game) readLog(b *bot) {
	b.journal.mu.Lock()
	defer b.journal.mu.Unlock()
	file, err := os.Open(b.Log)
	if err != nil {
		return // it has not run yet
	}
	defer file.Close()
	text, _ := io.ReadAll(io.NewSectionReader(file, b.journal.offset, math.MaxInt32)) // The next call gets the rest.
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	b.journal.offset += int64(len(text))
	for line := range bytes.Lines(text) {
		g.readLine(b, line)
	}
}

// readLine reads a line of the log or of the audit trail, which share the file.
func (g *game) readLine(b *bot, line []byte) {
	if crashLine.Match(line) {
		g.fail("%s crashed or raced: %.300s", b.Name, bytes.TrimSpace(line))
	}
	var entry struct{ Msg, Identity string }
	if json.Unmarshal(line, &entry) != nil {
		return
	}
	switch entry.Msg {
	case "waiting to lead":
		g.witness.RunsOn(entry.Identity, b.node)
	case "leading":
		b.journal.leading = true
	case "no longer leading":
		b.journal.leading = false
	case "":
		var record audit.Record
		if json.Unmarshal(line, &record) == nil && record.Kind != "" {
			g.ledger.announced(record)
		}
	}
}
