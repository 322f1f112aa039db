package audit

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"sync"
)

// maxRequest is far more than a Filter needs.
const maxRequest = 64 << 10

// Serve lets `noderepair audit` read the source while the bot has the state file locked, until ctx ends.
// Call it only while holding that lock, which shows that a socket already there is stale.
func Serve(ctx context.Context, stateFile string, source Source) error {
	path := socketPath(stateFile)
	listener, err := listen(path)
	if err != nil {
		return fmt.Errorf("cannot open the socket for noderepair audit: %w. "+
			"Set --state-file to a shorter path on a local volume, and keep the name %s free", err, path)
	}
	defer os.Remove(path)

	var readers sync.WaitGroup
	defer readers.Wait()
	serving, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(serving, func() { _ = listener.Close() })
	for {
		conn, err := listener.Accept()
		if err == nil {
			readers.Go(func() { answer(serving, conn, source) })
			continue
		}
		select {
		case <-ctx.Done():
			return nil
		default:
			return fmt.Errorf("serve noderepair audit: %w", err)
		}
	}
}

func listen(path string) (*net.UnixListener, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		if err := os.Remove(path); err != nil {
			return nil, err
		}
	}
	listener, err := atSocket(path, func(address string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: address})
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // the address may lead elsewhere by then
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func answer(ctx context.Context, conn net.Conn, source Source) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	out := bufio.NewWriter(conn)
	defer out.Flush()
	encoder := json.NewEncoder(out)

	var filter Filter
	err := json.NewDecoder(io.LimitReader(conn, maxRequest)).Decode(&filter)
	if err == nil {
		err = source.Records(filter, func(r Record) error { return encoder.Encode(reply{Record: &r}) })
	}
	var end reply
	if err != nil {
		end.Error = err.Error()
	}
	_ = encoder.Encode(end) // a reader that has left needs no end
}
