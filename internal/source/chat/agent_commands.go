package chat

import (
	"fmt"
	"slices"
	"strings"

	"errand/internal/agent"
	"errand/internal/client"
	"errand/internal/core/identity"
	"errand/internal/text/markdown"
)

// maxDescribed is the most commands of an agent that /help describes. It only names those of a longer list.
const maxDescribed = 10

// CommandsIn describes the commands that someone may use in an API conversation: Errand's, and then its agent's.
// If agentName is set, it takes the place of the conversation's agent.
func (s *Service) CommandsIn(by identity.Principal, conversation Conversation, agentName string) ([]client.Command, error) {
	if !by.Can(identity.StartRuns) {
		return s.Commands(by), nil
	}
	req, err := s.apiRequest(by, conversation)
	if err != nil {
		return nil, err
	}
	if agentName != "" {
		req.conversation.Chosen = req.rights.Target(agentName)
	}
	own, err := req.agentCommands()
	return append(s.Commands(by), own...), err
}

// agentCommands lists the agent's own commands that the sender may use, and that none of Errand's hides.
func (req *request) agentCommands() (usable []client.Command, err error) {
	s, err := req.session()
	if s == nil || err != nil {
		return nil, err
	}
	offered := s.controls.Commands
	if len(offered) == 0 { // The agent has not listed any, so the config is all that is known.
		for _, name := range s.Config.AgentCommands {
			offered = append(offered, agent.OwnCommand{Name: name})
		}
	}
	for _, c := range offered {
		hiddenBy, _ := parseCommand("/" + c.Name)
		if hiddenBy == nil && (req.origin.AllowCommand || slices.Contains(s.Config.AgentCommands, c.Name)) {
			usable = append(usable, client.Command{Name: c.Name, Args: c.Args, Help: c.Help, Agent: s.name})
		}
	}
	return usable, nil
}

// describeAgentCommands returns the part of /help about the agent's commands, or "".
func (req *request) describeAgentCommands() (string, error) {
	if !req.rights.Can(identity.StartRuns) {
		return "", nil
	}
	own, err := req.agentCommands()
	if len(own) == 0 {
		return "", err
	}
	var names, lines []string
	for _, c := range own {
		names = append(names, markdown.InlineCode("/"+c.Name))
		usage := markdown.InlineCode(strings.TrimSpace("/" + c.Name + " " + c.Args))
		lines = append(lines, strings.TrimSuffix(usage+": "+asText(c.Help), ": "))
	}
	list := bullets(lines)
	if len(own) > maxDescribed {
		list = strings.Join(names, " ")
	}
	return "\n\n" + fmt.Sprintf(req.phrases.AgentCommands, markdown.InlineCode(own[0].Agent)) + "\n\n" + list, nil
}
