package channel

import (
	"context"
	"time"
)

// A Discussion is what stands on the page that a message was written on, such as an issue. Anyone may have
// written any part of it.
type Discussion struct {
	// Subject names the page, as in "issue ann/shop#3". It has no text from users.
	Subject, URL string
	// At is when the message was published. Remarks has what was published until then, oldest first.
	At      time.Time
	Remarks []Remark
	// Lines are what the message is about, if it is a review comment.
	Lines Lines
}

// A Remark is one text in a Discussion. The first is the page's title and description.
type Remark struct {
	// ID is the ID that the remark has as a Message.
	ID, Author, Text string
	// Editors are the others who have changed the text, if the platform says so. The bot is not among them.
	Editors []string
	// Own marks the bot's remarks.
	Own   bool
	Lines Lines
	// Edited is the latest time at which the text may have been changed. It is zero if it was not.
	Published, Edited time.Time
}

// Lines are a place in a file. Line is zero, and Text is empty, if the platform does not give them.
type Lines struct {
	Path string
	Line int
	Text string
}

// An Acknowledger is a Channel that cannot show progress, but can mark a message as accepted.
type Acknowledger interface {
	// Acknowledge is called once a message has started a run.
	Acknowledge(ctx context.Context, m Message) error
}
