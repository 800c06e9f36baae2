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
	maxPiece = 7900
	// pingInterval is how long a listener waits in silence before it tests its connection.
	quietCheck = 2 * time.Second
)

// Signal sends JSON text to all listening nodes, including this node. Signals arrive in the order in which
// they were sent. After a broken connection, a signal may arrive twice.
func (s *Cluster) Signal(text string) error {
	var pieces []string
	for text != "" {
		end := min(len(text), maxPiece)
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end--
		}
		pieces, text = append(pieces, text[:end]), text[end:]
	}
	// The notifications of one transaction arrive together. Each starts with the number of chunks that
	// follow.
	for i, piece := range pieces {
		pieces[i] = strconv.Itoa(len(pieces)-1-i) + " " + piece
	}
	return s.pg.do(`SELECT pg_notify('errand', piece) FROM unnest(?::text[]) piece`, pieces)
}

// Listen calls handle with each signal, until the node's Context ends. It calls connected after every connect
// and reconnect, because signals sent before that are lost.
func (s *Cluster) Listen(connected func(), hear func(text string)) {
	for life := s.pg.life; life.Err() == nil; {
		s.listen(connected, hear)
		select {
		case <-time.After(2 * retryPause):
		case <-life.Done():
		}
	}
}

// listen returns when its connection fails. It drops the error, because the node's other calls report it.
func (s *Cluster) listen(connected func(), hear func(text string)) {
	conn, err := s.pg.dial()
	if err != nil {
		return
	}
	defer conn.Close(s.pg.life)
	briefly := func(do func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(s.pg.life, quietCheck)
		defer cancel()
		return do(ctx)
	}
	if briefly(func(ctx context.Context) error { return conn.PgConn().Exec(ctx, `LISTEN errand`).Close() }) != nil {
		return
	}
	connected()
	var text strings.Builder
	next := func(ctx context.Context) error {
		notification, err := conn.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		toFollow, piece, _ := strings.Cut(notification.Payload, " ")
		text.WriteString(piece)
		if toFollow == "0" {
			hear(text.String())
			text.Reset()
		}
		return nil
	}
	for err == nil {
		if err = briefly(next); errors.Is(err, context.DeadlineExceeded) {
			err = briefly(conn.Ping)
		}
	}
}
