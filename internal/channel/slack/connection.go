package slack

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/socket"
)

const (
	pingInterval = 15 * time.Second
	pongTimeout  = 15 * time.Second
	// maxFrameBytes is the size of the largest frame that is read, in bytes.
	maxFrameBytes = 4 << 20
	// maxReadAhead is how many envelopes may be read and not yet handled.
	maxReadAhead = 64
)

var errRefresh = errors.New("the connection was due for renewal")

// An envelope is a Socket Mode frame from Slack.
type envelope struct {
	Type, Reason string
	ID           string `json:"envelope_id"`
	Connections  int    `json:"num_connections"`
	Payload      struct {
		Event message
		click
	}
}

// message returns the message in the envelope, or nil.
func (e *envelope) message() *message {
	if m := &e.Payload.Event; e.Type == "events_api" && (m.Type == "message" || m.Type == "app_mention") && m.Channel != "" {
		return m
	}
	return nil
}

// click returns the button click in the envelope, or nil.
func (e *envelope) click() *click {
	if c := &e.Payload.click; e.Type == "interactive" && c.isButton() {
		return c
	}
	return nil
}

// A connection is one Socket Mode WebSocket.
type connection struct {
	*socket.Conn
	// envelopes is closed when the connection has ended.
	envelopes <-chan *envelope
	// warned receives Slack's warning that it will end the connection in about ten seconds.
	warned chan struct{}
}

// socketURL returns an address that is valid for one connection. The address is a credential.
func (c *Channel) socketURL(ctx context.Context) (string, error) {
	var opened struct{ URL string }
	if err := c.appAPI.call(ctx, "apps.connections.open", params{}, &opened); err != nil {
		return "", err
	}
	u, err := url.Parse(opened.URL)
	if err != nil || u.Scheme != "wss" && (u.Scheme != "ws" || !strings.HasPrefix(c.appAPI.baseURL, "http:")) {
		return "", errors.New("apps.connections.open: Slack's answer has no wss:// address")
	}
	return opened.URL, nil
}

// dial connects, waits for Slack's hello frame, and starts reading. open is how many connections the caller
// already has.
func (c *Channel) dial(ctx context.Context, address string, open int) (*connection, error) {
	ws, err := socket.Dial(ctx, address, socket.Options{Client: c.client, Log: c.log, MaxFrame: maxFrameBytes})
	if err != nil {
		return nil, fmt.Errorf("open the socket to Slack: %w", err)
	}
	var hello envelope
	data, err := ws.ReadWithin(socket.HandshakeTimeout)
	if err == nil && (decodeJSON(data, &hello) != nil || hello.Type != "hello") {
		err = errors.New("something else came; check that Socket Mode is on")
	}
	if err != nil {
		ws.Close()
		return nil, fmt.Errorf("wait for Slack's hello: %w", err)
	}
	if hello.Connections > open+1 {
		c.log.Warn("this Slack app has other connections, and each gets only a share of the messages; stop any other program that uses it", "connections", hello.Connections)
	}
	conn := &connection{Conn: ws, warned: make(chan struct{}, 1)}
	conn.envelopes = socket.ReadAhead(ws, maxReadAhead, func() (*envelope, error) { return conn.nextEnvelope(c.log) })
	conn.Go(conn.keepAlive)
	return conn, nil
}

// nextEnvelope returns the next envelope that needs an acknowledgement.
func (c *connection) nextEnvelope(log *slog.Logger) (*envelope, error) {
	for {
		data, err := c.Read()
		if err != nil {
			return nil, fmt.Errorf("read from Slack's socket: %w", err)
		}
		e := new(envelope)
		switch err := decodeJSON(data, e); {
		case err != nil:
			log.Warn("skipped a malformed frame from Slack", "error", err)
		case e.Type == "disconnect" && e.Reason == "link_disabled":
			return nil, errors.New("the app's Socket Mode was turned off; turn it on again in the app's settings")
		case e.Type == "disconnect" && e.Reason == "warning":
			select {
			case c.warned <- struct{}{}:
			default:
			}
		case e.Type == "disconnect":
			return nil, errRefresh
		case e.ID != "":
			return e, nil
		}
	}
}

// keepAlive pings until the connection ends or Slack stops answering.
func (c *connection) keepAlive() error {
	for c.Sleep(pingInterval) {
		if err := c.Ping(pongTimeout); err != nil {
			return fmt.Errorf("the socket to Slack fell silent: %w", err)
		}
	}
	return nil
}

// acknowledge tells Slack not to send an envelope again. If the write fails, the inbox drops the repeat.
func (c *connection) acknowledge(e *envelope) {
	_ = c.Write([]byte(channel.EncodeJSON(params{"envelope_id": e.ID})))
}
