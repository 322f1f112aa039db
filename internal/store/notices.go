package store

import (
	"bytes"
	"cmp"
	"os"
	"strconv"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/noderepair/noderepair/internal/audit"
)

const (
	// noticeAction marks the audit records that are notices.
	noticeAction = "state-file"
	noticeLife   = 24 * time.Hour
	momentLayout = "2006-01-02 15:04 MST"
)

// Notice is something that befell a state file, of which the operator must be told once.
// It is an audit record, so a standby's reaches the leader by Merge, with the same Key.
type Notice struct {
	Key  string
	At   time.Time
	Text string
}

// Notices returns those of the last 24 hours, oldest first.
func (s *Store) Notices() ([]Notice, error) {
	return view(s, func(tx *bolt.Tx) (notices []Notice, _ error) {
		for key, data := range between(tx, bucketAudit, timeKey(time.Now().Add(-noticeLife)), nil) {
			if !bytes.Contains(data, []byte(noticeAction)) {
				continue
			}
			record, err := decode[audit.Record](bucketAudit, key, data)
			if err != nil {
				return nil, err
			}
			if isNotice(record) {
				notices = append(notices, Notice{noticeAction + "-" + strconv.FormatInt(record.At.UnixNano(), 36), record.At, record.Text})
			}
		}
		return notices, nil
	})
}

func isNotice(r audit.Record) bool { return r.Kind == audit.Notice && r.Action == noticeAction }

// newNotice names the pod, because another replica may be the one to tell it.
func newNotice(what string) audit.Record {
	host, _ := os.Hostname()
	return audit.Record{
		At: time.Now().UTC(), Kind: audit.Notice, Action: noticeAction,
		Text: "The state file of " + cmp.Or(host, "a replica") + " " + what,
	}
}
