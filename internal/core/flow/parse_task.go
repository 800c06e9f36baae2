package flow

import (
	"maps"
	"slices"
	"strings"

	"errand/internal/config"
	"errand/internal/config/yamlfile"
	"errand/internal/core/setting"
)

func (p *parser) parseAgent(n *node, where exprContext) *Agent {
	turn := &Agent{
		Name:    p.parseAgentName(n.Get("agent"), "agent"),
		Prompt:  p.parseRequiredText(p.requireKey(n, "an agent step", "prompt"), "prompt", where),
		Dir:     p.parseRequiredText(n.Get("dir"), "dir", where),
		Schema:  p.parseSchema(n.Get("schema"), "schema"),
		Session: p.parseWord(n.Get("session"), "session"),
	}
	for _, name := range setting.Names() {
		turn.Settings.Set(name, p.parseWord(n.Get(string(name)), string(name)))
	}
	if list := n.Get("effects"); list != nil && list.Kind == yamlfile.Scalar {
		p.addFault(list, "effects must be a list; write it in brackets with ordinary commas, as in [read, write]")
	} else if p.expectKind(list, yamlfile.List, "effects") {
		turn.Effects = make([]string, len(list.Items))
		granted, known := p.env.Agents[turn.Name]
		for i, item := range list.Items {
			effect := p.parseChoice(item, "an effect", effects...)
			if known && effect != "" && !slices.Contains(granted, effect) {
				p.addFault(item, "the agent %q is not granted %s; a step can narrow its agent's effects, never widen them", turn.Name, effect)
			}
			turn.Effects[i] = effect
		}
	}
	return turn
}

func (p *parser) parseAgentName(n *node, key string) string {
	name := p.parseWord(n, key)
	if _, known := p.env.Agents[name]; !known && name != "" && p.env.Agents != nil {
		p.addFault(n, "unknown agent %q%s", name, suggestOrList(name, slices.Collect(maps.Keys(p.env.Agents))))
	}
	return name
}

func (p *parser) parseRun(n *node, where exprContext) *Run {
	run := &Run{
		Dir:    p.parseRequiredText(n.Get("dir"), "dir", where),
		Stdin:  p.parseText(n.Get("stdin"), "stdin", where),
		Schema: p.parseSchema(n.Get("schema"), "schema"),
	}
	switch command := n.Get("run"); {
	case command.Kind == yamlfile.Scalar:
		run.Script = p.parseScript(command)
	case len(command.Items) == 0:
		p.addFault(command, "run needs a list of a program and its arguments, or a shell script")
	default:
		run.Argv = append(run.Argv, p.parseRequiredText(command.Items[0], "the program", where))
		for _, argument := range command.Items[1:] {
			run.Argv = append(run.Argv, p.parseText(argument, "an argument", where))
		}
	}
	if env := n.Get("env"); p.expectKind(env, yamlfile.Map, "env") {
		run.Env = make(map[string]*Value, len(env.Entries))
		for _, entry := range env.Entries {
			name := entry.Key.Text
			if !config.IsVariableName(name) {
				p.addFault(entry.Key, "%q cannot name an environment variable; use letters, digits and _", name)
			}
			run.Env[name] = p.parseText(entry.Value, name, exprContext{where.step, inEnv})
		}
	}
	return run
}

func (p *parser) parseScript(n *node) string {
	if !p.requireText(n, "run") {
		return ""
	}
	if open := strings.Index(n.Text, "{{"); open >= 0 && strings.Contains(n.Text[open:], "}}") {
		p.addFaultAt(p.positionsOf(n)[open], `a shell script cannot hold {{ }}, since the shell would run the value as code; `+
			`pass it in env and write "$NAME", or make run a list`)
	}
	return n.Text
}

func (p *parser) parseQuestion(n *node, kind string, where exprContext) Question {
	question := Question{Text: p.parseRequiredText(n.Get(kind), kind, where), To: p.parseAddress(n.Get("to"), where)}
	by := n.Get("by")
	if by == nil || by.Kind != yamlfile.List {
		if text := p.parseRequiredText(by, "by", where); text != nil {
			question.By = &Value{sendersTerm{text.root}}
		}
		return question
	}
	if len(by.Items) == 0 {
		p.addFault(by, "by needs at least one sender")
	}
	var senders listTerm
	for _, item := range by.Items {
		if sender := p.parseRequiredText(item, "a sender", where); sender != nil {
			senders = append(senders, sender.root)
		}
	}
	question.By = &Value{sendersTerm{senders}}
	return question
}

// parseAddress parses a template for CHANNEL/CHAT, and checks the part before its first expression.
func (p *parser) parseAddress(n *node, where exprContext) *Value {
	to := p.parseRequiredText(n, "to", where)
	if to == nil {
		return nil
	}
	fixed, _, computed := strings.Cut(n.Text, "{{")
	channel, chat, split := strings.Cut(fixed, "/")
	if !computed && (channel == "" || chat == "") {
		p.addFault(n, "to must be CHANNEL/CHAT, as in work/zhangsan")
	} else if split && p.env.Channels != nil && !slices.Contains(p.env.Channels, channel) {
		p.addFault(n, "unknown channel %q%s", channel, suggestOrList(channel, p.env.Channels))
	}
	return to
}
