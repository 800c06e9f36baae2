package telegram

import (
	"cmp"
	"encoding/json"
	"errors"
	"strconv"

	"errand/internal/channel"
)

type update struct {
	ID      *int64    `json:"update_id"`
	Message *incoming `json:"message"`
	Click   *struct {
		ID      string   `json:"id"`
		From    user     `json:"from"`
		Message incoming `json:"message"`
		Value   string   `json:"data"`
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

type incoming struct {
	ID   int64 `json:"message_id"`
	Chat chat  `json:"chat"`
	From user  `json:"from"`
	// SenderChat is set for someone who writes as a chat; From is then a stand-in that all share.
	SenderChat chat   `json:"sender_chat"`
	ThreadID   int64  `json:"message_thread_id"`
	InTopic    bool   `json:"is_topic_message"`
	Album      string `json:"media_group_id"`

	Text            string `json:"text"`
	Entities        []mark `json:"entities"`
	Caption         string `json:"caption"`
	CaptionEntities []mark `json:"caption_entities"`
	media
	forwardFields

	// RepliedTo is in the same chat and topic, and Elsewhere in another. Quote is a passage of either.
	RepliedTo *incoming `json:"reply_to_message"`
	Elsewhere media     `json:"external_reply"`
	Quote     struct {
		Text string `json:"text"`
	} `json:"quote"`
	OpensTopic ignored `json:"forum_topic_created"`
}

// An event is what one update comes to. One with neither message nor fault is of no interest.
type event struct {
	// offset confirms it, or is zero if it has no id.
	offset  int64
	message *channel.Message
	// album names the one that the message is part of, and click the query that it came as.
	album, click string
	fault        error
}

func decode(updates []json.RawMessage, bot user) []event {
	events := make([]event, len(updates))
	for i, raw := range updates {
		var u update
		err := json.Unmarshal(raw, &u) // a field of the wrong type leaves the others filled
		switch {
		case err != nil:
			events[i].fault = err
		case u.ID == nil:
			events[i].fault = errors.New("it has no id")
		case u.Message != nil:
			events[i] = u.Message.event(bot)
		case u.Click != nil:
			events[i] = u.clickEvent()
		}
		if u.ID != nil {
			events[i].offset = *u.ID + 1
		}
	}
	return events
}

func (u *update) clickEvent() event {
	click := u.Click
	if click.ID == "" || click.From.ID == 0 || click.Message.Chat.ID == 0 || click.Value == "" {
		return event{fault: errors.New("a click lacks its id, sender, chat or data")}
	}
	return event{click: click.ID, message: &channel.Message{
		ID: "click-" + click.ID, Sender: decimal(click.From.ID), ReplyTo: click.Message.address(), Text: click.Value,
	}}
}

func (in *incoming) event(bot user) event {
	sender := cmp.Or(in.SenderChat.ID, in.From.ID)
	if in.ID == 0 || in.Chat.ID == 0 || sender == 0 {
		return event{fault: errors.New("a message lacks its id, chat or sender")}
	}
	m := &channel.Message{
		ID: decimal(in.ID), Sender: decimal(sender), ReplyTo: in.address(),
		Attachments: in.attachments(), Unsupported: in.unsupported(), Forwarded: in.forward(),
	}
	text, marks := in.words()
	isNotice := text == "" && len(m.Attachments) == 0 && m.Unsupported == "" // such as of a new member
	if isNotice || in.From.IsBot && in.SenderChat.ID == 0 {
		return event{}
	}

	// Whatever in a topic replies to nothing is given as a reply to the topic's opening.
	quoted := in.RepliedTo
	if quoted == nil || bool(quoted.OpensTopic) {
		quoted = &incoming{media: in.Elsewhere}
	}
	m.Quote = cmp.Or(in.Quote.Text, quoted.Text, quoted.Caption)
	m.Attachments = append(m.Attachments, quoted.attachments()...)

	var to addressee
	m.Text, to = withoutMentions(text, marks, bot)
	m.Ambient = m.ReplyTo.Group && (to == anotherBot || to == anyone && quoted.From.ID != bot.ID)

	e := event{message: m}
	if in.Album != "" {
		e.album = m.ReplyTo.Chat + "/" + m.Sender + "/" + in.Album
	}
	return e
}

func (in *incoming) words() (string, []mark) {
	if in.Text != "" {
		return in.Text, in.Entities
	}
	return in.Caption, in.CaptionEntities
}

func (in *incoming) address() channel.Address {
	to := channel.Address{Chat: decimal(in.Chat.ID), Group: in.Chat.Type != "private", Reply: decimal(in.ID)}
	if in.InTopic { // a mere reply has a thread id too
		to.Thread = decimal(in.ThreadID)
	}
	return to
}

func decimal(id int64) string { return strconv.FormatInt(id, 10) }
