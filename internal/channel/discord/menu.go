package discord

import (
	"cmp"
	"context"
	"net/http"

	"errand/internal/channel"
)

const (
	// These are the types of a slash command, and of an option that is a text.
	slashCommand = 1
	textOption   = 3
	// argumentsOption is the one option of each command. It has all that would follow the command's name in a message.
	argumentsOption = "text"
)

type menuCommand struct {
	Type    int           `json:"type"`
	Name    string        `json:"name"`
	Help    string        `json:"description"`
	Options []menuCommand `json:"options,omitempty"`
}

// SetMenu implements channel.MenuSetter. It replaces the application's global commands. A bot cannot give those
// to single people.
func (c *Channel) SetMenu(ctx context.Context, menu channel.Menu) error {
	application, err := c.application(ctx)
	if err != nil {
		return err
	}
	commands := []menuCommand{}
	for _, command := range menu.Commands {
		arguments := menuCommand{Type: textOption, Name: argumentsOption, Help: cmp.Or(command.Args, "…")}
		commands = append(commands, menuCommand{slashCommand, command.Name, command.Help, []menuCommand{arguments}})
	}
	return c.api.call(ctx, http.MethodPut, "/applications/"+application.ID.String()+"/commands", commands, nil)
}
