package channeltest

import (
	"net/http"
	"time"
)

// A Conn is the connection of one request to a fake. Gone is closed when the client disconnects, and Dropped
// is closed by Platform.Drop.
type Conn struct{ Gone, Dropped <-chan struct{} }

// Block waits for the event, or forever if event is nil. If the connection ends first, Block aborts the HTTP
// handler.
func (l Conn) Block(event <-chan time.Time) {
	select {
	case <-event:
		return
	case <-l.Gone:
	case <-l.Dropped:
	}
	panic(http.ErrAbortHandler)
}
