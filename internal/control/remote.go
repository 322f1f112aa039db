package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/noderepair/noderepair/internal/audit"
	"github.com/noderepair/noderepair/internal/store"
)

// maxRefusal is far more than any reason needs.
const maxRefusal = 16 << 10

// remote is a state file that a running bot has open.
type remote struct {
	ctx    context.Context
	socket string
}

func (r remote) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	conn, err := atSocket(r.socket, func(address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", address)
	})
	if err != nil {
		return nil, err
	}
	return impatientConn{conn}, nil
}

// impatientConn fails once nothing has moved either way for a while.
type impatientConn struct{ net.Conn }

func (c impatientConn) Read(data []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(patience)) // if this fails, so does the read
	return c.Conn.Read(data)
}

func (c impatientConn) Write(data []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(patience)) // if this fails, so does the write
	return c.Conn.Write(data)
}

// refusal is the bot's own reason, in its words.
type refusal struct {
	reason string
	unfit  bool
}

func (r refusal) Error() string { return r.reason }

// Is makes store.Unfit hold on this side of the socket.
func (r refusal) Is(target error) bool { return r.unfit && target == store.ErrDamaged }

// call hands the answer to read. The answer ends with io.EOF only if the bot has sent all of it.
func (r remote) call(path string, body io.Reader, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(r.ctx, http.MethodPost, "http://noderepair"+path, body)
	if err != nil {
		return err
	}
	response, err := (&http.Transport{DialContext: r.dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return silence(err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return read(wholeBody{response})
	}
	reason, err := io.ReadAll(io.LimitReader(response.Body, maxRefusal))
	if err != nil {
		return silence(err)
	}
	return refusal{strings.TrimSpace(string(reason)), response.StatusCode == http.StatusUnprocessableEntity}
}

type wholeBody struct{ *http.Response }

func (b wholeBody) Read(data []byte) (int, error) {
	n, err := b.Body.Read(data)
	if err != nil && err != io.EOF {
		return n, silence(err)
	}
	if reason := b.Trailer.Get(trailerError); err != nil && reason != "" {
		return n, fmt.Errorf("the answer is incomplete, because the bot could not read its state file: %s", reason)
	}
	return n, err
}

var errSilent = errors.New("the answer is incomplete, because the bot stopped answering")

func silence(err error) error { return fmt.Errorf("%w: %w. Try again", errSilent, err) }

func (r remote) Records(filter audit.Filter, each func(audit.Record) error) error {
	question, err := json.Marshal(filter)
	if err != nil {
		return err
	}
	return r.call(pathRecords, bytes.NewReader(question), func(lines io.Reader) error {
		for decoder := json.NewDecoder(lines); ; {
			var record audit.Record
			if err := decoder.Decode(&record); err == io.EOF {
				return nil
			} else if err != nil {
				return err
			}
			if err := each(record); err != nil {
				return err
			}
		}
	})
}

func (r remote) Backup(w io.Writer) error {
	return r.call(pathBackup, nil, func(backup io.Reader) error {
		_, err := io.Copy(w, backup)
		return err
	})
}

func (r remote) Check() (store.Report, error) { return r.report(pathCheck, nil) }

func (r remote) Restore(backup io.Reader) (store.Report, error) {
	report, err := r.report(pathRestore, io.NopCloser(backup))
	if errors.Is(err, errSilent) {
		err = fmt.Errorf("%w, unless noderepair audit shows the restore", err)
	}
	return report, err
}

func (r remote) report(path string, body io.Reader) (report store.Report, _ error) {
	err := r.call(path, body, func(answer io.Reader) error { return json.NewDecoder(answer).Decode(&report) })
	return report, err
}
