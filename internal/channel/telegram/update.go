package telegram

import (
	"cmp"
	"encoding/json"
	"errors"
	"log/slog"
	"strconv"

	"errand/internal/channel"
)

type update struct {
	ID      *int64   `json:"update_id"`
	Message *message `json:"message"`
	Edited  *message `json:"edited_message"`
	Click   *struct {
		ID      string  `json:"id"`
		From    user    `json:"from"`
		Message message `json:"message"`
		Value   string  `json:"data"`
	} `json:"callback_query"`
}

type user struct {
	ID        int64  `json:"id"`
	IsBot     bool   `json:"is_bot"`
	Username  string `json:"username"`
	FirstName string `json:"first_name"`
	LastName  string `json:"last_name"`
}

type chat struct {
	ID    int64  `json:"id"`
	Type  string `json:"type"`
	Title string `json:"title"`
}

type message struct {
	ID   int64 `json:"message_id"`
	Chat chat  `json:"chat"`
	From user  `json:"from"`
	// SenderChat is set if the sender writes on behalf of a chat. From is then a dummy user that all such
	// senders share.
	SenderChat chat   `json:"sender_chat"`
	ThreadID   int64  `json:"message_thread_id"`
	InTopic    bool   `json:"is_topic_message"`
	AlbumID    string `json:"media_group_id"`
	// These times are in Unix seconds.
	Date     int64 `json:"date"`
	EditDate int64 `json:"edit_date"`
	// A group announces that it has become a supergroup, and so does the supergroup.
	MigratedTo   int64 `json:"migrate_to_chat_id"`
	MigratedFrom int64 `json:"migrate_from_chat_id"`

	Text            string           `json:"text"`
	Entities        []incomingEntity `json:"entities"`
	Caption         string           `json:"caption"`
	CaptionEntities []incomingEntity `json:"caption_entities"`
	media
	forwardFields

	// RepliedTo is a message in the same chat and topic, and ExternalReply a message from elsewhere. Quote is
	// the selected passage of that message.
	RepliedTo     *message `json:"reply_to_message"`
	ExternalReply media    `json:"external_reply"`
	Quote         struct {
		Text string `json:"text"`
	} `json:"quote"`
	OpensTopic present `json:"forum_topic_created"`
}

// An event is a parsed update. An event with neither a message nor an error is ignored.
type event struct {
	// offset is the poll offset that acknowledges the update, or zero if the update has no id.
	offset  int64
	message *channel.Message
	// albumID is set if the message is part of an album, and queryID if it is a button click.
	albumID, queryID string
	migration        migration
	err              error
}

// A migration holds a group's id, and its id as a supergroup.
type migration struct{ from, to string }

func parseUpdates(updates []json.RawMessage, bot user, log *slog.Logger) []event {
	events := make([]event, len(updates))
	for i, raw := range updates {
		var u update
		err := json.Unmarshal(raw, &u) // If a field has the wrong type, the other fields are still decoded.
		switch {
		case err != nil:
			events[i].err = err
		case u.ID == nil:
			events[i].err = errors.New("it has no id")
		case u.Message != nil:
			channel.GuardEvent(log, func() { events[i] = u.Message.toEvent(bot) })
		case u.Edited != nil:
			channel.GuardEvent(log, func() { events[i] = u.editEvent(bot) })
		case u.Click != nil:
			channel.GuardEvent(log, func() { events[i] = u.clickEvent() })
		}
		if u.ID != nil {
			events[i].offset = *u.ID + 1
		}
	}
	return events
}

func (u *update) editEvent(bot user) event {
	in := u.Edited
	e := in.toEvent(bot)
	// A live location, which has no text, is edited each time that it moves.
	if e.message == nil || in.Text+in.Caption == "" || in.EditDate-in.Date > int64(channel.MaxEditAge.Seconds()) {
		return event{err: e.err}
	}
	e.message.ID, e.message.Edits = "edit-"+formatID(*u.ID), e.message.ID
	return event{message: e.message}
}

func (u *update) clickEvent() event {
	click := u.Click
	if click.ID == "" || click.From.ID == 0 || click.Message.Chat.ID == 0 || click.Value == "" {
		return event{err: errors.New("a click lacks its id, sender, chat or data")}
	}
	return event{queryID: click.ID, message: &channel.Message{
		ID: "click-" + click.ID, Sender: formatID(click.From.ID), ReplyTo: click.Message.address(), Text: click.Value,
	}}
}

func (in *message) toEvent(bot user) event {
	if in.MigratedTo != 0 || in.MigratedFrom != 0 {
		return event{migration: migration{formatID(cmp.Or(in.MigratedFrom, in.Chat.ID)), formatID(cmp.Or(in.MigratedTo, in.Chat.ID))}}
	}
	sender := cmp.Or(in.SenderChat.ID, in.From.ID)
	if in.ID == 0 || in.Chat.ID == 0 || sender == 0 {
		return event{err: errors.New("a message lacks its id, chat or sender")}
	}
	m := &channel.Message{
		ID: formatID(in.ID), Sender: formatID(sender), SenderName: in.authorName(), ReplyTo: in.address(),
		Attachments: in.attachments(), Unsupported: in.unsupported(), Forwarded: in.forward(),
	}
	var to addressee
	m.Text, to = in.content(bot)
	isNotice := m.Text+in.Text+in.Caption == "" && len(m.Attachments) == 0 && m.Unsupported == "" // An example is the notice about a new member.
	if isNotice || in.From.IsBot && in.SenderChat.ID == 0 {
		return event{}
	}

	// In a topic, Telegram marks every message that is not a reply as a reply to the topic's first message.
	quoted := in.RepliedTo
	if quoted == nil || bool(quoted.OpensTopic) {
		quoted = &message{media: in.ExternalReply}
	}
	m.Quote, _ = quoted.content(bot)
	m.Quote = cmp.Or(in.Quote.Text, m.Quote)
	if origin := quoted.forward(); origin != nil {
		m.QuoteAuthor = origin.Author
	} else if quoted.From.ID != bot.ID {
		m.QuoteAuthor = quoted.authorName()
	}
	m.Attachments = append(m.Attachments, channel.AsQuoted(quoted.attachments())...)

	m.Ambient = m.ReplyTo.Group && (to == anotherBot || to == noAddressee && quoted.From.ID != bot.ID)

	e := event{message: m}
	if in.AlbumID != "" {
		e.albumID = m.ReplyTo.Chat + "/" + m.Sender + "/" + in.AlbumID
	}
	return e
}

func (in *message) authorName() string { return cmp.Or(in.SenderChat.Title, in.From.name()) }

func (in *message) address() channel.Address {
	to := channel.Address{Chat: formatID(in.Chat.ID), Group: in.Chat.Type != "private", Reply: formatID(in.ID)}
	if in.InTopic { // An ordinary reply also has a thread id, but it is not in a topic.
		to.Thread = formatID(in.ThreadID)
	}
	return to
}

func formatID(id int64) string { return strconv.FormatInt(id, 10) }

// forwardFields are the fields of a message that say where it was forwarded from.
type forwardFields struct {
	Origin *forwardOrigin `json:"forward_origin"`

	// A self-hosted server older than Bot API 7.0 sends these fields instead.
	ForwardDate int64  `json:"forward_date"`
	ForwardUser user   `json:"forward_from"`
	ForwardName string `json:"forward_sender_name"`
	ForwardChat chat   `json:"forward_from_chat"`
}

type forwardOrigin struct {
	User user `json:"sender_user"`
	// Name is set for a user who hides their account.
	Name    string `json:"sender_user_name"`
	Group   chat   `json:"sender_chat"`
	Channel chat   `json:"chat"`
}

// forward returns nil if the message was not forwarded.
func (f forwardFields) forward() *channel.Forward {
	if f == (forwardFields{}) {
		return nil
	}
	origin := cmp.Or(f.Origin, &forwardOrigin{User: f.ForwardUser, Name: f.ForwardName, Channel: f.ForwardChat})
	author := cmp.Or(origin.User.name(), origin.Name, origin.Group.Title, origin.Channel.Title)
	if author == "" && origin.User.ID != 0 {
		author = formatID(origin.User.ID)
	}
	return &channel.Forward{Author: author}
}
