package wecom

import (
	"fmt"
	"time"

	"errand/internal/channel"
)

// SetQueueBytes sets how many bytes may wait to be stored. Listen must not be running.
func (c *Channel) SetQueueBytes(bytes int) { c.queue.MaxBytes = bytes }

var URLsKey = urlsKey

// ReleasedBookmark returns the bookmark that earlier releases stored after the message at this address.
func (e *Endpoint) ReleasedBookmark(to channel.Address) string {
	u := e.responseURLOf(to)
	return e.key.encrypt(fmt.Appendf(nil, `[{"chat":%q,"url":%q,"at":%q}]`, u.Chat, u.URL, u.At.Format(time.RFC3339Nano)))
}
