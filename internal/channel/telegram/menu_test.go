package telegram_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"errand/internal/channel"
)

func TestALargeMenuIsMadeToFit(t *testing.T) {
	runConnected(t, func(t *testing.T, f fixture) {
		f.Say(user, "hi")
		menu := channel.Menu{Chat: f.inbox.NextMessage().ReplyTo, Sender: user}
		for letter, wantAll := range map[string]bool{"x": true, "字": false} {
			menu.Commands = nil
			for i := range channel.MaxMenuCommands {
				menu.Commands = append(menu.Commands, channel.MenuCommand{Name: fmt.Sprint("command_", i), Help: strings.Repeat(letter, channel.MaxMenuHelp)})
			}
			time.Sleep(time.Second)
			must(t, f.bot.SetMenu(t.Context(), menu))
			if names := f.Menu(user, user); len(names) < 50 || names[49] != "command_49" || (len(names) == len(menu.Commands)) != wantAll {
				t.Errorf("with descriptions in %s, the menu has %v", letter, names)
			}
		}
		if err := f.bot.SetMenu(t.Context(), menu); channel.RetryAfter(err) != time.Second {
			t.Errorf("a second menu at once: %v", err)
		}
	})
}
