package channel

// A Post is a new message: Content, or else a File.
type Post struct {
	To Address
	// Key is Errand's name for the message: letters, digits and hyphens, at most 40 bytes.
	// See Limits.KeyTTL.
	Key string
	// Retry means that an earlier attempt with this Key may have taken effect unconfirmed.
	Retry bool

	Content
	File *File
}

// Content is the text of one message. It fits the channel's Limits and is not blank.
type Content struct {
	// Markdown may be half written. The adapter renders it so that no part of it can become the
	// platform's own markup or a mention.
	Markdown string
	// Plain asks for the text as it stands, with no formatting.
	Plain bool
	// Buttons, at most MaxButtons, come only with a finished message, as Limits.Buttons allows.
	Buttons []Button
}

// MaxButtons is the most that one message has.
const MaxButtons = 5

// A Frame is the whole text of a bubble so far. Its Key names the bubble, and it has no File.
type Frame struct {
	Post
	// Ref is the Ref of the bubble's first receipt, and empty until there is one.
	Ref string
	// Body is the start of Markdown that is the answer itself, without a placeholder or the lines on
	// progress. The next frame's usually extends it, which suits a platform that can only append.
	Body string
	// Done closes the bubble.
	Done bool
}

// A Receipt is the platform's word that it took a message or a frame.
type Receipt struct {
	// Ref is whatever the adapter needs, besides the Key, in order to find a bubble again. Storing
	// one costs a commit.
	Ref string
}
