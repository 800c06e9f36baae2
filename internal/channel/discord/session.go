package discord

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"time"

	"github.com/coder/websocket"

	"errand/internal/channel"
)

// intents is a bit set that selects which events a session receives.
type intents int

const (
	basicIntents  intents = 1<<0 | 1<<9 | 1<<12 // servers, their messages, and direct messages
	contentIntent intents = 1 << 15
)

// reservedStarts is how many of the day's session starts are left unused, because another program may be using
// the same token.
const reservedStarts = 10

var errBadToken = errors.New("the token is not accepted; " + tokenAdvice)

// resume connects, and asks Discord to replay the events after the bookmark.
func (l *listener) resume(ctx context.Context) (*connection, error) {
	conn, err := l.dial(ctx, l.bookmark.Session.URL, &l.savedSeq)
	if err != nil && ctx.Err() == nil { // The session's own gateway may no longer exist.
		var g gatewayInfo
		if g, err = l.fetchGateway(ctx); err == nil {
			conn, err = l.dial(ctx, g.URL, &l.savedSeq)
		}
	}
	if err != nil {
		return nil, err
	}
	conn.send(opResume, struct {
		Token   string `json:"token"`
		Session string `json:"session_id"`
		Seq     int64  `json:"seq"`
	}{l.api.token, l.bookmark.Session.ID, l.bookmark.Session.Seq})
	return conn, nil
}

// identify connects, and starts a new session. It saves the start in the bookmark first, so that a process
// that keeps crashing cannot use up the daily limit.
func (l *listener) identify(ctx context.Context) (*connection, error) {
	if wait := l.bookmark.Starts.delay(time.Now()); wait > 0 {
		l.log.Warn("waiting to start a session, since Discord rations them", "wait", wait.Round(time.Second))
		channel.Sleep(ctx, wait)
	}
	g, err := l.fetchGateway(ctx)
	if err != nil {
		return nil, err
	}
	if g.Starts.Total > 0 && g.Starts.Remaining <= reservedStarts {
		return nil, fmt.Errorf("the bot may start only %d more sessions today before Discord resets its token; stop whatever else uses it, and wait %s",
			g.Starts.Remaining, (time.Duration(g.Starts.ResetAfter) * time.Millisecond).Round(time.Minute))
	}
	conn, err := l.dial(ctx, g.URL, &l.savedSeq)
	if err != nil {
		return nil, err
	}
	l.bookmark.Starts.record(time.Now())
	if err := l.saveBookmark(); err != nil {
		conn.Close()
		return nil, err
	}
	conn.send(opIdentify, struct {
		Token      string            `json:"token"`
		Intents    intents           `json:"intents"`
		Properties map[string]string `json:"properties"`
	}{l.api.token, l.intents, map[string]string{"os": runtime.GOOS, "browser": "errand", "device": "errand"}})
	return conn, nil
}

type gatewayInfo struct {
	URL    string `json:"url"`
	Starts struct {
		Total      int   `json:"total"`
		Remaining  int   `json:"remaining"`
		ResetAfter int64 `json:"reset_after"` // in milliseconds
	} `json:"session_start_limit"`
}

func (c *Channel) fetchGateway(ctx context.Context) (g gatewayInfo, err error) {
	switch err := c.getWithRetry(ctx, "/gateway/bot", &g); {
	case asAPIError(err).status == http.StatusUnauthorized: // Discord bans an IP address after many 401s.
		return g, &channel.FatalError{Err: errBadToken}
	case err != nil:
		return g, fmt.Errorf("find Discord's gateway: %w", err)
	}
	return g, nil
}

// explainClose converts a read error to an error that says what to do, based on Discord's close code.
func (c *connection) explainClose(err error) error {
	closed, ok := errors.AsType[websocket.CloseError](err)
	if !ok {
		return fmt.Errorf("read from Discord's gateway: %w", err)
	}
	reason := fmt.Sprintf("Discord closed the connection with code %d, %s", closed.Code, c.api.sanitize(closed.Reason))
	var advice error
	switch closed.Code {
	case 4003, 4007, 4009:
		return fmt.Errorf("%s: %w", reason, errSessionGone)
	case 4004:
		advice = errBadToken
	case 4010, 4011:
		advice = errors.New("the bot is on more servers than one connection can serve; use a bot of Errand's own")
	case 4012, 4013:
		advice = errors.New("it no longer speaks this version of its protocol; update Errand")
	case 4014:
		advice = errors.New(contentAdvice)
	default:
		return errors.New(reason)
	}
	return &channel.FatalError{Err: fmt.Errorf("%s: %w", reason, advice)}
}
