package slack

import (
	"cmp"
	"context"
	"regexp"

	"errand/internal/channel"
)

// namesScope lets the bot read people's names. Without it they appear by their ids.
const namesScope = "users:read"

// maxNamedMentions is how many of a message's mentions are looked up.
const maxNamedMentions = 10

var bareMention = regexp.MustCompile(`<@(\w+)>`)

func (c *Channel) nameOf(ctx context.Context, user string) string {
	return c.names.Get(ctx, user, func(ctx context.Context) (string, error) {
		var info struct {
			User struct {
				Profile struct {
					Display string `json:"display_name"`
					Real    string `json:"real_name"`
				}
			}
		}
		err := c.botAPI.call(ctx, "users.info", params{"user": user}, &info)
		return cmp.Or(info.User.Profile.Display, info.User.Profile.Real), err
	})
}

// toNamedMessage is like toMessage, and adds the names of the people who are mentioned and, in a group, of the sender.
func (l *listener) toNamedMessage(ctx context.Context, m message) channel.Message {
	if !m.isAddressedTo(l.bot.User) {
		return m.toMessage(l.bot)
	}
	left := maxNamedMentions
	m.Text = bareMention.ReplaceAllStringFunc(m.Text, func(tag string) string {
		user := tag[len("<@") : len(tag)-1]
		if user == l.bot.User || left == 0 {
			return tag
		}
		left--
		return "<@" + user + "|" + escaper.Replace(l.nameOf(ctx, user)) + ">"
	})
	out := m.toMessage(l.bot)
	if out.ReplyTo.Group {
		out.SenderName = l.nameOf(ctx, m.User)
	}
	return out
}
