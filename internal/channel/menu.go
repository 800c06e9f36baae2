package channel

import (
	"context"
	"strings"
	"sync"
	"unicode/utf8"

	"errand/internal/text/redact"
)

// The limits that every platform with a menu accepts. Lengths are in characters.
const (
	MaxMenuCommands = 100
	MaxMenuName     = 32
	MaxMenuHelp     = 100
)

// A MenuSetter is a Channel that can list commands in the platform's own menu. A command that a person picks
// there arrives as a Message with the text "/NAME ARGUMENTS".
type MenuSetter interface {
	// SetMenu makes one attempt to replace a menu. See Refusal for its errors.
	SetMenu(ctx context.Context, menu Menu) error
}

// A MenuKeeper is a Receiver that sets menus. Link runs it for as long as it listens to a MenuSetter.
type MenuKeeper interface {
	KeepMenus(ctx context.Context, platform MenuSetter)
}

// A Menu lists the commands that one person may use in one chat. With Limits.SharedMenu it is for everyone, and has
// only Commands.
type Menu struct {
	Chat   Address
	Sender string
	// Commands has the most important first, because a platform may have room for only some.
	Commands []MenuCommand
}

// A MenuCommand has a Name from MenuName that is unique in its menu. Help is one line, and is not empty. Args
// describes the arguments, if that is known.
type MenuCommand struct{ Name, Args, Help string }

// MenuName returns the name that a command has in a menu, where only a-z, 0-9 and _ are allowed.
func MenuName(command string) string {
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToLower(command))
	return name[:min(len(name), MaxMenuName)]
}

// FitMenuText shortens a text to at most limit characters, with the mark of the cut.
func FitMenuText(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return redact.Excerpt(text, limit-1)
}

// keepMenus starts the receiver's work on the platform's menus, if both have them. stop ends it, and waits.
func (l *Link) keepMenus(ctx context.Context, receiver Receiver) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	platform, hasMenu := l.Channel.(MenuSetter)
	if keeper, ok := receiver.(MenuKeeper); ok && hasMenu {
		running.Go(func() { GuardEvent(l.log, func() { keeper.KeepMenus(ctx, platform) }) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}
