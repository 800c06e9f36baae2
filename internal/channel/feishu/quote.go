package feishu

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"errand/internal/channel"
	"errand/internal/text/markdown"
)

const (
	// lookupTimeout leaves time to store a message within the three seconds that an acknowledgement may take.
	lookupTimeout = 2 * time.Second
	// kindMerged is the type of a message that holds several forwarded messages.
	kindMerged = "merge_forward"
)

// A fetchedMessage is a message as the HTTP API returns it.
type fetchedMessage struct {
	Type     string `json:"msg_type"`
	Deleted  bool
	Sender   struct{ ID string }
	Body     struct{ Content string }
	Mentions mentions
	// MergedInto is the id of the merged forward that holds this message, if any.
	MergedInto string `json:"upper_message_id"`
}

// addReferencedMessages fetches the messages that in forwards or replies to, and its sender's name, because the
// event holds only ids. If that fails, in goes to the inbox without them.
func (l *listener) addReferencedMessages(ctx context.Context, in *inboundMessage) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	if in.isMerged {
		if err := l.addForwarded(ctx, in); err != nil {
			l.log.Warn("the messages inside a merged forward could not be read", "message", in.ID, "error", err)
		}
	}
	if in.parentID != "" {
		if err := l.addQuote(ctx, in); err != nil {
			l.log.Warn("a message goes on without the one that it quotes", "message", in.ID, "error", err)
		}
	}
	if in.needsName() {
		in.SenderName = l.nameOf(ctx, in.Sender)
	}
}

func (in *inboundMessage) needsName() bool { return in.ReplyTo.Group && !in.Ambient && !in.isClick }

// nameOf returns a person's name, or "" if the app may not read it.
func (c *Channel) nameOf(ctx context.Context, id string) string {
	return c.names.Get(ctx, id, func(ctx context.Context) (string, error) {
		var response struct {
			Data struct{ User struct{ Name string } }
		}
		err := c.api.call(ctx, http.MethodGet, "/contact/v3/users/"+id+"?user_id_type=open_id", nil, &response)
		return response.Data.User.Name, err
	})
}

// addForwarded fills in the content of a merged forward. Until that succeeds, the message is Unsupported.
func (l *listener) addForwarded(ctx context.Context, in *inboundMessage) error {
	items, err := l.fetchMessage(ctx, in.ID)
	if forwarded := l.mergedMessages(items); len(forwarded) > 0 {
		in.Unsupported = ""
		in.AddForwarded(forwarded...)
	}
	return err
}

// addQuote adds the message that in replies to. In a thread, that is always the thread's first message.
func (l *listener) addQuote(ctx context.Context, in *inboundMessage) error {
	items, err := l.fetchMessage(ctx, in.parentID)
	if len(items) == 0 {
		return err
	}
	parent := items[0]
	if parent.Sender.ID == l.api.appID {
		in.Ambient = false
	}
	// A thread's first message that mentions the bot has reached the agent already.
	if parent.Deleted || in.parentID == in.ReplyTo.Thread && parent.Mentions.contains(l.bot.OpenID) {
		return nil
	}
	quoted := readContent(in.parentID, parent.Type, parent.Body.Content, parent.Mentions, l.bot.OpenID)
	in.Quote = strings.ReplaceAll(quoted.Text+quoted.Heard, markdown.ZeroWidthSpace, "")
	in.AddQuote(l.mergedMessages(items)...)
	in.Attachments = append(in.Attachments, channel.AsQuoted(quoted.Attachments)...)
	return nil
}

// fetchMessage returns a message. For a merged forward, the messages inside it follow.
func (l *listener) fetchMessage(ctx context.Context, id string) ([]fetchedMessage, error) {
	if !isValidID(id) {
		return nil, errInvalidID
	}
	var response struct {
		Data struct{ Items []fetchedMessage }
	}
	if err := l.api.call(ctx, http.MethodGet, "/im/v1/messages/"+id+"?card_msg_content_type=user_card_content", nil, &response); err != nil {
		return nil, err
	}
	return response.Data.Items, nil
}

// mergedMessages returns the text of the items that are inside a merged forward. Feishu does not let a bot
// download their files, so a message without text appears as its type, such as "[image]".
func (l *listener) mergedMessages(items []fetchedMessage) (merged []channel.Quotation) {
	for _, item := range items {
		if item.MergedInto != "" && item.Type != kindMerged {
			text := readContent("", item.Type, item.Body.Content, item.Mentions, l.bot.OpenID).Text
			merged = append(merged, channel.Quotation{Author: item.Sender.ID, Text: cmp.Or(text, "["+item.Type+"]")})
		}
	}
	return merged
}
