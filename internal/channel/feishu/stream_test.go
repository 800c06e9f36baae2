package feishu_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/feishu/feishutest"
)

// startStream starts a stream in the user's chat.
func (f *fixture) startStream() *channel.Frame {
	f.Helper()
	frame := &channel.Frame{Post: f.newPost(direct, "")}
	must(f, f.stream(frame, "Working on it…", false))
	return frame
}

// respondWith sends this response to each request whose path ends in suffix.
func (f *fixture) respondWith(suffix string, status int, body string) {
	f.override = func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, suffix) {
			return false
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
		return true
	}
}

const tooFrequent = `{"code":99991400,"msg":"request trigger frequency limit"}`

func TestSequenceRisesAcrossRestarts(t *testing.T) {
	run(t, feishutest.Options{}, func(f *fixture) {
		frame := f.startStream()
		for _, text := range []string{"a", "ab", "abc"} {
			f.newBot()
			must(f, f.stream(frame, text, false))
			if b := f.fake.Bubbles(user)[0]; b.Text != text || !b.Open {
				f.Fatalf("the chat shows %s", b)
			}
		}
		time.Sleep(f.bot.Limits().StreamTTL)
		f.newBot()
		must(f, f.stream(frame, "The answer.", true))
		f.wantShown("The answer.")

		time.Sleep(48 * time.Hour)
		_ = channeltest.WantRefusal(f, f.stream(frame, "The answer.", true), channel.BubbleGone)
	})
}

func TestDraftOfAFrozenNodeDoesNotReplaceTheAnswer(t *testing.T) {
	run(t, feishutest.Options{}, func(f *fixture) {
		frame, frozen := f.startStream(), f.bot
		draft := *frame
		draft.Markdown = "A draft"
		f.override = func(_ http.ResponseWriter, r *http.Request) bool {
			if strings.HasSuffix(r.URL.Path, "/content") {
				time.Sleep(2 * time.Second)
			}
			return false
		}
		thawed := make(chan error)
		go func() {
			_, err := frozen.Stream(f.Context(), draft)
			thawed <- err
		}()
		time.Sleep(time.Second)
		f.newBot()
		must(f, f.stream(frame, "The answer.", true))
		if err := <-thawed; err == nil {
			f.Error("the late draft was accepted")
		}
		f.wantShown("The answer.")
	})
}

func TestCardIsUpdatedAfterStreamTimeout(t *testing.T) {
	run(t, feishutest.Options{}, func(f *fixture) {
		frame := f.startStream()
		time.Sleep(11 * time.Minute)
		f.wantShown("Working on it…")
		for i, text := range []string{"alpha", "alpha beta", "The answer."} {
			must(f, f.stream(frame, text, i == 2))
			f.wantShown(text)
		}
	})
}

func TestStreamRecoversFromLostRef(t *testing.T) {
	for name, test := range map[string]struct {
		feishutest.Options
		found bool
	}{
		"by id_convert":    {feishutest.Options{NoCardKitEdits: true}, true},
		"by an edit":       {feishutest.Options{NoIDConvert: true}, true},
		"without CardKit":  {feishutest.Options{NoCardKit: true}, true},
		"neither way":      {feishutest.Options{NoIDConvert: true, NoCardKitEdits: true}, false},
		"nameless repeats": {feishutest.Options{NoIDOnRepeat: true}, false},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, test.Options, func(f *fixture) {
				frame := f.startStream()
				time.Sleep(time.Minute)
				must(f, f.stream(frame, "a draft", false))
				for i, text := range []string{"another draft", "The answer.", "The answer."} {
					f.newBot()
					frame.Ref, frame.Retry = "", true
					err := f.stream(frame, text, i > 0)
					if test.found {
						must(f, err)
					} else {
						_, text = channeltest.WantRefusal(f, err, channel.BubbleGone), "a draft"
					}
					if bubbles := f.fake.Bubbles(user); len(bubbles) != 1 || bubbles[0].Text != text || test.found && i > 0 && bubbles[0].Open {
						f.Fatalf("the chat shows %s, want %q", bubbles, text)
					}
				}

				neverSent := &channel.Frame{Post: f.newPost(direct, "")}
				neverSent.Retry = true
				must(f, f.stream(neverSent, "new", false))
				must(f, f.stream(neverSent, "new, and done", true))
				if bubbles := f.fake.Bubbles(user); len(bubbles) != 2 || bubbles[1].Text != "new, and done" || bubbles[1].Open {
					f.Fatalf("the chat shows %s", bubbles)
				}
			})
		})
	}
}

func TestErrorAfterPartialSuccessHasUnknownOutcome(t *testing.T) {
	run(t, feishutest.Options{}, func(f *fixture) {
		frame := f.startStream()
		f.respondWith("/settings", http.StatusTooManyRequests, tooFrequent)
		channeltest.WantUnknown(f, f.stream(frame, "first", true))
		f.respondWith("/id_convert", http.StatusTooManyRequests, tooFrequent)
		must(f, f.stream(frame, "first", true))

		neverSent := &channel.Frame{Post: f.newPost(direct, "")}
		neverSent.Retry = true
		channeltest.WantUnknown(f, f.stream(neverSent, "second", true))
		f.wantShown("first", "second")
	})
}

func TestRefusedClosingFrameLeavesTheDraft(t *testing.T) {
	run(t, feishutest.Options{}, func(f *fixture) {
		frame := f.startStream()
		f.fake.Intercept(channeltest.Once(channeltest.Refuse(channel.Unavailable, 20*time.Second), nil))
		refusal := channeltest.WantRefusal(f, f.stream(frame, "The answer.", true), channel.Unavailable)
		if b := f.fake.Bubbles(user)[0]; refusal.RetryAfter != 20*time.Second || len(b.Frames) != 1 {
			f.Fatalf("told to wait %s, with %s shown", refusal.RetryAfter, b)
		}
		must(f, f.stream(frame, "The answer.", true))
		f.wantShown("The answer.")
	})
}

func TestFramesChangeBetweenPlainAndMarkdown(t *testing.T) {
	run(t, feishutest.Options{}, func(f *fixture) {
		frame, text := f.startStream(), ""
		for i, plain := range []bool{true, false, false, true} {
			frame.Plain, text = plain, text+"*"
			must(f, f.stream(frame, text, i == 3))
			if b := f.fake.Bubbles(user)[0]; b.Text != text {
				f.Fatalf("after frame %d the chat shows %s", i, b)
			}
		}
		f.wantShown("****")
	})
}

func TestStreamUsesEditsWithoutCardKit(t *testing.T) {
	run(t, feishutest.Options{NoCardKit: true}, func(f *fixture) {
		frame := f.startStream()
		must(f, f.stream(frame, "half", false))
		f.wantShown("half")
		must(f, f.stream(frame, "whole", true))
		f.wantShown("whole")
		if confirmed, err := f.bot.Probe(f.Context()); err != nil || !strings.Contains(confirmed, "cardkit:card:write") {
			f.Errorf("Probe said %q, %v", confirmed, err)
		}
	})
}

func TestUnreachableCardIsReportedGone(t *testing.T) {
	run(t, feishutest.Options{}, func(f *fixture) {
		frame := f.startStream()
		f.respondWith("", http.StatusBadRequest, `{"code":99991672,"msg":"Access denied."}`)
		for _, frame.Ref = range []string{frame.Ref, "nonsense", "../x/1"} {
			_ = channeltest.WantRefusal(f, f.stream(frame, "The answer.", true), channel.BubbleGone)
		}
	})
}

// The retry sends a card with the answer. A Refusal would make delivery send the answer again without a label.
func TestRefusedEditOfNewCardHasUnknownOutcome(t *testing.T) {
	for _, reason := range []channel.Reason{channel.BadMarkup, channel.BubbleGone, channel.Rejected} {
		t.Run(fmt.Sprint(reason), func(t *testing.T) {
			run(t, feishutest.Options{NoCardKit: true}, func(f *fixture) {
				f.fake.Intercept(func(call channeltest.Call) channeltest.Fault {
					if call.Bubble == "" {
						return channeltest.Fault{}
					}
					return channeltest.Refuse(reason, 0)
				})
				neverSent := &channel.Frame{Post: f.newPost(direct, "")}
				neverSent.Retry = true
				channeltest.WantUnknown(f, f.stream(neverSent, "The answer.", true))
				f.wantShown("The answer.")
			})
		})
	}
}
