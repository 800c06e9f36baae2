package dingtalk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/queue"
	"errand/internal/channel/socket"
)

const (
	topicMessage = "/v1.0/im/bot/messages/get"
	topicClick   = "/v1.0/card/instances/callback"

	pingInterval = 30 * time.Second
	pongTimeout  = 15 * time.Second
	// minRoutineLifetime is how long a connection must have lasted for a request to reconnect to count as routine.
	minRoutineLifetime = 10 * time.Second
	// maxFrameBytes is the size of the largest frame that is read. Files arrive as codes.
	maxFrameBytes = 1 << 20
)

// errRenewal means that DingTalk has stopped using a connection, as it does routinely.
var errRenewal = errors.New("DingTalk asked for a new connection")

// A push is a frame from DingTalk. Its Data is JSON in a string.
type push struct {
	Type    string
	Headers struct{ Topic, MessageID string }
	Data    string
}

// Listen implements channel.Channel. DingTalk does not redeliver a message. So each one stays in the queue until
// inbox stores it, also between calls.
func (c *Channel) Listen(ctx context.Context, inbox channel.Inbox) error {
	if err := c.queue.Flush(ctx, inbox); err != nil && c.queue.Full() {
		return fmt.Errorf("%w: %w", queue.ErrFull, err)
	}
	defer c.queue.FinalDrain(ctx, inbox)
	for {
		began := time.Now()
		if err := c.runConnection(ctx, inbox); !errors.Is(err, errRenewal) || time.Since(began) < minRoutineLifetime {
			return err
		}
	}
}

func (c *Channel) runConnection(ctx context.Context, inbox channel.Inbox) error {
	address, err := c.streamURL(ctx)
	if err != nil {
		return err
	}
	conn, err := socket.Dial(ctx, address, socket.Options{Client: c.client, Log: c.log, MaxFrame: maxFrameBytes})
	if err != nil {
		return fmt.Errorf("connect to DingTalk: %w", err)
	}
	defer conn.Close()
	inbox.Connected()
	conn.Go(func() error { return c.readFrames(conn) })
	conn.Go(func() error {
		for conn.Sleep(pingInterval) {
			if err := conn.Ping(pongTimeout); err != nil {
				return fmt.Errorf("DingTalk fell silent: %w", err)
			}
		}
		return nil
	})
	c.queue.Run(ctx, inbox, conn.Done())
	return conn.Err()
}

// streamURL returns an address that is valid for one connection. The address is a credential.
func (c *Channel) streamURL(ctx context.Context) (string, error) {
	type subscription struct {
		Type  string `json:"type"`
		Topic string `json:"topic"`
	}
	params := struct {
		ID            string         `json:"clientId"`
		Secret        string         `json:"clientSecret"`
		Agent         string         `json:"ua"`
		Subscriptions []subscription `json:"subscriptions"`
	}{c.api.clientID, c.api.secret, "errand", []subscription{{"CALLBACK", topicMessage}, {"CALLBACK", topicClick}}}
	var opened struct{ Endpoint, Ticket string }
	if err := c.api.do(ctx, channel.Request{URL: c.api.baseURL + "/v1.0/gateway/connections/open", JSON: params}, &opened); err != nil {
		return "", fmt.Errorf("open a stream: %w", err)
	}
	if !strings.HasPrefix(opened.Endpoint, "wss://") && (!strings.HasPrefix(opened.Endpoint, "ws://") || c.api.usesTLS()) {
		return "", errors.New("open a stream: the answer has no secure address to connect to; check url")
	}
	return opened.Endpoint + "?ticket=" + url.QueryEscape(opened.Ticket), nil
}

func (a *apiClient) usesTLS() bool { return strings.HasPrefix(strings.ToLower(a.baseURL), "https:") }

// readFrames handles frames until the connection ends. It never waits for the inbox, because it also reads pongs.
func (c *Channel) readFrames(conn *socket.Conn) error {
	for !c.queue.Full() {
		data, err := conn.Read()
		if err != nil && !errors.Is(err, socket.ErrTooBig) {
			return fmt.Errorf("read from DingTalk: %w", err)
		}
		var p push
		if err == nil {
			err = json.Unmarshal(data, &p)
		}
		switch {
		case err != nil:
		case p.Type == "SYSTEM" && p.Headers.Topic == "disconnect":
			return errRenewal
		case p.Type == "SYSTEM" && p.Headers.Topic == "ping":
			acknowledge(conn, p, p.Data)
		case p.Type == "CALLBACK":
			channel.GuardEvent(c.log, func() { err = c.handleCallback(conn, p) })
		}
		if err != nil {
			c.log.Warn("skipped a frame from DingTalk", "error", err)
		}
	}
	return fmt.Errorf("stopped reading from DingTalk: %w", queue.ErrFull)
}

func (c *Channel) handleCallback(conn *socket.Conn, p push) (err error) {
	var m *channel.Message
	response := `{"response":null}`
	switch p.Headers.Topic {
	case topicMessage:
		m, err = parseMessage(p.Data)
	case topicClick:
		m, err = parseClick(p.Data, p.Headers.MessageID)
		response = `{"response":{}}` // This leaves the card unchanged.
	}
	if m == nil {
		acknowledge(conn, p, response)
		return err
	}
	c.queue.Add(queue.Entry{Message: m, OnStored: func() { acknowledge(conn, p, response) }})
	return nil
}

// acknowledge answers a push. A failed write ends the connection.
func acknowledge(conn *socket.Conn, p push, data string) {
	type headers struct {
		ContentType string `json:"contentType"`
		MessageID   string `json:"messageId"`
	}
	_ = conn.Write([]byte(channel.EncodeJSON(struct {
		Code    int     `json:"code"`
		Message string  `json:"message"`
		Headers headers `json:"headers"`
		Data    string  `json:"data"`
	}{200, "OK", headers{"application/json", p.Headers.MessageID}, data})))
}
