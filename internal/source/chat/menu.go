package chat

import (
	"cmp"
	"slices"
	"strings"

	"errand/internal/channel"
	"errand/internal/client"
	"errand/internal/core/domain"
	"errand/internal/core/identity"
	"errand/internal/core/run"
)

// This file decides what a platform's own menu lists. menu_keeper.go decides when.

// menuFor returns the menu of an origin's sender in its conversation. It has no commands for a stranger.
func (b *Bot) menuFor(origin run.Origin) (menu channel.Menu, err error) {
	rights, err := b.deps.Access.RightsOf(origin)
	if err != nil || rights.Role != identity.RoleViewer && !rights.Can(identity.StartRuns) {
		return menu, err
	}
	if b.channel.Limits().SharedMenu { // It lists what any member may use with the channel's own agent.
		rights.Principal, origin.Conversation = identity.Principal{Person: rights.Person, Role: identity.RoleMember}, ""
		rights.Binding = domain.Binding{Target: domain.Target{Agent: rights.Rules.Agent, Flow: rights.Rules.Flow}}
	} else {
		menu.Chat, menu.Sender = origin.ReplyTo.Address, origin.Sender
	}
	req, err := b.service.newRequest(rights, origin)
	if err != nil {
		return menu, err
	}
	commands := b.service.Commands(rights.Principal)
	if rights.Can(identity.StartRuns) {
		own, err := req.agentCommands()
		if err != nil {
			return menu, err
		}
		commands = append(commands, inMenus(own)...)
	}
	for _, c := range commands[:min(len(commands), channel.MaxMenuCommands)] {
		help := cmp.Or(menuText(c.Help), menuText("/"+c.Name))
		menu.Commands = append(menu.Commands, channel.MenuCommand{Name: channel.MenuName(c.Name), Args: menuText(c.Args), Help: help})
	}
	return menu, nil
}

// inMenus leaves out those of an agent's commands whose name in a menu would mean another command, or nothing.
func inMenus(own []client.Command) (listed []client.Command) {
	taken := map[string]bool{}
	for _, c := range own {
		taken[c.Name] = true
	}
	for _, c := range own {
		name := channel.MenuName(c.Name)
		if errands, _ := parseCommand("/" + name); errands == nil && strings.Trim(name, "_") != "" && (name == c.Name || !taken[name]) {
			listed, taken[name] = append(listed, c), true
		}
	}
	return listed
}

func menuText(text string) string {
	return channel.FitMenuText(strings.Join(strings.Fields(text), " "), channel.MaxMenuHelp)
}

// fromMenu gives one of the agent's commands its own name back, if text starts with the name that it has in a menu.
func (req *request) fromMenu(text string) (string, error) {
	word, args := cutWord(text)
	name, isCommand := strings.CutPrefix(word, "/")
	if _, hasMenu := req.bot.channel.(channel.MenuSetter); !hasMenu || !isCommand {
		return text, nil
	}
	own, err := req.agentCommands()
	own = inMenus(own)
	if i := slices.IndexFunc(own, func(c client.Command) bool { return channel.MenuName(c.Name) == name }); i >= 0 && own[i].Name != name {
		return strings.TrimSpace("/" + own[i].Name + " " + args), nil
	}
	return text, err
}
