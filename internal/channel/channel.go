// Package channel is the contract between Errand and chat platforms. An adapter only translates:
// reconnecting is done by Link, and splitting, pacing, retrying and falling back by package
// delivery. Adapters live in subpackages and must pass the suite in channeltest.
package channel

import (
	"context"
	"io"

	"errand/internal/core/message"
)

// A Channel is one bot account on one platform. Its methods are safe for concurrent use, and its
// errors hold no credential.
//
// One that the platform calls, instead of being called, is also an http.Handler. That is open to
// anyone, so it checks the platform's signature before all else, and takes messages only during Listen.
type Channel interface {
	// Account identifies the bot across restarts, renames and new secrets. It does no I/O.
	Account() string

	Limits() Limits

	// Listen holds one connection and passes what arrives to inbox. It returns when ctx is done or
	// the connection has failed or fallen silent, always with the reason, and is then called
	// again unless the reason is a Halt.
	Listen(ctx context.Context, inbox Inbox) error

	// Send makes one attempt to post a new, finished message. See Refusal for its errors.
	Send(ctx context.Context, post Post) (Receipt, error)
}

// A Streamer is a Channel whose messages can grow in place.
type Streamer interface {
	// Stream makes one attempt to show a frame. See Refusal for its errors. The caller has one
	// frame in flight for each chat. Repeating a frame for a bubble that exists does no harm, also
	// from a later process.
	Stream(ctx context.Context, frame Frame) (Receipt, error)
}

// A Fetcher is a Channel whose messages can have attachments.
type Fetcher interface {
	// Fetch writes an attachment to w, also in a later process than the one that received it, and
	// stops at w's first error. It returns the file's name if it learns one on the way.
	Fetch(ctx context.Context, attachment Attachment, w io.Writer) (name string, err error)
}

// A Prober is a Channel that can check its settings without listening, and so without disturbing
// any process that does.
type Prober interface {
	// Probe says what it could confirm.
	Probe(ctx context.Context) (confirmed string, err error)
}

// A Pinger is a Channel that can check whether new messages get through. After an attempt with an
// unknown outcome, delivery waits for a successful ping before it risks a second copy. An adapter needs
// no Ping if the keys of all its posts outlast an outage.
type Pinger interface {
	// Ping makes a request that is as close as possible to sending post, but shows nothing: usually an
	// empty message, which the platform rejects. It reads only post.To and whether post.File is set.
	// A nil error, or a Refusal for any reason but Unavailable, means that the platform is up.
	Ping(ctx context.Context, post Post) error
}

// An Inbox takes what a connection hears.
type Inbox interface {
	// Connected says that the platform has accepted the credentials and will deliver messages.
	Connected()
	Receiver
}

// A Receiver is the part of an Inbox that stores.
type Receiver interface {
	// Receive takes messages in the order of their arrival, and returns once they are stored. Calls
	// may overlap only if they have no chat in common. The adapter acknowledges the messages to the
	// platform only afterwards. After an error it offers them again, or lets the platform do so;
	// repeats are dropped.
	Receive(ctx context.Context, messages []Message) error

	// Bookmark returns what SetBookmark last stored for this account, in any process: the adapter's
	// own note of how far it has read. Setting it costs a commit.
	Bookmark() (string, error)
	SetBookmark(bookmark string) error
}

// These types are stored with runs, so the core defines them.
type (
	// An Address is where a message goes.
	Address = message.Address
	// An Attachment is a received file that is still on the platform.
	Attachment = message.Attachment
	// A Button is shown with a message.
	Button = message.Button
	// A File is a local file to send.
	File = message.File
)
