package discord

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"errand/internal/channel"
)

type role struct {
	ID   snowflake `json:"id"`
	Tags struct {
		BotID snowflake `json:"bot_id"`
	} `json:"tags"`
}

// mentionedBotRole returns the bot's own role if m mentions it, or zero. Discord gives a bot a role with the
// bot's name, and offers both to a person who types that name. Roles that the bot shares do not count.
func (c *Channel) mentionedBotRole(ctx context.Context, m *message) (snowflake, error) {
	if m.GuildID == 0 || !m.isFromPerson() {
		return 0, nil
	}
	fetchRoles := sync.OnceValues(func() (roles []role, err error) {
		err = c.getWithRetry(ctx, "/guilds/"+m.GuildID.String()+"/roles", &roles)
		return roles, err
	})
	for _, id := range m.MentionedRoles {
		bot, err := c.roleBots.get(id, func() (snowflake, error) {
			roles, err := fetchRoles()
			if i := slices.IndexFunc(roles, func(r role) bool { return r.ID == id }); i >= 0 {
				return roles[i].Tags.BotID, err
			}
			return 0, err
		})
		switch {
		case channel.IsRefusal(err, channel.Rejected): // A server that the bot has left must not block other messages.
		case err != nil:
			return 0, fmt.Errorf("look up the roles of server %s: %w", m.GuildID, err)
		case bot == c.botID:
			return id, nil
		}
	}
	return 0, nil
}
