package slack

import (
	"context"
	"errors"
	"strings"

	"errand/internal/channel"
)

// A destination is an address in Slack's terms.
type destination struct {
	// conversation is the id of a channel or a direct chat. thread is the ts of a thread's first message.
	conversation, thread string
	// user and team identify the person who is being answered. They may be empty.
	user, team string
}

func isConversation(id string) bool { return id != "" && strings.ContainsAny(id[:1], "CGD") }

func isDirect(conversation string) bool { return strings.HasPrefix(conversation, "D") }

func (p destination) address() channel.Address {
	to := channel.Address{Chat: p.conversation, Thread: p.thread, Group: true, Reply: p.conversation + "/" + p.user + "/" + p.team}
	if isDirect(p.conversation) {
		to.Chat, to.Group = p.user, false
	}
	return to
}

// resolve converts an address to a destination. If the address is only a person's id, it asks Slack for the
// direct chat. Every error is a Refusal.
func (c *Channel) resolve(ctx context.Context, to channel.Address) (destination, error) {
	if reply := strings.Split(to.Reply, "/"); len(reply) == 3 {
		return destination{conversation: reply[0], thread: to.Thread, user: reply[1], team: reply[2]}, nil
	}
	if isConversation(to.Chat) {
		return destination{conversation: to.Chat, thread: to.Thread}, nil
	}
	if strings.Contains(to.Chat, ",") { // Slack would open a group chat with all of them.
		return destination{}, channel.Refuse(channel.Rejected, errors.New("an address on Slack is the id of one person or channel"))
	}
	var opened struct{ Channel struct{ ID string } }
	err := c.botAPI.call(ctx, "conversations.open", params{"users": to.Chat}, &opened)
	if err == nil && opened.Channel.ID == "" {
		err = errors.New("conversations.open: Slack's answer names no chat")
	}
	return destination{conversation: opened.Channel.ID, thread: to.Thread}, channel.AsRefusal(err)
}
