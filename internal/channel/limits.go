package channel

import "time"

// Limits describe a platform, so that delivery needs to know none by name.
type Limits struct {
	// MaxSize is the most that one message may hold, as Size counts it.
	MaxSize int
	// Size measures Markdown in the platform's own unit. It is never below what the platform will
	// count once the adapter has rendered the text, with or without Content.Plain.
	Size func(markdown string) int

	// Rates pace new messages and bubbles; frames for an open bubble do not count.
	Rates []Rate
	// FrameInterval and GroupFrameInterval are the least time between two updates in a chat.
	FrameInterval, GroupFrameInterval time.Duration
	// ProgressDelay, if set, means that a frame's line on progress may show only if the frame is repeated
	// this much later.
	ProgressDelay time.Duration

	// Buttons says where a message may have them, and MaxFile is the largest File in bytes.
	Buttons ButtonSupport
	MaxFile int64

	// KeyTTL is how long after its first attempt a Post with text can be sent Again without a second
	// copy, or zero if it cannot be. KeyedFiles says the same of a Post with a File.
	KeyTTL     time.Duration
	KeyedFiles bool

	// StreamTTL is how long after its first frame a bubble can safely be written to, or zero for
	// no end.
	StreamTTL time.Duration
	// KeyedStreams means that Frame.Key identifies a bubble, so that even its first frame can be
	// repeated: for KeyTTL, if that is set. Otherwise each frame without a Ref makes a new bubble.
	KeyedStreams bool
	// StreamsNeedReply means that a bubble can be opened only at an Address with a Reply.
	StreamsNeedReply bool
	// SendsOverConnection means that messages leave through the connection that Listen holds.
	SendsOverConnection bool
}

// A ButtonSupport says which messages may have buttons.
type ButtonSupport int

// The places for buttons.
const (
	NoButtons ButtonSupport = iota
	// ButtonsSeparate: a Post of their own, whose text is one plain line of at most 100 characters.
	ButtonsSeparate
	// ButtonsInline: any Post with text, and any closing frame.
	ButtonsInline
)

// A Rate allows Count new messages in any span of length Per.
type Rate struct {
	Count int
	Per   time.Duration
	Scope Scope
}

// A Scope says which messages a Rate counts together.
type Scope int

// The scopes of a Rate.
const (
	PerChat Scope = iota
	PerGroup
	PerAccount
)
