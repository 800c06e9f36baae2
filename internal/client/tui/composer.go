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
	// completions lists the completions of the word at the cursor.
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

// handleKey reports whether the composer used the key. The Enter key that sends a message is left to the
// caller.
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
	case name != "backspace": // Moving the cursor or browsing the history closes the completions.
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

// paste inserts text. If the text consists only of file paths, paste attaches those files.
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

// updateCompletions finds the completions of the word at the cursor.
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
				c.SetWord("")
				if strings.HasSuffix(path, "/") {
					c.insert("@" + path)
				} else {
					c.attach(path)
				}
			}})
		}
	}
	c.offers = menu{items: items}
}

// takeDraft returns the draft and clears the editor. It returns false if the draft is blank.
func (c *composer) take() (d draft, ok bool) {
	if strings.TrimSpace(c.Text()) == "" {
		return d, false
	}
	d.paths, c.offers = c.attachments.in(c.Text()), menu{}
	d.text = strings.TrimRight(c.Take(), " \n")
	return d, true
}

// restore puts an unsent draft back into the editor. If the user has started another draft, the unsent one is
// only in the history.
func (c *composer) restore(d draft) {
	if c.Text() == "" {
		c.Set(d.text)
	}
}

// view returns up to height lines of the editor, a line about attachments, and the cursor's position.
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
