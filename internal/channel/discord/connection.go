package discord

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/url"
	"sync/atomic"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/socket"
)

// The gateway's opcodes.
const (
	opEvent          = 0
	opHeartbeat      = 1
	opIdentify       = 2
	opResume         = 6
	opReconnect      = 7
	opInvalidSession = 9
	opHello          = 10
	opHeartbeatAck   = 11
)

const (
	// maxFrameBytes is far larger than any message. Only the description of a large server can exceed it, and
	// Errand does not need that.
	maxFrameBytes = 1 << 20
	// maxReadAhead is how many events may be read and not yet handled.
	maxReadAhead = 256
)

var (
	errSessionGone    = errors.New("the session with Discord has ended, so a new one is needed")
	errReconnect      = errors.New("the gateway asked for a new connection")
	errNoHeartbeatAck = errors.New("the gateway fell silent: a heartbeat was not answered")
)

type frame struct {
	Op   int             `json:"op"`
	Seq  int64           `json:"s,omitempty"`
	Type string          `json:"t,omitempty"`
	Data json.RawMessage `json:"d"`
}

// A connection is one WebSocket to the gateway. It sends its own heartbeats.
type connection struct {
	*socket.Conn
	api apiClient
	log *slog.Logger
	// events is closed when the connection has ended.
	events <-chan frame

	// savedSeq is the sequence number that heartbeats report. Discord may forget the events up to that
	// number, so it comes from the stored bookmark and not from the last event that was read.
	savedSeq    *atomic.Int64
	awaitingAck atomic.Bool
}

// dial connects to a gateway, waits for its hello frame, and starts reading.
func (c *Channel) dial(ctx context.Context, address string, savedSeq *atomic.Int64) (*connection, error) {
	u, err := url.Parse(address)
	if err != nil || !c.api.isTrustedURL(address, "discord.gg") {
		return nil, fmt.Errorf("the gateway %s is neither Discord's nor at url, so it was not given the token", c.api.sanitize(address))
	}
	u.RawQuery = "v=10&encoding=json"
	options := socket.Options{Client: c.client, Header: commonHeader, Log: c.log, MaxFrame: maxFrameBytes}
	ws, err := socket.Dial(ctx, u.String(), options)
	if err != nil {
		return nil, fmt.Errorf("connect to Discord's gateway: %w", err)
	}
	conn := &connection{Conn: ws, api: c.api, log: c.log, savedSeq: savedSeq}
	interval, err := conn.readHello()
	if err != nil {
		conn.Close()
		return nil, err
	}
	conn.Go(func() error { return conn.keepAlive(interval) })
	conn.events = socket.ReadAhead(ws, maxReadAhead, conn.nextEvent)
	return conn, nil
}

// readHello reads the gateway's first frame, and returns the heartbeat interval in it.
func (c *connection) readHello() (time.Duration, error) {
	data, err := c.ReadWithin(socket.HandshakeTimeout)
	if err != nil {
		return 0, c.explainClose(err)
	}
	var hello struct {
		Op   int `json:"op"`
		Data struct {
			Milliseconds float64 `json:"heartbeat_interval"`
		} `json:"d"`
	}
	if json.Unmarshal(data, &hello) != nil || hello.Op != opHello || hello.Data.Milliseconds < 1000 || hello.Data.Milliseconds > 600_000 {
		return 0, errors.New("the gateway did not greet as Discord's does; check url and any proxy")
	}
	return time.Duration(hello.Data.Milliseconds) * time.Millisecond, nil
}

// nextEvent returns the next event, and handles the control frames that arrive before it. It skips bad frames and
// keeps the connection, because Discord would replay them after a reconnect.
func (c *connection) nextEvent() (frame, error) {
	for {
		f := frame{Op: -1}
		switch data, err := c.Read(); {
		case errors.Is(err, socket.ErrTooBig):
			c.log.Info("skipped a frame from Discord that is larger than any message", "limit", maxFrameBytes)
			continue
		case err != nil:
			return f, c.explainClose(err)
		case json.Unmarshal(data, &f) != nil:
			c.log.Warn("skipped a malformed frame from Discord")
			continue
		}
		switch f.Op {
		case opEvent:
			return f, nil
		case opHeartbeat:
			c.sendHeartbeat()
		case opHeartbeatAck:
			c.awaitingAck.Store(false)
		case opReconnect:
			return f, errReconnect
		case opInvalidSession:
			if resumable := string(f.Data) == "true"; resumable {
				return f, errReconnect
			}
			return f, errSessionGone
		}
	}
}

// keepAlive sends heartbeats until the connection ends or Discord stops answering. Discord asks clients to
// send the first heartbeat after a random part of the interval.
func (c *connection) keepAlive(interval time.Duration) error {
	for wait := rand.N(interval); c.Sleep(wait); wait = interval {
		if c.awaitingAck.Swap(true) {
			return errNoHeartbeatAck
		}
		c.sendHeartbeat()
	}
	return nil
}

func (c *connection) sendHeartbeat() {
	if seq := c.savedSeq.Load(); seq > 0 {
		c.send(opHeartbeat, seq)
	} else {
		c.send(opHeartbeat, nil)
	}
}

// send writes a frame. A failed write ends the connection, so there is no error to return.
func (c *connection) send(op int, data any) {
	_ = c.Write([]byte(channel.EncodeJSON(frame{Op: op, Data: []byte(channel.EncodeJSON(data))})))
}
