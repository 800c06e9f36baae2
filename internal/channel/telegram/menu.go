package telegram

import (
	"context"
	"strconv"

	"errand/internal/channel"
)

const (
	// maxMenuBytes limits all names and descriptions together. Telegram documents no such limit, but refuses
	// a menu that is not much larger.
	maxMenuBytes = 4000
	// minMenuHelp is how short descriptions get, in characters, before commands are left out.
	minMenuHelp = 20
)

type menuCommand struct {
	Name string `json:"command"`
	Help string `json:"description"`
}

type menuScope struct {
	Type string `json:"type"`
	Chat string `json:"chat_id"`
	User int64  `json:"user_id,omitempty"`
}

// SetMenu implements channel.MenuSetter. The menu hides one that was set with BotFather, for this person only.
func (c *Channel) SetMenu(ctx context.Context, menu channel.Menu) error {
	return c.migrations.send(menu.Chat.Chat, func(chat string) (err error) {
		scope := menuScope{Type: "chat", Chat: chat}
		if menu.Chat.Group {
			scope.Type = "chat_member"
			if scope.User, err = strconv.ParseInt(menu.Sender, 10, 64); err != nil {
				return channel.Refuse(channel.Rejected, err)
			}
		}
		_, err = call[bool](ctx, c.api, "setMyCommands", struct {
			Commands []menuCommand `json:"commands"`
			Scope    menuScope     `json:"scope"`
		}{fitMenu(menu.Commands), scope}, queryTimeout)
		return err
	})
}

// fitMenu shortens the descriptions until the commands fit, and then leaves out the last ones.
func fitMenu(commands []channel.MenuCommand) (fitted []menuCommand) {
	for length := channel.MaxMenuHelp; length >= minMenuHelp && len(fitted) < len(commands); length -= 10 {
		fitted = nil
		room := maxMenuBytes
		for _, command := range commands {
			help := channel.FitMenuText(command.Help, length)
			if room -= len(command.Name) + len(help); room >= 0 {
				fitted = append(fitted, menuCommand{command.Name, help})
			}
		}
	}
	return fitted
}
