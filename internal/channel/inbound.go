package channel

// MaxAttachment is the size limit for a file received from a chat, in bytes.
const MaxAttachment = 50 << 20

// A Message is a message from a person to the bot, or a click on a Button.
type Message struct {
	// ID is unique within the chat. It is the same when the platform delivers the message again.
	ID      string
	Sender  string
	ReplyTo Address
	// Text is the message without the platform's escapes and without the mention of the bot. For a click it
	// is the button's Value.
	Text string
	// Quote is the text of the message that this one quotes or replies to.
	Quote string
	// Forwarded is set if the platform marks Text as somebody else's message, passed on by Sender. Such
	// text is shown to the agent as a quotation, and is never a command or an answer.
	Forwarded *Forward
	// Ambient marks a message in a group that neither mentions the bot nor replies to it.
	Ambient bool
	// Attachments includes the attachments of the quoted message.
	Attachments []Attachment
	// Unsupported names a kind of content that the adapter cannot read, such as "location".
	Unsupported string
}

// A Forward describes the origin of a forwarded message.
type Forward struct {
	// Author is the name or id of the original writer. It is empty if the platform does not say.
	Author string
}
