package channeltest

import (
	"net/http"
	"time"
)

// A Conn is the connection of one request that a fake is serving. Gone is closed when the client
// leaves, and Dropped by the platform's Drop.
type Conn struct{ Gone, Dropped <-chan struct{} }

// Block waits for an event, or for ever if it is nil. If the line ends first, it aborts the handler.
func (l Conn) Block(event <-chan time.Time) {
	select {
	case <-event:
		return
	case <-l.Gone:
	case <-l.Dropped:
	}
	panic(http.ErrAbortHandler)
}
