package channel

import (
	"slices"
	"strings"
	"time"
)

// MaxAttachment is the size limit for a file received from a chat, in bytes.
const MaxAttachment = 50 << 20

// MaxEditAge is how long after a message an edit of it is still passed on.
const MaxEditAge = 24 * time.Hour

// A Message is a message from a person to the bot, or a click on a Button.
type Message struct {
	// ID is unique within the chat. It is the same when the platform delivers the message again.
	ID      string
	Sender  string
	ReplyTo Address
	// SenderName is the name that the sender has chosen, if it is known. It is needed only in a group.
	SenderName string
	// Edits is the ID of an earlier message, if this is its new version. Each version has an ID of its own.
	Edits string
	// Text is the message without the platform's escapes and without the mention of the bot. For a click it
	// is the button's Value.
	Text string
	// Heard is the platform's transcript of a voice message, which is then not among the Attachments.
	Heard string
	// Quote is the text of the message that this one quotes or replies to. QuoteAuthor is the name of its writer,
	// if that is known and is not the bot.
	Quote, QuoteAuthor string
	// Forwarded is set if the platform marks Text as somebody else's message, passed on by Sender. Such
	// text is shown to the agent as a quotation, and is never a command or an answer.
	Forwarded *Forward
	// Ambient marks a message in a group that neither mentions the bot nor replies to it.
	Ambient bool
	// TakesCommands means that an Ambient message counts if it is one of Errand's commands.
	TakesCommands bool
	// Edited marks a message that was changed before Errand first saw it, perhaps by someone other than Sender.
	Edited bool
	// Discussion is set if the chat is a page whose earlier texts the agent needs.
	Discussion *Discussion
	// Attachments includes the attachments of the quoted message.
	Attachments []Attachment
	// Unsupported names a kind of content that the adapter cannot read, such as "story".
	Unsupported string
}

// A Forward describes the origin of a forwarded message.
type Forward struct {
	// Author is the name or id of the original writer. It is empty if the platform does not say.
	Author string
}

// A Quotation is the text of somebody else's message.
type Quotation struct {
	// Author is the writer's name or id. It is empty if the platform does not say.
	Author string
	Text   string
}

// AddForwarded adds the messages that the sender passed on. Call it after Text is set. If the sender wrote
// text of their own, the forwarded messages go into Quote. Otherwise they become Text, marked as Forwarded.
func (m *Message) AddForwarded(forwarded ...Quotation) {
	switch {
	case len(forwarded) == 0:
	case m.Text != "":
		m.AddQuote(forwarded...)
	case slices.ContainsFunc(forwarded, func(q Quotation) bool { return q.Author != forwarded[0].Author }):
		m.Text, m.Forwarded = joinQuotations(forwarded, true), &Forward{}
	default:
		m.Text, m.Forwarded = joinQuotations(forwarded, false), &Forward{Author: forwarded[0].Author}
	}
}

// AddQuote appends other messages to Quote, each after the name of its author.
func (m *Message) AddQuote(quoted ...Quotation) {
	m.Quote = strings.TrimSpace(m.Quote + "\n\n" + joinQuotations(quoted, true))
}

// AsQuoted marks the voice messages among attachments as someone else's, and returns attachments.
func AsQuoted(attachments []Attachment) []Attachment {
	for i := range attachments {
		attachments[i].Quoted = attachments[i].Voice
	}
	return attachments
}

// Describe returns the text that stands for content such as a sticker or a location, as in "[Sticker: 👍]".
func Describe(kind string, details ...string) string {
	if details = slices.DeleteFunc(details, isEmpty); len(details) == 0 {
		return "[" + kind + "]"
	}
	return "[" + kind + ": " + strings.Join(details, "; ") + "]"
}

// JoinLines joins the lines that are not empty.
func JoinLines(lines ...string) string { return strings.Join(slices.DeleteFunc(lines, isEmpty), "\n") }

func isEmpty(text string) bool { return text == "" }

func joinQuotations(quotations []Quotation, withAuthors bool) string {
	var texts []string
	for _, q := range quotations {
		switch {
		case q.Text == "":
		case withAuthors && q.Author != "":
			texts = append(texts, q.Author+": "+q.Text)
		default:
			texts = append(texts, q.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}
