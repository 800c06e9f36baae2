package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"errand/internal/channel"
)

// Another program may use the same application. Errand changes and answers only the commands that have its mark.

const (
	// These are the types of a slash command, and of an option that is a text.
	slashCommand = 1
	textOption   = 3
	// argumentsOption is the one option of each command. It has all that would follow the command's name in a message.
	argumentsOption = "text"
	// ownMark ends the description of that option. Later releases must know it too.
	ownMark = " (Errand)"
)

type menuCommand struct {
	Type    int           `json:"type"`
	Name    string        `json:"name"`
	Help    string        `json:"description"`
	Options []menuCommand `json:"options,omitempty"`
}

func newMenuCommand(command channel.MenuCommand) menuCommand {
	args := channel.FitMenuText(cmp.Or(command.Args, "…"), channel.MaxMenuHelp-len(ownMark))
	return menuCommand{slashCommand, command.Name, command.Help, []menuCommand{{Type: textOption, Name: argumentsOption, Help: args + ownMark}}}
}

func (m menuCommand) isOwn() bool {
	return len(m.Options) == 1 && m.Options[0].Name == argumentsOption && strings.HasSuffix(m.Options[0].Help, ownMark)
}

func commandsRoute(application snowflake) string {
	return "/applications/" + application.String() + "/commands"
}

// SetMenu implements channel.MenuSetter. It sets global commands, because a bot cannot give any to single people.
// Discord takes only the whole list, so the commands of other programs are sent back unchanged. They keep their names.
func (c *Channel) SetMenu(ctx context.Context, menu channel.Menu) error {
	application, err := c.application(ctx)
	if err != nil {
		return err
	}
	var present, all []json.RawMessage
	if err := c.api.call(ctx, http.MethodGet, commandsRoute(application.ID)+"?with_localizations=true", nil, &present); err != nil {
		return err
	}
	taken := map[string]bool{}
	for _, raw := range present {
		var command menuCommand
		if err := json.Unmarshal(raw, &command); err != nil {
			return fmt.Errorf("read the application's commands: %w", err)
		}
		if command.isOwn() {
			continue
		}
		if all = append(all, raw); command.Type == slashCommand { // Other types have names and limits of their own.
			taken[command.Name] = true
		}
	}
	for _, command := range menu.Commands {
		if !taken[command.Name] && len(taken) < channel.MaxMenuCommands {
			all, taken[command.Name] = append(all, json.RawMessage(channel.EncodeJSON(newMenuCommand(command)))), true
		}
	}
	return c.api.call(ctx, http.MethodPut, commandsRoute(application.ID), all, nil)
}

// isOwnCommand reports whether Errand has made a command. Discord refuses the lookup if it is deleted, or is one server's.
func (c *Channel) isOwnCommand(ctx context.Context, application, id snowflake) (bool, error) {
	var command menuCommand
	err := c.getWithRetry(ctx, commandsRoute(application)+"/"+id.String(), &command)
	if err != nil && !channel.IsRefusal(err, channel.Rejected) {
		return false, fmt.Errorf("look up command %s: %w", id, err)
	}
	return command.isOwn(), nil
}
