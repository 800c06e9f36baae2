package proc

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"errand/internal/host/keeper"
)

// greetTimeout is how long a keeper may take to answer. It can be setting up a sandbox.
const greetTimeout = 70 * time.Second

var errSilent = fmt.Errorf("it was silent for %s", greetTimeout)

// A link is the connection to a keeper, or the file that a keeper has left.
type link struct {
	conn   io.ReadWriteCloser
	frames *keeper.Reader
	// keeper is nil unless the keeper is a child of this process.
	keeper *exec.Cmd
	// held is the file that the keeper has sent, if any.
	held *os.File

	sendMu sync.Mutex
}

// greet reads the version and the Hello.
func (l *link) greet() (hello keeper.Hello, err error) {
	timeout := time.AfterFunc(greetTimeout, l.close)
	defer func() {
		if !timeout.Stop() {
			err = errSilent
		}
	}()
	version, err := l.readVersion()
	if err != nil {
		return hello, err
	}
	if version != keeper.Version {
		return hello, fmt.Errorf("it speaks version %d of the protocol, not %d", version, keeper.Version)
	}
	l.frames = keeper.NewReader(l.conn)
	_, payload, err := l.frames.Next()
	if err != nil {
		return hello, err
	}
	return hello, json.Unmarshal(payload, &hello)
}

func (l *link) readByte() (byte, error) {
	var b [1]byte
	_, err := io.ReadFull(l.conn, b[:])
	return b[0], err
}

func (l *link) send(frame []byte) error {
	l.sendMu.Lock()
	defer l.sendMu.Unlock()
	_, err := l.conn.Write(frame)
	return err
}

func (l *link) close() { _ = l.conn.Close() }

// hangUp tells the keeper that Errand is gone, but lets wait see the keeper's exit.
func (l *link) hangUp() {
	if socket, ok := l.conn.(interface{ CloseWrite() error }); ok {
		_ = socket.CloseWrite() // the keeper may have exited
	} else {
		l.close()
	}
}

// drain returns when the connection has ended.
func (l *link) drain() {
	_, _ = io.Copy(io.Discard, l.conn)
	l.close()
}

// wait returns when the keeper has exited, or at once if Errand has detached from it. The connection must have ended.
func (l *link) wait(detached bool) {
	switch {
	case l.keeper == nil:
	case detached:
		go l.keeper.Wait() //nolint:errcheck // this only frees the process id
	default:
		_ = l.keeper.Wait() // the frames have said how the child ended
	}
}
