package channel

import "errand/internal/core/message"

// A Post is a new outgoing message. It has either Content or a File.
type Post struct {
	To Address
	// Key is the message's idempotency key: letters, digits and hyphens, at most 40 bytes. See Limits.KeyTTL.
	Key string
	// Retry means that an earlier attempt with this Key was not confirmed, and may have taken effect.
	Retry bool

	Content
	File *File
}

// Content is the text of one message. It fits the channel's Limits and is not blank.
type Content struct {
	// Markdown may be incomplete. The adapter must render it so that no part of it becomes a mention or the
	// platform's own markup.
	Markdown string
	// Plain means that the text is shown unchanged, without formatting.
	Plain bool
	// Buttons are set only on a complete message, and only as Limits.Buttons allows.
	Buttons []Button
}

// MaxButtons is the maximum number of buttons on one message.
const MaxButtons = message.MaxButtons

// A Frame is one update of a bubble, with the bubble's whole text so far. Its Key identifies the bubble. It
// never has a File.
type Frame struct {
	Post
	// Ref comes from the bubble's first Receipt. It is empty until a frame has been confirmed.
	Ref string
	// Body is the prefix of Markdown that holds the answer, without the placeholder or progress lines. The
	// next frame's Body usually extends it, which helps on a platform that can only append.
	Body string
	// Done closes the bubble.
	Done bool
	// Discard, with Done, asks to delete the bubble. If that is not possible, the frame is shown as usual.
	Discard bool
}

// A Receipt confirms that the platform accepted a message or a frame.
type Receipt struct {
	// Ref is whatever the adapter needs, apart from the Key, to find the bubble again. Storing a Ref costs a
	// database commit.
	Ref string
}
