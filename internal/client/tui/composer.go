package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"errand/internal/client"
	"errand/internal/client/tui/cells"
	"errand/internal/client/tui/editor"
)

// A draft is the text of a message, with the paths of its attachments.
type draft struct {
	text  string
	paths []string
}

// A composer is the message editor, with completion and attachments.
type composer struct {
	*session
	editor.Editor
	attachments attachments
	commands    []client.Command
	// loadCommands asks for the commands of the open conversation, which change with its agent's session.
	loadCommands func()
	// completions lists the completions of the word at the cursor.
	completions menu
}

func newComposer(s *session, options Options) *composer {
	return &composer{session: s, attachments: attachments{dir: cmp.Or(options.Dir, ".")}}
}

func (c *composer) setCommands(commands []client.Command) {
	if !slices.Equal(commands, c.commands) {
		c.commands = commands
		c.updateCompletions()
	}
}

// handleKey reports whether the composer used the key. The Enter key that sends a message is left to the
// caller.
func (c *composer) handleKey(key tea.KeyPressMsg) bool {
	name, completing := key.String(), len(c.completions.items) > 0
	switch {
	case completing && name == "esc":
		c.completions = menu{}
		return true
	case completing && (name == "up" || name == "down"):
		return c.completions.handleKey(name)
	case completing && (name == "tab" || name == "enter" && !c.commandIsTyped()):
		c.completions.selected().onSelect()
	case name == "alt+enter" || name == "shift+enter" || name == "ctrl+j":
		c.insert("\n")
	case name == "space":
		c.attachments.attach(c.Word(), c.showError)
		c.insert(" ")
	case key.Text != "":
		if c.insert(key.Text); c.Text() == "/" {
			c.loadCommands()
		}
	case !c.HandleKey(name):
		return false
	case name != "backspace": // Moving the cursor or browsing the history closes the completions.
		c.completions = menu{}
		return true
	}
	c.updateCompletions()
	return true
}

func (c *composer) commandIsTyped() bool { return c.Text() == c.completions.selected().key }

func (c *composer) insert(text string) {
	if err := c.Insert(text); err != nil {
		c.showError(err)
	}
}

// paste inserts text. If the text consists only of file paths, paste attaches those files.
func (c *composer) paste(text string) {
	c.completions = menu{}
	if word := c.Word(); (word == "" || word == "@") && !c.isCommand() {
		if paths := c.attachments.pastedPaths(text); paths != nil {
			c.SetWord("")
			for _, path := range paths {
				c.attach(path)
			}
			return
		}
	}
	c.insert(text)
}

func (c *composer) isCommand() bool {
	name, _, _ := strings.Cut(c.Text(), " ")
	return slices.ContainsFunc(c.commands, func(command client.Command) bool { return "/"+command.Name == name })
}

func (c *composer) attach(path string) {
	c.attachments.attach("@"+path, c.showError)
	c.insert("@" + path + " ")
}

// updateCompletions finds the completions of the word at the cursor.
func (c *composer) updateCompletions() {
	var items []menuItem
	word := c.Word()
	if typed, ok := strings.CutPrefix(word, "/"); ok && word == c.Text() {
		for _, command := range c.commands {
			if name := "/" + command.Name; strings.HasPrefix(command.Name, strings.ToLower(typed)) {
				items = append(items, menuItem{key: name, label: cells.Line{cells.Plain.Span(name), cells.Muted.Span(" " + command.Args)},
					detail: command.Help, onSelect: func() { c.SetWord(name + " ") }})
			}
		}
	}
	if typed, ok := strings.CutPrefix(word, "@"); ok {
		for _, path := range c.attachments.complete(typed) {
			items = append(items, menuItem{key: path, label: cells.Plain.Line(path), onSelect: func() {
				c.SetWord("")
				if strings.HasSuffix(path, "/") {
					c.insert("@" + path)
				} else {
					c.attach(path)
				}
			}})
		}
	}
	c.completions = menu{items: items}
}

// takeDraft returns the draft and clears the editor. It returns false if the draft is blank.
func (c *composer) takeDraft() (d draft, ok bool) {
	if strings.TrimSpace(c.Text()) == "" {
		return d, false
	}
	d.paths, c.completions = c.attachments.pathsIn(c.Text()), menu{}
	d.text = strings.TrimRight(c.Submit(), " \n")
	return d, true
}

// restore puts an unsent draft back into the editor. If the user has started another draft, the unsent one is
// only in the history.
func (c *composer) restore(d draft) {
	if c.Text() == "" {
		c.SetText(d.text)
	}
}

// view returns up to height lines of the editor, a line about attachments, and the cursor's position.
func (c *composer) view(layout cells.Layout, height int) (lines []cells.Line, x, y int) {
	lines, x, y, total := c.View(layout.Narrow(2), height)
	lines = cells.Prefix((cells.Accent | cells.Bold).Line("❯ "), cells.Line{cells.Spaces(2)}, lines)
	var details []string
	if total > height {
		details = append(details, fmt.Sprintf("%d lines", total))
	}
	if names := baseNames(c.attachments.pathsIn(c.Text())); len(names) > 0 {
		details = append(details, "attached: "+strings.Join(names, ", "))
	}
	if len(details) > 0 {
		lines = append(lines, cells.Muted.Line("  "+strings.Join(details, " · ")))
	}
	return lines, x + 2, y
}
