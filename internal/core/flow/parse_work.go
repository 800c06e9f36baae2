package flow

import (
	"maps"
	"slices"
	"strings"

	"errand/internal/config/yamlfile"
)

func (p *parser) agent(n *node, here site) *Agent {
	turn := &Agent{
		Name:    p.agentName(n.Get("agent"), "agent"),
		Prompt:  p.message(p.need(n, "an agent step", "prompt"), "prompt", here),
		Dir:     p.message(n.Get("dir"), "dir", here),
		Schema:  p.schema(n.Get("schema"), "schema"),
		Session: p.word(n.Get("session"), "session"),
	}
	if list := n.Get("effects"); list != nil && list.Kind == yamlfile.Scalar {
		p.fault(list, "effects must be a list; write it in brackets with ordinary commas, as in [read, write]")
	} else if p.is(list, yamlfile.List, "effects") {
		turn.Effects = make([]string, len(list.Items))
		granted, known := p.around.Agents[turn.Name]
		for i, item := range list.Items {
			effect := p.choice(item, "an effect", effects...)
			if known && effect != "" && !slices.Contains(granted, effect) {
				p.fault(item, "the agent %q is not granted %s; a step can narrow its agent's effects, never widen them", turn.Name, effect)
			}
			turn.Effects[i] = effect
		}
	}
	return turn
}

func (p *parser) agentName(n *node, key string) string {
	name := p.word(n, key)
	if _, known := p.around.Agents[name]; !known && name != "" && p.around.Agents != nil {
		p.fault(n, "unknown agent %q%s", name, hint(name, slices.Collect(maps.Keys(p.around.Agents))))
	}
	return name
}

func (p *parser) run(n *node, here site) *Run {
	run := &Run{
		Dir:    p.message(n.Get("dir"), "dir", here),
		Stdin:  p.text(n.Get("stdin"), "stdin", here),
		Schema: p.schema(n.Get("schema"), "schema"),
	}
	switch command := n.Get("run"); {
	case command.Kind == yamlfile.Scalar:
		run.Script = p.script(command)
	case len(command.Items) == 0:
		p.fault(command, "run needs a list of a program and its arguments, or a shell script")
	default:
		run.Argv = append(run.Argv, p.message(command.Items[0], "the program", here))
		for _, argument := range command.Items[1:] {
			run.Argv = append(run.Argv, p.text(argument, "an argument", here))
		}
	}
	if env := n.Get("env"); p.is(env, yamlfile.Map, "env") {
		run.Env = make(map[string]*Value, len(env.Entries))
		for _, entry := range env.Entries {
			name := entry.Key.Text
			if !isVariable(name) {
				p.fault(entry.Key, "%q cannot name an environment variable; use letters, digits and _", name)
			}
			run.Env[name] = p.text(entry.Value, name, site{here.step, inEnv})
		}
	}
	return run
}

func (p *parser) script(n *node) string {
	if !p.filled(n, "run") {
		return ""
	}
	if open := strings.Index(n.Text, "{{"); open >= 0 && strings.Contains(n.Text[open:], "}}") {
		p.faultAt(p.locate(n)[open], `a shell script cannot hold {{ }}, since the shell would run the value as code; `+
			`pass it in env and write "$NAME", or make run a list`)
	}
	return n.Text
}

func (p *parser) question(n *node, kind string, here site) Question {
	question := Question{Text: p.message(n.Get(kind), kind, here), To: p.address(n.Get("to"), here)}
	by := n.Get("by")
	if by == nil || by.Kind != yamlfile.List {
		if text := p.message(by, "by", here); text != nil {
			question.By = &Value{sendersTerm{text.root}}
		}
		return question
	}
	if len(by.Items) == 0 {
		p.fault(by, "by needs at least one sender")
	}
	var senders listTerm
	for _, item := range by.Items {
		if sender := p.message(item, "a sender", here); sender != nil {
			senders = append(senders, sender.root)
		}
	}
	question.By = &Value{sendersTerm{senders}}
	return question
}

// address reads CHANNEL/CHAT, and checks as much of it as is fixed.
func (p *parser) address(n *node, here site) *Value {
	to := p.message(n, "to", here)
	if to == nil {
		return nil
	}
	fixed, _, computed := strings.Cut(n.Text, "{{")
	channel, chat, split := strings.Cut(fixed, "/")
	if !computed && (channel == "" || chat == "") {
		p.fault(n, "to must be CHANNEL/CHAT, as in work/zhangsan")
	} else if split && p.around.Channels != nil && !slices.Contains(p.around.Channels, channel) {
		p.fault(n, "unknown channel %q%s", channel, hint(channel, p.around.Channels))
	}
	return to
}
