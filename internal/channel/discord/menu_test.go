package discord_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"

	"errand/internal/channel"
	"errand/internal/channel/discord/discordtest"
)

func TestTheCommandsOfAnotherProgramStayItsOwn(t *testing.T) {
	run(t, func(f *fixture) {
		text := []discordtest.Command{{Type: 3, Name: "text", Description: "What to play"}}
		f.AddCommand(discordtest.Command{Type: 1, Name: "play", LocalNames: map[string]string{"de": "spiele"}, Description: "Play a song", Options: text})
		f.AddCommand(discordtest.Command{Type: 1, Name: "help", Description: "List the songs"})
		others := f.Commands()
		setMenu := func(names ...string) {
			f.Helper()
			var menu channel.Menu
			for _, name := range names {
				menu.Commands = append(menu.Commands, channel.MenuCommand{Name: name, Args: strings.Repeat("长", channel.MaxMenuHelp), Help: "Help"})
			}
			f.newBot() // It remembers nothing.
			must(f, f.bot.SetMenu(f.Context(), menu))
			if kept := f.Commands()[:len(others)]; !reflect.DeepEqual(kept, others) {
				f.Fatalf("the other commands became %+v", kept)
			}
		}

		var many []string
		for i := range channel.MaxMenuCommands {
			many = append(many, fmt.Sprint("c", i))
		}
		setMenu(many...)
		if menu := f.Menu(); menu[len(menu)-1] != "c97" {
			f.Errorf("a full menu is %v", menu)
		}
		setMenu("new", "help")
		if menu := fmt.Sprint(f.Menu()); menu != "[play help new]" {
			f.Errorf("the menu is %v", menu)
		}

		f.listen()
		f.UseCommand(user, user, "play", "a song")
		f.UseCommand(user, user, "help", "")
		f.UseCommand(user, user, "new", "now")
		f.wantReceived("/new now")
		synctest.Wait()
		if n := f.AcknowledgedClicks(); n != 1 {
			f.Errorf("%d commands were acknowledged", n)
		}
	})
}
