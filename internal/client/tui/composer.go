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

// A draft is a message's text, and the files that go with it.
type draft struct {
	text  string
	paths []string
}

// A composer is the editor, with completion and attachments.
type composer struct {
	*session
	editor.Editor
	attachments attachments
	commands    []client.Command
	// offers are the completions of the word at the cursor.
	offers menu
}

func newComposer(s *session, options Options) *composer {
	c := &composer{session: s, attachments: attachments{dir: cmp.Or(options.Dir, ".")}}
	request(s.ctx, s, func(api *client.Client) ([]client.Command, error) { return client.Collect(api.Commands(s.ctx)) },
		func(commands []client.Command) {
			c.commands = commands
			c.offer()
		})
	return c
}

// press handles any key but the Enter that sends, and reports whether it meant something here.
func (c *composer) press(key tea.KeyPressMsg) bool {
	name, offering := key.String(), len(c.offers.items) > 0
	switch {
	case offering && name == "esc":
		c.offers = menu{}
		return true
	case offering && (name == "up" || name == "down"):
		return c.offers.press(name)
	case offering && (name == "tab" || name == "enter" && !c.commandIsTyped()):
		c.offers.selected().pick()
	case name == "alt+enter" || name == "shift+enter" || name == "ctrl+j":
		c.insert("\n")
	case name == "space":
		c.attachments.claim(c.Word(), c.complain)
		c.insert(" ")
	case key.Text != "":
		c.insert(key.Text)
	case !c.Press(name):
		return false
	case name != "backspace": // moving about, above all through the history, offers nothing
		c.offers = menu{}
		return true
	}
	c.offer()
	return true
}

func (c *composer) commandIsTyped() bool { return c.Text() == c.offers.selected().key }

func (c *composer) insert(text string) {
	if err := c.Insert(text); err != nil {
		c.complain(err)
	}
}

// paste attaches the files that a text names, if it is nothing but their paths.
func (c *composer) paste(text string) {
	c.offers = menu{}
	if word := c.Word(); (word == "" || word == "@") && !c.isCommand() {
		if paths := c.attachments.pasted(text); paths != nil {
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
	c.attachments.claim("@"+path, c.complain)
	c.insert("@" + path + " ")
}

// offer finds the completions of the word at the cursor.
func (c *composer) offer() {
	var items []item
	word := c.Word()
	if typed, ok := strings.CutPrefix(word, "/"); ok && word == c.Text() {
		for _, command := range c.commands {
			if name := "/" + command.Name; strings.HasPrefix(command.Name, strings.ToLower(typed)) {
				items = append(items, item{key: name, label: cells.Line{cells.Plain.Span(name), cells.Muted.Span(" " + command.Args)},
					detail: command.Help, pick: func() { c.SetWord(name + " ") }})
			}
		}
	}
	if typed, ok := strings.CutPrefix(word, "@"); ok {
		for _, path := range c.attachments.complete(typed) {
			items = append(items, item{key: path, label: cells.Plain.Line(path), pick: func() {
				if c.SetWord(""); strings.HasSuffix(path, "/") {
					c.insert("@" + path)
				} else {
					c.attach(path)
				}
			}})
		}
	}
	c.offers = menu{items: items}
}

// take empties the editor. It reports false if there was nothing to send.
func (c *composer) take() (d draft, ok bool) {
	if strings.TrimSpace(c.Text()) == "" {
		return d, false
	}
	d.paths, c.offers = c.attachments.in(c.Text()), menu{}
	d.text = strings.TrimRight(c.Take(), " \n")
	return d, true
}

// restore gives back a draft that was not taken. If another has been begun, the history still has it.
func (c *composer) restore(d draft) {
	if c.Text() == "" {
		c.Set(d.text)
	}
}

// view returns the editor in up to height lines, then the attachments, and the cursor's cell.
func (c *composer) view(ruler cells.Ruler, height int) (lines []cells.Line, x, y int) {
	lines, x, y, total := c.View(ruler.Less(2), height)
	lines = cells.Hang((cells.Accent | cells.Bold).Line("❯ "), cells.Line{cells.Spaces(2)}, lines)
	var about []string
	if total > height {
		about = append(about, fmt.Sprintf("%d lines", total))
	}
	if names := c.attachments.names(c.Text()); len(names) > 0 {
		about = append(about, "attached: "+strings.Join(names, ", "))
	}
	if len(about) > 0 {
		lines = append(lines, cells.Muted.Line("  "+strings.Join(about, " · ")))
	}
	return lines, x + 2, y
}
