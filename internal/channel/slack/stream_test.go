package slack_test

import (
	"strings"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/slack/slacktest"
)

// A writer streams one answer to a mention in the channel.
type writer struct {
	*world
	frame channel.Frame
}

func streaming(t *testing.T, test func(*writer)) {
	connected(t, func(w *world) {
		test(&writer{w, channel.Frame{Post: channel.Post{To: w.mention(ann, "", "go").ReplyTo, Key: "key"}}})
	})
}

func (w *writer) try(body, foot string, done bool) error {
	w.frame.Body, w.frame.Markdown, w.frame.Done = body, body+foot, done
	receipt, err := w.bot.Stream(w.Context(), w.frame)
	if err == nil && w.frame.Ref == "" {
		w.frame.Ref = receipt.Ref
	}
	return err
}

func (w *writer) draft(bodies ...string) {
	w.Helper()
	for _, body := range bodies {
		must(w, w.try(body, "", false))
	}
}

// finish sends the final frame. It checks that the thread shows only this message, and that no frame
// mentioned anybody.
func (w *writer) finish(text string) channeltest.Bubble {
	w.Helper()
	must(w, w.try(text, "", true))
	bubbles := w.Bubbles(general)
	if len(bubbles) != 1 || bubbles[0].Text != text || bubbles[0].Open || bubbles[0].Thread != w.frame.To.Thread {
		w.Fatalf("the chat shows %s, want %q", bubbles, text)
	}
	for _, frame := range bubbles[0].Frames {
		if len(frame.Triggered) > 0 {
			w.Errorf("%q triggered %q", frame.Text, frame.Triggered)
		}
	}
	return bubbles[0]
}

func TestStreamAppendsOnlyWhatIsNew(t *testing.T) {
	streaming(t, func(w *writer) {
		must(w, w.try("", "Working on it…", false))
		w.draft("one", "one two", "one two")
		must(w, w.try("one two", "\n\n⏳ `ls`", false))
		w.frame.Buttons = []channel.Button{{Label: "Yes", Value: "/allow 1"}}
		if bubble := w.finish("one two three"); len(bubble.Buttons) != 1 {
			w.Errorf("the buttons are %q", bubble.Buttons)
		}
		w.wantCount("chat.appendStream", 2)
		w.wantCount("chat.update", 0)
		w.finish("one two three")
	})
}

func TestStreamOutlivesItsExpiry(t *testing.T) {
	t.Parallel()
	for name, drafts := range map[string][]string{"met by an append": {"alpha beta"}, "met by the close": nil} {
		t.Run(name, func(t *testing.T) {
			streaming(t, func(w *writer) {
				w.draft("alpha")
				time.Sleep(6 * time.Minute)
				w.draft(drafts...)
				for _, frame := range w.finish("alpha beta").Frames {
					if strings.Count(frame.Text, "alpha") != 1 || strings.Count(frame.Text, "beta") > 1 {
						w.Errorf("a frame shows %q", frame.Text)
					}
				}
				w.wantCount("chat.appendStream", len(drafts))
				w.wantCount("chat.stopStream", 1-len(drafts))
			})
		})
	}
}

func TestUnconfirmedTextIsNotAppendedAgain(t *testing.T) {
	t.Parallel()
	for name, done := range map[string]bool{"append": false, "close": true} {
		t.Run(name, func(t *testing.T) {
			streaming(t, func(w *writer) {
				w.draft("one")
				w.Intercept(channeltest.Once(channeltest.Fault{NoResponse: true}, nil))
				channeltest.WantUnknown(w, w.try("one two", "", done))
				must(w, w.try("one two", "", done))
				for _, frame := range w.finish("one two").Frames {
					if strings.Count(frame.Text, "two") > 1 {
						w.Errorf("a frame shows %q", frame.Text)
					}
				}
			})
		})
	}
}

func TestRateLimitKeepsTheStream(t *testing.T) {
	streaming(t, func(w *writer) {
		for _, done := range []bool{false, false, true} {
			text := w.frame.Body + "more "
			w.Intercept(channeltest.Once(channeltest.Refuse(channel.Unavailable, 20*time.Second), nil))
			if refusal := channeltest.WantRefusal(w, w.try(text, "", done), channel.Unavailable); refusal.RetryAfter != 20*time.Second {
				w.Errorf("RetryAfter = %s", refusal.RetryAfter)
			}
			must(w, w.try(text, "", done))
		}
		w.wantCount("chat.update", 0)
		w.finish("more more more ")
	})
}

func TestStreamGivesWayToEdits(t *testing.T) {
	t.Parallel()
	for name, disturb := range map[string]func(*writer){
		"text is replaced": func(w *writer) { w.draft("Found it.") },
		"a new process":    func(w *writer) { w.restart(func() {}); w.draft("Let me look. Here") },
		"plain text":       func(w *writer) { w.frame.Plain = true; w.draft("Let me look. *") },
		"only progress": func(w *writer) {
			time.Sleep(time.Minute)
			must(w, w.try("Let me look.", "\n\n⏳ `ls`", false))
		},
	} {
		t.Run(name, func(t *testing.T) {
			streaming(t, func(w *writer) {
				w.draft("Let me look.")
				disturb(w)
				if bubble := w.Bubbles(general)[0]; bubble.Text != w.frame.Markdown {
					w.Errorf("the bubble shows %q, want %q", bubble.Text, w.frame.Markdown)
				}
				w.finish("The answer.")
				w.wantCount("chat.appendStream", 0)
				w.wantCount("chat.stopStream", 1)
			})
		})
	}
}

func TestNextProcessStopsAnOpenStream(t *testing.T) {
	streaming(t, func(w *writer) {
		w.draft("half")
		w.bot = newBot(fakeURL, slacktest.BotToken, w.client)
		w.finish("half and half")
	})
}

func TestMentionSplitAcrossAppends(t *testing.T) {
	streaming(t, func(w *writer) {
		const text = "`<!here>` @channel <@1002> [x](@everyone) ```\n<!channel>"
		for i := range len(text) {
			w.draft(text[:i+1])
		}
		w.wantCount("chat.update", 0)
		w.finish(text)
	})
}

func TestNoStreamWhereSlackHasNone(t *testing.T) {
	t.Parallel()
	for name, arrange := range map[string]func(*writer){
		"outside a thread":  func(w *writer) { w.frame.To = channel.Address{Chat: general} },
		"answering nobody":  func(w *writer) { w.frame.To.Reply = "" },
		"start is rejected": func(w *writer) { w.Intercept(channeltest.Once(channeltest.Refuse(channel.Rejected, 0), nil)) },
	} {
		t.Run(name, func(t *testing.T) {
			streaming(t, func(w *writer) {
				arrange(w)
				w.draft("one", "one two")
				w.finish("one two three")
				w.wantCount("chat.postMessage", 1)
				w.wantCount("chat.update", 2)
			})
		})
	}
}

func TestDeletedBubble(t *testing.T) {
	streaming(t, func(w *writer) {
		w.draft("one")
		w.Intercept(func(channeltest.Call) channeltest.Fault { return channeltest.Refuse(channel.BubbleGone, 0) })
		time.Sleep(6 * time.Minute)
		_ = channeltest.WantRefusal(w, w.try("one two", "", true), channel.BubbleGone)
	})
}
