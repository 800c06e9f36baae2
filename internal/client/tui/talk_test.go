package tui

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/channel"
	"errand/internal/client"
	"errand/internal/client/tui/tuitest"
)

func TestQuestionsTakeOneKey(t *testing.T) {
	seat := newSite(t).sit(window{})
	for i, c := range []struct{ draft, hint, key, outcome string }{
		{"", "[y] yes", "y", "✓ Asked: edit 0.txt  allowed\n\nallow_once"},
		{"", "[n] no", "n", "✗ Asked: edit 1.txt  denied\n\nreject_once"},
		{"", "[r] for this run", "r", "✓ Asked: edit 2.txt  allowed"},
		{"a", "[alt+n] no", "ny\x1bn", "✗ Asked: edit 3.txt  denied"},
	} {
		seat.send(fmt.Sprintf("@@ask edit path=%d.txt", i))
		seat.Type(c.draft)
		seat.Shows(fmt.Sprintf("? edit %d.txt", i), c.hint)
		seat.Type(c.key)
		seat.Shows(c.outcome, "!waiting for you", idle)
	}
	seat.Shows("\n❯ any\n")
}

func TestEscStopsTheTurn(t *testing.T) {
	s := newSite(t)
	seat := s.sit(window{})
	seat.send("@@say Begun @@hang")
	seat.send("@@say Next")
	seat.Shows("\nBegun\n", "1 more")
	seat.Type(tuitest.Esc)
	seat.Shows("Begun\n\n· Stopped.\n\n❯ @@say Next\n\nNext\n", idle)

	seat.Type("@@hang", tuitest.Enter, tuitest.Esc) // Esc arrives before the run exists.
	seat.Shows("❯ @@hang\n\n· Stopped.", idle)
	wantEqual(t, "the run", s.latestRun().Status, "cancelled")
}

func TestEditing(t *testing.T) {
	s := newSite(t)
	seat := s.sit(window{})
	seat.Type("one", tuitest.AltEnter)
	seat.Paste("two\r\t三\r\nfour")
	seat.Shows("❯ one\n  two\n      三\n  four\n", "Write to bot")
	seat.Type(tuitest.Enter)
	seat.Shows("\nfour\n", idle)
	wantEqual(t, "the prompt", s.latestRun().Prompt, "one\ntwo\n\t三\nfour")

	again := s.sit(window{})
	again.Shows("\nfour\n")
	again.Type("draft", tuitest.Up)
	again.Shows("─\n❯ one\n")
	again.Type(tuitest.Down)
	again.Shows("─\n❯ draft\n")
}

func TestAttachments(t *testing.T) {
	s := newSite(t)
	s.write("docs/plan.md", "plan")
	s.write("secret.txt", "secret")
	dropped, huge := s.write("my shot.png", "picture"), s.write("huge.bin", "")
	check(t, os.Truncate(huge, channel.MaxAttachment+1))
	seat := s.sit(window{width: 200})
	seat.Type("See @do", tuitest.Tab)
	seat.Shows("› docs/plan.md")
	seat.Type(tuitest.Enter)
	seat.Paste("'" + dropped + "' ")
	seat.Paste("but not @secret.txt ")
	seat.Paste(huge)
	seat.Shows("attached: plan.md, my shot.png\n", "huge.bin is not attached")
	seat.Type(tuitest.Enter)
	seat.Shows("+ plan.md, my shot.png", "[file://", idle)
	wantEqual(t, "the files", strings.Join(s.latestRun().Files, ", "), "plan.md, my shot.png")

	check(t, os.Remove(dropped))
	seat.Type(tuitest.Up, tuitest.Enter)
	seat.Shows("Not sent: attach my shot.png", "─\n❯ See @docs/plan.md")
}

func TestCompletionOffersEveryCommand(t *testing.T) {
	s := newSite(t)
	commands, err := client.Collect(s.api.Commands(t.Context()))
	check(t, err)
	seat := s.sit(window{width: 120})
	seat.Type("/")
	for _, command := range commands {
		seat.Shows("› /"+command.Name, command.Help)
		seat.Type(tuitest.Down)
	}
	seat.Type(tuitest.Ctrl('c'), "/who", tuitest.Tab)
	seat.Shows("❯ /whoami\n", "!› ")
}

func TestSwitchingAgentAndConversation(t *testing.T) {
	s := newSite(t)
	seat := s.sit(window{})
	seat.send("@@say first")
	seat.Shows("\nfirst\n", idle)
	seat.Type(tuitest.Ctrl('g'), "ech")
	seat.Shows("› echo")
	seat.Type(tuitest.Enter)
	seat.Shows("echo · talk")

	seat.Type(tuitest.Ctrl('n'))
	seat.Shows("Write to echo", "!first")
	seat.send("second")
	seat.Shows("\nsecond\n", idle)
	if r := s.latestRun(); r.Agent != "echo" || r.Conversation == "talk" {
		t.Errorf("the new conversation's run is %+v", r)
	}
	seat.Type(tuitest.Ctrl('t'))
	seat.Shows("echo: second", "✓ talk")
	seat.Type(tuitest.Down, tuitest.Enter)
	seat.Shows("❯ @@say first\n\nfirst\n", "echo · talk", "!second")
}

func TestReopeningATurnUnderWay(t *testing.T) {
	s := newSite(t)
	gate := acptest.NewGate(t)
	_, err := s.api.Say(t.Context(), "talk", client.Message{Text: `@@say "One, " ` + gate.Directive("half") + " @@say two."})
	check(t, err)
	half, seat := gate.Wait(), s.sit(window{})
	seat.Shows("\nOne,\n", "esc stops")
	half.Pass()
	seat.Shows("\nOne, two.\n", idle)
}

func TestHistoryComesPageByPage(t *testing.T) {
	s := newSite(t)
	const turns = historyPage + 10
	for i := range turns {
		outcome, err := s.api.Say(t.Context(), "talk", client.Message{Agent: "echo", Text: fmt.Sprintf("message %d.", i)})
		check(t, err)
		_, err = client.Collect(s.api.Follow(t.Context(), outcome.Run.ID, 0))
		check(t, err)
	}
	seat := s.sit(window{})
	last := fmt.Sprintf("\nmessage %d.\n", turns-1)
	seat.Shows(last)
	seat.Type(tuitest.PageUp)
	seat.Shows("more below", "!"+last)
	seat.Type(tuitest.CtrlHome)
	seat.Shows("❯ message 0.\n\nmessage 0.\n\n❯ message 1.")
	seat.Type(tuitest.CtrlEnd)
	seat.Shows(last, "!more below")

	paging := s.sit(window{})
	paging.Shows(last)
	for range turns * 4 / 30 {
		before := paging.Shows("!loading")
		if strings.Contains(before, "message 0.") {
			return
		}
		paging.Type(tuitest.PageUp)
		paging.Until("moved", func() bool { return paging.Screen() != before })
	}
	t.Errorf("paging up never reached the first message:\n%s", paging.Screen())
}

func TestTheRunsViewFollowsAFlow(t *testing.T) {
	s := newSite(t)
	gate := acptest.NewGate(t)
	s.publish(fmt.Sprintf(`
name: ship
steps:
  - {id: size, set: 3 files}
  - {id: review, agent: bot, prompt: '@@say reading %s'}
  - {id: gate, approve: Ship it}
  - {id: count, ask: How many, schema: {type: integer}}
output: {shipped: "{{ steps.count.output }}"}`, gate.Directive("review")))
	seat := s.sit(window{})
	seat.Type(tuitest.Ctrl('r'))
	seat.Shows("Runs ❯", "There is none.")
	_, err := s.api.Start(t.Context(), client.RunRequest{Flow: "ship"})
	check(t, err)
	review := gate.Wait()
	seat.Shows("● running     ship")
	seat.Type(tuitest.Enter)
	seat.Shows("✓ size", "● review  bot  reading")
	review.Pass()
	seat.Shows("✓ review", "? Ship it", "gate: [y] yes  [n] no")
	seat.Type(tuitest.Ctrl('o'))
	seat.Shows("\n    3 files\n")
	seat.Type("y")
	seat.Shows("? How many", `fits {"type":"integer"}`)
	seat.send("many")
	seat.Shows("must be integer", "❯ many")
	seat.Type(tuitest.Ctrl('u'), "7", tuitest.Enter)
	screen := seat.Shows("✓ count", `│   "shipped": 7`)
	wantEqual(t, "finished steps", len(regexp.MustCompile(`✓ \w+`).FindAllString(screen, -1)), 4)
	seat.Type(tuitest.Esc)
	seat.Shows("✓ succeeded   ship")
}
