package slack

import (
	"cmp"
	"slices"
	"strings"

	"errand/internal/channel"
)

// slackbot is the user who sends Slack's own notices.
const slackbot = "USLACKBOT"

// A message comes from an event or from history. Slack leaves out Channel in history.
type message struct {
	Type, Subtype, Channel, TS string
	User, Team, Text           string
	UserTeam                   string `json:"user_team"`
	BotID                      string `json:"bot_id"`
	Edited                     *struct{ TS string }
	Blocks                     []blockNode
	Files                      []file
	Attachments                []attachment
	Metadata                   metadata

	// These are the two versions of a message, in an event with the Subtype message_changed.
	Changed  *message `json:"message"`
	Previous *message `json:"previous_message"`

	Thread     string `json:"thread_ts"`
	ParentUser string `json:"parent_user_id"`

	// These fields are set on a thread's first message. Repliers may list fewer users than ReplierCount.
	ReplyCount   int      `json:"reply_count"`
	LatestReply  string   `json:"latest_reply"`
	Repliers     []string `json:"reply_users"`
	ReplierCount int      `json:"reply_users_count"`
}

// An attachment is a shared message, a link preview, or part of an app's message.
type attachment struct {
	Shared                bool   `json:"is_share"`
	Linked                bool   `json:"is_msg_unfurl"`
	AuthorName            string `json:"author_name"`
	AuthorID              string `json:"author_id"`
	Title, Text, Fallback string
	Files                 []file
	// Blocks holds a table that a person has pasted.
	Blocks []blockNode
}

// isFromPerson reports whether a person wrote m. It is false for edits, notices and messages from bots.
func (m *message) isFromPerson(self string) bool {
	return m.User != "" && m.User != self && m.User != slackbot && m.BotID == "" && !parseTimestamp(m.TS).IsZero() &&
		slices.Contains([]string{"", "file_share", "thread_broadcast", "me_message"}, m.Subtype) &&
		(m.Type != "app_mention" || m.Edited == nil)
}

// edited returns the new version of a person's message if m reports an edit of its text, and otherwise nil. Slack
// reports a link's preview and a new reply in the same way.
func (m *message) edited(self string) *message {
	after := m.Changed
	if m.Subtype != "message_changed" || after == nil || after.Edited == nil || !after.isFromPerson(self) ||
		m.Previous != nil && m.Previous.Text == after.Text || parseTimestamp(after.Edited.TS).Sub(parseTimestamp(after.TS)) > channel.MaxEditAge {
		return nil
	}
	after.Channel = m.Channel
	return after
}

func (m *message) isReply() bool { return m.Thread != "" && m.Thread != m.TS }

// isAddressedTo reports whether m is meant for the user with the id self.
func (m *message) isAddressedTo(self string) bool {
	return isDirect(m.Channel) || m.Type == "app_mention" || mentions(m.Text, self) || m.isReply() && m.ParentUser == self
}

// replyThread returns the thread in which to answer m. In a channel, a top-level message starts a new thread.
func (m *message) replyThread() string {
	switch {
	case m.isReply():
		return m.Thread
	case isDirect(m.Channel):
		return ""
	}
	return m.TS
}

func (m *message) toMessage(self *botInfo) channel.Message {
	out := channel.Message{
		ID:      m.TS,
		Sender:  m.User,
		ReplyTo: destination{m.Channel, m.replyThread(), m.User, cmp.Or(m.UserTeam, m.Team, self.Team)}.address(),
		Text:    plainText(m.Text, self.User),
		Ambient: !m.isAddressedTo(self.User),
	}
	out.Attachments, out.Unsupported = toAttachments(m.Files)
	if len(m.Files) == 1 && !m.Files[0].Transcription.Preview.HasMore && len(out.Attachments) == 1 && out.Attachments[0].Voice {
		if out.Heard = m.Files[0].Transcription.Preview.Content; out.Heard != "" {
			out.Attachments = nil
		}
	}
	var shared []channel.Quotation
	for _, a := range m.Attachments {
		if a.Shared || a.Linked {
			files, _ := toAttachments(a.Files)
			out.Attachments = append(out.Attachments, channel.AsQuoted(files)...)
			shared = append(shared, channel.Quotation{Author: cmp.Or(a.AuthorName, a.AuthorID), Text: plainText(a.Text, self.User)})
		} else if len(a.Blocks) > 0 && a.Blocks[0].Type == "table" {
			out.Text = channel.JoinLines(out.Text, blockText(a.Blocks))
		}
	}
	out.AddForwarded(shared...)
	return out
}

// fullText returns all text in m, including its attachments. For an app's message it reads the blocks,
// because the text field may be only a summary.
func (m *message) fullText(self string) string {
	text := plainText(m.Text, self)
	if !m.isFromPerson(self) {
		text = cmp.Or(blockText(m.Blocks), text)
	}
	lines := []string{text}
	for _, a := range m.Attachments {
		lines = append(lines, plainText(cmp.Or(strings.TrimSpace(a.Title+"\n"+a.Text), a.Fallback), self))
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

func toAttachments(files []file) (list []channel.Attachment, unsupported string) {
	for _, f := range files {
		switch {
		case f.ID == "", f.Mode == "tombstone", f.Mode == "hidden_by_limit":
		case f.External:
			unsupported = "file from another service"
		default:
			list = append(list, channel.Attachment{Ref: f.ID, Name: f.Name, MediaType: f.Mimetype, Size: f.Size, Voice: f.Subtype == "slack_audio"})
		}
	}
	return list, unsupported
}

// A click is the payload of an interactive envelope.
type click struct {
	Type string
	User struct {
		ID   string
		Team string `json:"team_id"`
	}
	Channel struct{ ID string }
	Message message
	Actions []struct {
		Value string
		TS    string `json:"action_ts"`
	}
}

func (c *click) isButton() bool {
	return c.Type == "block_actions" && c.User.ID != "" && c.Channel.ID != "" && len(c.Actions) == 1 && c.Actions[0].Value != ""
}

func (c *click) toMessage(self *botInfo) channel.Message {
	at := destination{conversation: c.Channel.ID, user: c.User.ID, team: cmp.Or(c.User.Team, self.Team)}
	if c.Message.isReply() {
		at.thread = c.Message.Thread
	}
	return channel.Message{ID: "click-" + c.User.ID + "-" + c.Actions[0].TS, Sender: c.User.ID, ReplyTo: at.address(), Text: c.Actions[0].Value}
}
