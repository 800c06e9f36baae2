package chat_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"errand/internal/channel"
)

// A menuChannel gives the webhook adapter a menu for each person.
type menuChannel struct {
	channel.Channel

	mu    sync.Mutex
	calls []time.Time
	menus map[string][]string
	// failures are the results of the next calls.
	failures []error
}

func (c *menuChannel) SetMenu(_ context.Context, menu channel.Menu) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.calls = append(c.calls, time.Now()); len(c.failures) > 0 {
		if err, c.failures = c.failures[0], c.failures[1:]; err != nil {
			return err
		}
	}
	var names []string
	for _, command := range menu.Commands {
		names = append(names, command.Name)
	}
	c.menus[menu.Chat.Chat+"/"+menu.Sender] = names
	return nil
}

// withMenus returns a bot of the channel work that keeps menus, and a function that sends it a message.
func (f *fixture) withMenus() (platform *menuChannel, say func(chat, sender, text string)) {
	platform = &menuChannel{Channel: f.link.Channel, menus: map[string][]string{}}
	bot := f.service.NewBot("work", platform, discardLog)
	go bot.KeepMenus(f.Context(), platform)
	var count int
	return platform, func(chat, sender, text string) {
		count++
		m := channel.Message{ID: fmt.Sprint(count), Sender: sender, Text: text, ReplyTo: channel.Address{Chat: chat, Group: chat == group}}
		f.must(bot.Receive(f.Context(), []channel.Message{m}))
	}
}

// after returns what follows a command in a menu.
func (c *menuChannel) after(command, menu string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	names := c.menus[menu]
	if i := slices.Index(names, command); i >= 0 {
		return strings.Join(names[i+1:], " ")
	}
	return "no menu"
}

func TestAMenuHasWhatItsSenderMayUse(t *testing.T) {
	withFixture(t, codingKeys, func(f *fixture) {
		platform, say := f.withMenus()
		wantMenu := func(menu, want string) {
			f.Helper()
			advance(5 * time.Second)
			if got := platform.after("web", menu); got != want {
				t.Errorf("the menu of %s ends with %q, want %q", menu, got, want)
			}
		}
		say(group, ada, "/agent writer")
		say(group, ada, "hello")
		advance(settleTime)
		for _, sender := range []string{ada, ann, eve} {
			say(group, sender, "/status")
		}
		wantMenu("ops/ada", "pair help compact code_review a_b logout")
		wantMenu("ops/ann", "help compact")
		wantMenu("ops/eve", "no menu")

		for typed, want := range map[string]string{"/code_review now": "/Code-Review now", "/a_b": "/a_b", "/other_one": "/other_one"} {
			say(group, ada, typed)
			if got := f.runs()[0].Prompt; got != want {
				t.Errorf("%s became %q", typed, got)
			}
		}
		f.edit("allow: [ann, ada], offers: [writer]")
		say(group, ada, "/status")
		wantMenu("ops/ada", "help compact")
	})
}

func TestMenusAreSetSlowlyAndOnlyAfterAChange(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		platform, say := f.withMenus()
		platform.failures = []error{
			&channel.Refusal{Reason: channel.Unavailable, RetryAfter: 7 * time.Second, Err: errors.New("slow down")},
			nil,
			channel.Refuse(channel.Rejected, errors.New("blocked")),
			errors.New("no answer"),
		}
		began := time.Now()
		for range 2 {
			for _, sender := range []string{ann, bob, ada} {
				say(sender, sender, "/status")
				advance(time.Millisecond)
			}
			advance(2 * time.Minute)
		}
		platform.mu.Lock()
		defer platform.mu.Unlock()
		var seconds []int
		for _, at := range platform.calls {
			seconds = append(seconds, int(at.Sub(began).Seconds()))
		}
		// Ann's waits for the rate limit. Bob's is rejected for good. Ada's fails, and is set after her next message.
		if fmt.Sprint(seconds) != "[0 7 8 9 120]" || platform.menus["ann/ann"] == nil || platform.menus["ada/ada"] == nil {
			t.Errorf("menus were set after %v seconds: %v", seconds, platform.menus)
		}
	})
}
