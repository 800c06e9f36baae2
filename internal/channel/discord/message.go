package discord

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"errand/internal/channel"
)

// The message types that people write. All other types are notices, such as the notice of a pinned message.
const (
	plainMessage = 0
	replyMessage = 19
)

type user struct {
	ID          snowflake `json:"id"`
	Name        string    `json:"username"`
	Bot         bool      `json:"bot"`
	DisplayName string    `json:"global_name"`
}

type message struct {
	ID          snowflake    `json:"id"`
	Type        int          `json:"type"`
	ChannelID   snowflake    `json:"channel_id"`
	ChannelType *channelType `json:"channel_type"`
	GuildID     snowflake    `json:"guild_id"` // absent from history
	Author      user         `json:"author"`
	Webhook     snowflake    `json:"webhook_id"`

	Content     string       `json:"content"`
	Mentions    []user       `json:"mentions"`
	Attachments []attachment `json:"attachments"`
	Flags       int          `json:"flags"`
	Created     time.Time    `json:"timestamp"`
	Edited      time.Time    `json:"edited_timestamp"`
	Member      struct {
		Nickname string `json:"nick"`
	} `json:"member"`
	cards

	MentionedRoles []snowflake `json:"mention_roles"`
	botRole        snowflake   // the bot's own role, if it is mentioned

	RepliesTo *message `json:"referenced_message"`
	Forwards  []struct {
		Message message `json:"message"`
	} `json:"message_snapshots"`
}

// parent returns the message that m replies to, or an empty message.
func (m *message) parent() *message { return cmp.Or(m.RepliesTo, &message{}) }

// forwarded returns the text of the messages that m forwards. Discord does not name their authors.
func (m *message) forwarded(bot snowflake) (quotations []channel.Quotation) {
	for _, snapshot := range m.Forwards {
		quotations = append(quotations, channel.Quotation{Text: snapshot.Message.quotation(bot)})
	}
	return quotations
}

func (m *message) isFromPerson() bool {
	return m.Author.ID != 0 && !m.Author.Bot && m.Webhook == 0 && (m.Type == plainMessage || m.Type == replyMessage)
}

func (m *message) mentions(id snowflake) bool {
	return slices.ContainsFunc(m.Mentions, func(u user) bool { return u.ID == id })
}

// isAddressedTo reports whether m is meant for the bot.
func (m *message) isAddressedTo(bot snowflake) bool {
	return m.GuildID == 0 || m.mentions(bot) || m.botRole != 0 || m.parent().Author.ID == bot
}

// convertMessage converts m to a channel.Message. The result is empty if m is ignored.
func (c *Channel) convertMessage(ctx context.Context, m *message) ([]channel.Message, error) {
	if !m.isFromPerson() {
		return nil, nil
	}
	in := channel.Message{
		ID:          m.ID.String(),
		Sender:      m.Author.ID.String(),
		SenderName:  m.authorName(),
		Text:        m.content(c.botID),
		Quote:       m.parent().quotation(c.botID),
		Ambient:     !m.isAddressedTo(c.botID),
		Attachments: m.attachments(),
	}
	if m.parent().Author.ID != c.botID {
		in.QuoteAuthor = m.parent().authorName()
	}
	in.AddQuote(m.parent().forwarded(c.botID)...)
	in.AddForwarded(m.forwarded(c.botID)...)
	withheld := m.Content == "" && len(m.Attachments)+len(m.Forwards) == 0 && m.GuildID != 0 && !m.mentions(c.botID)
	switch {
	case in.Ambient && (withheld || c.intents&contentIntent == 0): // History may include content even without the intent.
		return nil, nil
	case in.Text != "":
	case withheld && m.botRole != 0:
		in.Unsupported = "mention of the bot's role, not of the bot"
	case withheld:
		in.Unsupported = "reply with its mention turned off"
	}
	var err error
	in.ReplyTo, err = c.replyAddress(ctx, channelInfo{ID: m.ChannelID, Type: m.ChannelType}, m.GuildID, m.Author.ID, m.ID)
	return []channel.Message{in}, err
}

// replyAddress returns the address for answering a person who wrote or clicked in a channel.
func (c *Channel) replyAddress(ctx context.Context, info channelInfo, guildID, userID, quote snowflake) (channel.Address, error) {
	if guildID == 0 {
		return channel.Address{Chat: userID.String(), Reply: info.ID.String()}, nil
	}
	to, err := c.groupAddress(ctx, info)
	if quote != 0 {
		to.Reply = quote.String()
	}
	return to, err
}

// tagPattern matches a mention and the space after it, or a custom emoji.
var tagPattern = regexp.MustCompile(`<@[!&]?(\d+)>( ?)|<a?(:\w+:)\d+>`)

// text returns the content with Discord's tags replaced by names, and without mentions of the bot.
func (m *message) text(bot snowflake) string {
	text := m.Content
	if m.Author.ID == bot {
		text = unescape(text)
	}
	names := map[snowflake]string{}
	for _, u := range m.Mentions {
		names[u.ID] = cmp.Or(u.DisplayName, u.Name)
	}
	return strings.TrimSpace(tagPattern.ReplaceAllStringFunc(text, func(tag string) string {
		parts := tagPattern.FindStringSubmatch(tag)
		id, space, emoji := parseSnowflake(parts[1]), parts[2], parts[3]
		switch {
		case emoji != "":
			return emoji
		case id == bot, id != 0 && id == m.botRole:
			return ""
		case names[id] != "":
			return "@" + names[id] + space
		}
		return tag
	}))
}
