package audit

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"time"
)

// patience is how long a bot may be silent before it counts as frozen.
const patience = 30 * time.Second

// Remote is the trail of a running bot. It can be read once.
type Remote struct{ conn net.Conn }

// Dial reaches the bot that has the state file open. It fails if none does.
func Dial(ctx context.Context, stateFile string) (*Remote, error) {
	conn, err := atSocket(socketPath(stateFile), func(address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", address)
	})
	if err != nil {
		return nil, err
	}
	return &Remote{conn}, nil
}

// Close ends the connection, and any read of it.
func (r *Remote) Close() error { return r.conn.Close() }

// Records calls each for the records that the filter picks, oldest first.
func (r *Remote) Records(filter Filter, each func(Record) error) error {
	if err := json.NewEncoder(r.conn).Encode(filter); err != nil {
		return cutShort(err)
	}
	decoder := json.NewDecoder(r.conn)
	for {
		var line reply
		_ = r.conn.SetReadDeadline(time.Now().Add(patience)) // if this fails, so does the read
		switch err := decoder.Decode(&line); {
		case err != nil:
			return cutShort(err)
		case line.Error != "":
			return fmt.Errorf("the export is incomplete, because the bot could not read its trail: %s", line.Error)
		case line.Record == nil:
			return nil
		}
		if err := each(*line.Record); err != nil {
			return err
		}
	}
}

func cutShort(err error) error {
	return fmt.Errorf("the export is incomplete, because the bot stopped answering: %w. Try again", err)
}
