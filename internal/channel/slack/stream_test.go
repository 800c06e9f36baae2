package slack_test

import (
	"strings"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/slack/slacktest"
)

// A streamFixture streams one answer to a mention in the channel.
type streamFixture struct {
	*fixture
	frame channel.Frame
}

func runStreaming(t *testing.T, test func(*streamFixture)) {
	runConnected(t, func(f *fixture) {
		test(&streamFixture{f, channel.Frame{Post: channel.Post{To: f.mention(ann, "", "go").ReplyTo, Key: "key"}}})
	})
}

func (f *streamFixture) stream(body, footer string, done bool) error {
	f.frame.Body, f.frame.Markdown, f.frame.Done = body, body+footer, done
	receipt, err := f.bot.Stream(f.Context(), f.frame)
	if err == nil && f.frame.Ref == "" {
		f.frame.Ref = receipt.Ref
	}
	return err
}

func (f *streamFixture) draft(bodies ...string) {
	f.Helper()
	for _, body := range bodies {
		must(f, f.stream(body, "", false))
	}
}

// finish sends the final frame. It checks that the thread shows only this message, and that no frame
// mentioned anybody.
func (f *streamFixture) finish(text string) channeltest.Bubble {
	f.Helper()
	must(f, f.stream(text, "", true))
	bubbles := f.Bubbles(general)
	if len(bubbles) != 1 || bubbles[0].Text != text || bubbles[0].Open || bubbles[0].Thread != f.frame.To.Thread {
		f.Fatalf("the chat shows %s, want %q", bubbles, text)
	}
	for _, frame := range bubbles[0].Frames {
		if len(frame.Triggered) > 0 {
			f.Errorf("%q triggered %q", frame.Text, frame.Triggered)
		}
	}
	return bubbles[0]
}

func TestStreamAppendsOnlyWhatIsNew(t *testing.T) {
	runStreaming(t, func(f *streamFixture) {
		must(f, f.stream("", "Working on it…", false))
		f.draft("one", "one two", "one two")
		must(f, f.stream("one two", "\n\n⏳ `ls`", false))
		f.frame.Buttons = []channel.Button{{Label: "Yes", Value: "/allow 1"}}
		if bubble := f.finish("one two three"); len(bubble.Buttons) != 1 {
			f.Errorf("the buttons are %q", bubble.Buttons)
		}
		f.wantCount("chat.appendStream", 2)
		f.wantCount("chat.update", 0)
		f.finish("one two three")
	})
}

func TestExpiredStreamIsEdited(t *testing.T) {
	t.Parallel()
	for name, drafts := range map[string][]string{"met by an append": {"alpha beta"}, "met by the close": nil} {
		t.Run(name, func(t *testing.T) {
			runStreaming(t, func(f *streamFixture) {
				f.draft("alpha")
				time.Sleep(6 * time.Minute)
				f.draft(drafts...)
				for _, frame := range f.finish("alpha beta").Frames {
					if strings.Count(frame.Text, "alpha") != 1 || strings.Count(frame.Text, "beta") > 1 {
						f.Errorf("a frame shows %q", frame.Text)
					}
				}
				f.wantCount("chat.appendStream", len(drafts))
				f.wantCount("chat.stopStream", 1-len(drafts))
			})
		})
	}
}

func TestUnconfirmedTextIsNotAppendedAgain(t *testing.T) {
	t.Parallel()
	for name, done := range map[string]bool{"append": false, "close": true} {
		t.Run(name, func(t *testing.T) {
			runStreaming(t, func(f *streamFixture) {
				f.draft("one")
				f.Intercept(channeltest.Once(channeltest.Fault{NoResponse: true}, nil))
				channeltest.WantUnknown(f, f.stream("one two", "", done))
				must(f, f.stream("one two", "", done))
				for _, frame := range f.finish("one two").Frames {
					if strings.Count(frame.Text, "two") > 1 {
						f.Errorf("a frame shows %q", frame.Text)
					}
				}
			})
		})
	}
}

func TestRateLimitKeepsTheStream(t *testing.T) {
	runStreaming(t, func(f *streamFixture) {
		for _, done := range []bool{false, false, true} {
			text := f.frame.Body + "more "
			f.Intercept(channeltest.Once(channeltest.Refuse(channel.Unavailable, 20*time.Second), nil))
			if refusal := channeltest.WantRefusal(f, f.stream(text, "", done), channel.Unavailable); refusal.RetryAfter != 20*time.Second {
				f.Errorf("RetryAfter = %s", refusal.RetryAfter)
			}
			must(f, f.stream(text, "", done))
		}
		f.wantCount("chat.update", 0)
		f.finish("more more more ")
	})
}

func TestStreamFallsBackToEdits(t *testing.T) {
	t.Parallel()
	for name, arrange := range map[string]func(*streamFixture){
		"text is replaced": func(f *streamFixture) { f.draft("Found it.") },
		"a new process":    func(f *streamFixture) { f.restart(func() {}); f.draft("Let me look. Here") },
		"plain text":       func(f *streamFixture) { f.frame.Plain = true; f.draft("Let me look. *") },
		"only progress": func(f *streamFixture) {
			time.Sleep(time.Minute)
			must(f, f.stream("Let me look.", "\n\n⏳ `ls`", false))
		},
	} {
		t.Run(name, func(t *testing.T) {
			runStreaming(t, func(f *streamFixture) {
				f.draft("Let me look.")
				arrange(f)
				if bubble := f.Bubbles(general)[0]; bubble.Text != f.frame.Markdown {
					f.Errorf("the bubble shows %q, want %q", bubble.Text, f.frame.Markdown)
				}
				f.finish("The answer.")
				f.wantCount("chat.appendStream", 0)
				f.wantCount("chat.stopStream", 1)
			})
		})
	}
}

func TestNextProcessStopsAnOpenStream(t *testing.T) {
	runStreaming(t, func(f *streamFixture) {
		f.draft("half")
		f.bot = newBot(fakeURL, slacktest.BotToken, f.client)
		f.finish("half and half")
	})
}

func TestMentionSplitAcrossAppends(t *testing.T) {
	runStreaming(t, func(f *streamFixture) {
		const text = "`<!here>` @channel <@1002> [x](@everyone) ```\n<!channel>"
		for i := range len(text) {
			f.draft(text[:i+1])
		}
		f.wantCount("chat.update", 0)
		f.finish(text)
	})
}

func TestEditsAreUsedWhereStreamingIsUnavailable(t *testing.T) {
	t.Parallel()
	for name, arrange := range map[string]func(*streamFixture){
		"outside a thread":  func(f *streamFixture) { f.frame.To = channel.Address{Chat: general} },
		"answering nobody":  func(f *streamFixture) { f.frame.To.Reply = "" },
		"start is rejected": func(f *streamFixture) { f.Intercept(channeltest.Once(channeltest.Refuse(channel.Rejected, 0), nil)) },
	} {
		t.Run(name, func(t *testing.T) {
			runStreaming(t, func(f *streamFixture) {
				arrange(f)
				f.draft("one", "one two")
				f.finish("one two three")
				f.wantCount("chat.postMessage", 1)
				f.wantCount("chat.update", 2)
			})
		})
	}
}

func TestStreamToDeletedMessage(t *testing.T) {
	runStreaming(t, func(f *streamFixture) {
		f.draft("one")
		f.Intercept(func(channeltest.Call) channeltest.Fault { return channeltest.Refuse(channel.BubbleGone, 0) })
		time.Sleep(6 * time.Minute)
		_ = channeltest.WantRefusal(f, f.stream("one two", "", true), channel.BubbleGone)
	})
}
