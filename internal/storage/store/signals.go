package store

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	// maxChunk leaves room for a chunk's number within the 8,000 bytes of a notification.
	maxChunk = 7900
	// pingInterval is how long a listener waits in silence before it tests its connection.
	pingInterval = 2 * time.Second
)

// Signal sends JSON text to all listening nodes, including this node. Signals arrive in the order in which
// they were sent. After a broken connection, a signal may arrive twice.
func (s *Cluster) Signal(text string) error {
	var chunks []string
	for text != "" {
		end := min(len(text), maxChunk)
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end--
		}
		chunks, text = append(chunks, text[:end]), text[end:]
	}
	// The chunks of one transaction arrive together. Each starts with the number of chunks that follow.
	for i, chunk := range chunks {
		chunks[i] = strconv.Itoa(len(chunks)-1-i) + " " + chunk
	}
	return s.pg.exec(`SELECT pg_notify('errand', piece) FROM unnest(?::text[]) piece`, chunks)
}

// Listen calls handle with each signal, until the node's Context ends. It calls connected after every connect
// and reconnect, because signals sent before that are lost.
func (s *Cluster) Listen(connected func(), handle func(text string)) {
	for ctx := s.pg.ctx; ctx.Err() == nil; {
		s.listen(connected, handle)
		select {
		case <-time.After(2 * retryDelay):
		case <-ctx.Done():
		}
	}
}

// listen returns when its connection fails. It drops the error, because the node's other calls report it.
func (s *Cluster) listen(connected func(), handle func(text string)) {
	conn, err := s.pg.dial()
	if err != nil {
		return
	}
	defer conn.Close(s.pg.ctx)
	withTimeout := func(do func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(s.pg.ctx, pingInterval)
		defer cancel()
		return do(ctx)
	}
	if withTimeout(func(ctx context.Context) error { return conn.PgConn().Exec(ctx, `LISTEN errand`).Close() }) != nil {
		return
	}
	connected()
	var text strings.Builder
	next := func(ctx context.Context) error {
		notification, err := conn.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		toFollow, chunk, _ := strings.Cut(notification.Payload, " ")
		text.WriteString(chunk)
		if toFollow == "0" {
			handle(text.String())
			text.Reset()
		}
		return nil
	}
	for err == nil {
		if err = withTimeout(next); errors.Is(err, context.DeadlineExceeded) {
			err = withTimeout(conn.Ping)
		}
	}
}
