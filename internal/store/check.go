package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"os"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/audit"
	"github.com/noderepair/noderepair/internal/incident"
)

// What a check can find wrong with a file. Each reads after "the file is".
var (
	ErrDamaged = errors.New("damaged")
	ErrEmpty   = errors.New("empty")
	ErrForeign = errors.New("not a noderepair state file")
	ErrNewer   = errors.New("from a newer noderepair")
)

// Unfit reports whether an error is a finding about a file's content, rather than a failure to read it.
func Unfit(err error) bool {
	return errors.Is(err, ErrDamaged) || errors.Is(err, ErrEmpty) || errors.Is(err, ErrForeign) || errors.Is(err, ErrNewer)
}

// Report describes a file that is whole.
type Report struct {
	Format int `json:"format"`
	// Bytes is the size of its backup.
	Bytes     int64 `json:"bytes"`
	Incidents int   `json:"incidents"`
	Active    int   `json:"active"`
	Records   int   `json:"records"`
	// Newest is the time of the last audit record.
	Newest time.Time `json:"newest,omitzero"`
}

// Check reads the whole of the open file, as of its last commit, and holds up no write.
func (s *Store) Check() (Report, error) {
	s.writing.Lock()
	tx, err := s.begin() // keeps the commit's pages from being used again
	if err != nil {
		s.writing.Unlock()
		return Report{}, err
	}
	defer end(tx)
	commit, err := lastCommit(s.file)
	s.writing.Unlock()
	var found checker
	if err == nil {
		err = found.check(commit)
	}
	return found.Report, File(s.path).explain(err)
}

// pageSet holds the hashes of leaves whose values decode.
type pageSet map[uint64]struct{}

var pageSeed = maphash.MakeSeed()

// checker checks one file.
type checker struct {
	Report
	id string
	// known need not be decoded again, and decoded is what the next check may know.
	known, decoded pageSet
	// incidents is true for the ids that are stored, and false for those that only an index names.
	incidents map[string]bool
	decoding  errgroup.Group
}

func (c *checker) checkFile(file *os.File) error {
	commit, err := lastCommit(file)
	if err != nil {
		return err
	}
	return c.check(commit)
}

func (c *checker) check(commit *pages) error {
	headers, err := commit.buckets()
	if err != nil {
		return err
	}
	if err := c.checkMeta(commit, headers); err != nil {
		return err
	}
	c.Bytes, c.decoded, c.incidents = commit.size(), pageSet{}, map[string]bool{}
	c.decoding.SetLimit(2 * runtime.GOMAXPROCS(0))
	for name, header := range headers {
		if err == nil && name != string(bucketMeta) {
			err = commit.walkBucket(header, func(raw []byte, entries []entry) error { return c.checkLeaf(name, raw, entries) })
		}
	}
	if err := cmp.Or(err, c.decoding.Wait()); err != nil {
		return err
	}
	for id, stored := range c.incidents {
		if !stored {
			return damaged("incident %.64q is missing", id)
		}
	}
	return commit.checkRest()
}

// checkMeta comes first, because only a file of a known format can be judged.
func (c *checker) checkMeta(commit *pages, headers map[string][]byte) error {
	if len(headers) == 0 {
		return cmp.Or(commit.checkRest(), ErrEmpty)
	}
	meta := map[string]string{}
	if header := headers[string(bucketMeta)]; header != nil {
		err := commit.walkBucket(header, func(_ []byte, entries []entry) error {
			for _, e := range entries {
				meta[string(e.key)] = string(e.value)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	missing := 0
	for _, name := range buckets {
		if headers[string(name)] == nil {
			missing++
		}
	}
	c.Format, _ = strconv.Atoi(meta[string(keyFormat)]) // 0 is no format
	c.id = meta[string(keyID)]
	switch {
	case c.Format > Format:
		return fmt.Errorf("of format %d, %w, and this one reads up to format %d", c.Format, ErrNewer, Format)
	case c.Format < 1 && missing > len(buckets)/2:
		return ErrForeign
	case c.Format < 1 || c.id == "" || missing > 0:
		return damaged("its format, its id or a bucket is missing")
	}
	return nil
}

func (c *checker) checkLeaf(bucket string, raw []byte, entries []entry) error {
	for _, e := range entries {
		if err := c.count(bucket, e); err != nil {
			return err
		}
	}
	decodes := decoders[bucket]
	if decodes == nil {
		return nil
	}
	hash := maphash.Bytes(pageSeed, raw) ^ maphash.String(pageSeed, bucket)
	c.decoded[hash] = struct{}{}
	if _, known := c.known[hash]; known {
		return nil
	}
	c.decoding.Go(func() error {
		for _, e := range entries {
			if !decodes(e) {
				return damaged("%s/%.64q cannot be read", bucket, e.key)
			}
		}
		return nil
	})
	return nil
}

func (c *checker) count(bucket string, e entry) error {
	switch bucket {
	case string(bucketIncidents):
		c.Incidents++
		c.incidents[string(e.key)] = true
	case string(bucketActive):
		c.Active++
		fallthrough
	case string(bucketLatest), string(bucketHistory):
		if !c.incidents[string(e.value)] {
			c.incidents[string(e.value)] = false
		}
	case string(bucketAudit):
		if len(e.key) < timeSize {
			return damaged("an audit record has no time")
		}
		c.Records, c.Newest = c.Records+1, timeOf(e.key)
	}
	return nil
}

// decoders tell, for each bucket of JSON, whether an entry can be read and is filed under its own key.
var decoders = map[string]func(entry) bool{
	string(bucketIncidents):  filedBy(func(inc *incident.Incident) []byte { return []byte(inc.ID) }),
	string(bucketSummaries):  filedBy(summaryKey),
	string(bucketAudit):      filedBy(func(r *audit.Record) []byte { return timeKey(r.At) }),
	string(bucketOutages):    filedBy(func(o *Outage) []byte { return timeKey(o.To) }),
	string(bucketVotes):      decodesAs[[]approvals.Vote],
	string(bucketDeliveries): decodesAs[Delivery],
	string(bucketRequests):   decodesAs[[]incident.Request],
	string(bucketMarks):      decodesAs[json.RawMessage],
}

func decodesAs[T any](e entry) bool { return json.Unmarshal(e.value, new(T)) == nil }

func filedBy[T any](keyStart func(*T) []byte) func(entry) bool {
	return func(e entry) bool {
		var value T
		return json.Unmarshal(e.value, &value) == nil && bytes.HasPrefix(e.key, keyStart(&value))
	}
}
