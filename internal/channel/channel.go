// Package channel defines the interface between Errand and chat platforms. An adapter only translates
// requests and events. Link reconnects it, and package delivery does all splitting, rate limiting and
// retrying. Adapters live in subpackages and must pass the suite in channeltest.
//
// A bubble is a chat message that can be updated in place, and a frame is one update of a bubble.
package channel

import (
	"context"
	"io"

	"errand/internal/core/message"
)

// A Channel is one bot account on one platform. Its methods are safe for concurrent use, and its errors
// contain no credentials.
//
// If the platform calls the bot over HTTP, the Channel is also an http.Handler. Anyone can reach that
// handler, so it must check the platform's signature first. It accepts messages only while Listen is running.
// In a cluster every node runs Listen and the handler, so what a later request needs must be in the State.
type Channel interface {
	// Account returns an id for the bot that stays the same across restarts, renames and new secrets. It does
	// no I/O.
	Account() string

	Limits() Limits

	// Listen opens one connection and passes incoming messages to inbox. It returns a non-nil error when ctx
	// is done, or when the connection fails or times out. It is then called again, unless the error is a
	// FatalError.
	Listen(ctx context.Context, inbox Inbox) error

	// Send makes one attempt to post a new, complete message. See Refusal for its errors.
	Send(ctx context.Context, post Post) (Receipt, error)
}

// A Streamer is a Channel whose messages can be updated in place.
type Streamer interface {
	// Stream makes one attempt to show a frame. See Refusal for its errors. The caller sends one frame at a
	// time to each chat. It must be safe to repeat a frame for an existing bubble, even after a restart.
	Stream(ctx context.Context, frame Frame) (Receipt, error)
}

// A Fetcher is a Channel that can download the attachments of incoming messages.
type Fetcher interface {
	// Fetch writes an attachment to w, and stops at w's first error. It must also work after a restart. It
	// returns the file's name if the download reveals it.
	Fetch(ctx context.Context, attachment Attachment, w io.Writer) (name string, err error)
}

// A Prober is a Channel that can check its settings without listening, so that it does not disturb a running
// server.
type Prober interface {
	// Probe checks the settings, and returns a description of what it has verified.
	Probe(ctx context.Context) (confirmed string, err error)
}

// A Pinger is a Channel that can check whether new messages get through. After an attempt with an
// unknown outcome, delivery waits for a successful ping before it risks a second copy. An adapter needs
// no Ping if the keys of all its posts outlast an outage.
type Pinger interface {
	// Ping makes a request that is as close as possible to sending post, but shows nothing: usually an
	// empty message, which the platform rejects. It reads only post.To and whether post.File is set.
	// Its errors are classified like those of Send. See Link.Ping for how they are used.
	Ping(ctx context.Context, post Post) error
}

// An Inbox receives the events of a connection.
type Inbox interface {
	// Connected reports that the platform has accepted the credentials and will deliver messages.
	Connected()
	Receiver
}

// A Receiver stores incoming messages.
type Receiver interface {
	// Receive stores messages, which must be in order of arrival. Concurrent calls must be for different
	// chats. The adapter acknowledges the messages to the platform only after Receive has succeeded. After an
	// error, the adapter or the platform must deliver them again. Duplicates are dropped.
	Receive(ctx context.Context, messages []Message) error

	// Bookmark returns the value that SetBookmark last stored for this account, also after a restart. An
	// adapter uses it to remember how far it has read. Each SetBookmark costs a database commit.
	Bookmark() (string, error)
	SetBookmark(bookmark string) error

	// State returns this account's State, which stays usable after Listen has returned. It does no I/O.
	State() State
}

// These types are defined in the core, because they are stored with runs.
type (
	// An Address identifies the chat and thread that a message goes to.
	Address = message.Address
	// An Attachment is a received file that has not been downloaded yet.
	Attachment = message.Attachment
	// A Button is shown with a message.
	Button = message.Button
	// A File is a local file to send.
	File = message.File
)
