package channel

import "time"

// Limits describe what a platform can do, so that package delivery needs no platform-specific code.
type Limits struct {
	// MaxSize is the size limit of one message, as measured by Size.
	MaxSize int
	// Size measures Markdown in the platform's unit. The result must be at least what the platform counts for
	// the rendered text, with or without Content.Plain.
	Size func(markdown string) int

	// Rates limit new messages and new bubbles. Frames for an existing bubble do not count.
	Rates []Rate
	// FrameInterval and GroupFrameInterval are the minimum time between two drafts in a direct chat and in a
	// group.
	FrameInterval, GroupFrameInterval time.Duration
	// Metered means that free accounts have a monthly quota of calls, which frames count towards.
	Metered bool
	// SilentEdits means that only a new message notifies people, and a frame for an existing bubble does not.
	SilentEdits bool
	// PasteLimit is the length at which the platform's apps cut a person's text into several messages, in UTF-16
	// units. It is zero if they do not.
	PasteLimit int
	// ProgressDelay is set if the platform may hide a frame's progress line until the frame is sent again
	// after this delay.
	ProgressDelay time.Duration

	// Buttons says which messages can have buttons. MaxFile is the size limit of a File, in bytes.
	Buttons ButtonSupport
	MaxFile int64

	// EditsSent means that a closing frame with the Ref of a finished message replaces its text and its buttons.
	EditsSent bool
	// FoldsQuotes means that the platform shows only the start of a quotation of LongQuote characters, until a
	// person opens it.
	FoldsQuotes bool

	// SharedMenu means that a MenuSetter has one menu for all people and chats.
	SharedMenu bool

	// KeyTTL is how long the platform remembers a Post's Key, counted from the first attempt. Within that
	// time a retry shows no second copy. It is zero if the platform has no keys. KeyedFiles means that this
	// also applies to a Post with a File.
	KeyTTL     time.Duration
	KeyedFiles bool

	// StreamTTL is how long a bubble can safely be updated after its first frame. Zero means no limit.
	StreamTTL time.Duration
	// KeyedStreams means that Frame.Key identifies a bubble, so even the first frame can be retried (within
	// KeyTTL, if that is set). Otherwise each frame without a Ref creates a new bubble.
	KeyedStreams bool
	// StreamsNeedReply means that a bubble can be opened only for an Address that has a Reply.
	StreamsNeedReply bool
	// SendsOverConnection means that messages are sent over the connection that Listen opens.
	SendsOverConnection bool

	// Public means that anyone may be able to read and write in every chat, and that there are no direct chats.
	// Strangers then get no reply, and messages leave out errors, local paths and what an agent asks permission for.
	Public bool
}

// LongQuote is the length from which a quotation is folded, in characters.
const LongQuote = 300

// ButtonSupport says which messages can have buttons.
type ButtonSupport int

// These are the kinds of button support.
const (
	NoButtons ButtonSupport = iota
	// ButtonsSeparate means that buttons need their own Post, whose text is one plain line of at most 100
	// characters.
	ButtonsSeparate
	// ButtonsInline means that any Post with text, and any closing frame, can have buttons.
	ButtonsInline
)

// A Rate allows Count new messages in any period of length Per.
type Rate struct {
	Count int
	Per   time.Duration
	Scope Scope
}

// A Scope says which messages count towards the same limit.
type Scope int

// These are the scopes of a Rate.
const (
	PerChat Scope = iota
	PerGroup
	PerAccount
)
