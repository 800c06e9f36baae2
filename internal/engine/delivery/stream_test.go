package delivery_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"errand/internal/agent"
	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/core/domain"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/storage/store"
)

func TestPlaceholderAtOnce(t *testing.T) {
	t.Parallel()
	runOnEach(t, weComAndTelegram, func(f *fixture) {
		f.ask(ann, "q", delayedAnswer("answer")...)
		f.wantTexts(ann, placeholder)
		f.wantState("q", domain.DeliveryLive)
		f.advance(time.Second + time.Millisecond)
		f.wantFinished(ann, "answer") // The closing frame does not wait for the frame interval.
		f.wantState("q", domain.DeliveryAccepted)
	})
}

func TestNoPlaceholder(t *testing.T) {
	t.Parallel()
	runOnEach(t, []platform{onWeCom.withoutPlaceholder(), onTelegram.withoutPlaceholder()}, func(f *fixture) {
		f.ask(ann, "q", work(time.Minute), say("first"), work(time.Second), say(" last"))
		f.advance(time.Minute - 1)
		f.wantTexts(ann)
		f.advance(1)
		if texts := f.texts(ann); len(texts) != 1 || !strings.HasPrefix(texts[0], "first") {
			f.Errorf("the chat shows %q, want the first words", texts)
		}
		f.advance(time.Second)
		f.wantFinished(ann, "first last")
	})
}

// The store is closed, so a frame that needed a commit would never be shown.
func TestFirstAndClosingFramesNeedNoCommit(t *testing.T) {
	t.Parallel()
	runOnEach(t, weComAndTelegram, func(f *fixture) {
		to := run.Destination{Channel: "bot"}
		f.ask(ann, "q", work(time.Hour))
		pending, err := f.store.Deliveries.ListPending()
		f.must(err)
		to.Address = pending[0].To.Address
		closed, err := store.Open(f.TempDir())
		f.must(err)
		outbox := f.startSecondOutbox(closed)
		f.must(closed.Close())

		outbox.Post(run.Message{ID: "r-m1", Run: "r", To: to, Live: true})
		f.advance(0)
		f.wantTexts(ann, placeholder, placeholder)
		outbox.Post(run.Message{ID: "r-m1", Run: "r", To: to, Text: "answer"})
		f.advance(time.Minute)
		if f.link.Limits().KeyedStreams {
			f.wantTexts(ann, placeholder, "answer")
		} else {
			f.wantTexts(ann, placeholder, placeholder) // The bubble's id could not be stored.
		}
	})
}

func TestFirstWordsAtOnceThenThrottled(t *testing.T) {
	t.Parallel()
	runOnEach(t, weComAndTelegram, func(f *fixture) {
		var steps []step
		for range 500 {
			steps = append(steps, work(10*time.Millisecond), say("word "))
		}
		began, gap := time.Now(), f.link.Limits().FrameInterval
		f.ask(ann, "q", steps...)
		f.advance(5 * time.Second)
		f.wantState("q", domain.DeliveryAccepted)

		frames := f.Bubbles(ann)[0].Frames
		if lag := frames[1].At.Sub(began); lag != 10*time.Millisecond {
			f.Errorf("the first words came after %s", lag)
		}
		for i := 2; i < len(frames); i++ {
			pause, closing := frames[i].At.Sub(frames[i-1].At), i == len(frames)-1
			if pause > gap || pause < gap && !closing || !strings.HasPrefix(frames[i].Text, frames[i-1].Text) {
				f.Errorf("frame %d came after %s, with %q", i, pause, frames[i].Text)
			}
		}
	})
}

func TestTurnsInOneChatShareItsDrafts(t *testing.T) {
	t.Parallel()
	onTelegram.run(t, func(f *fixture) {
		const group = "-500"
		for _, topic := range []string{"1", "2"} {
			f.agent.scripts.Store(topic, slices.Repeat([]step{work(100 * time.Millisecond), say("word ")}, 600))
			f.Post(channeltest.Post{User: ann, Chat: group, Thread: topic, Text: topic})
		}
		f.advance(59 * time.Second)
		for _, b := range f.Bubbles(group) {
			if len(b.Frames) < 10 {
				f.Errorf("topic %s had %d frames in a minute", b.Thread, len(b.Frames))
			}
		}
	})
}

func TestNoTextFromAnEarlierTurn(t *testing.T) {
	t.Parallel()
	runOnEach(t, weComAndTelegram, func(f *fixture) {
		f.ask(ann, "one", say("alpha"), work(time.Second))
		f.ask(ann, "two", work(time.Second), say("beta"), work(time.Second))
		f.advance(time.Minute)
		f.outbox.Preview(f.runOf("one"), "alpha again", "")
		f.advance(time.Minute)
		f.wantFinished(ann, "alpha", "beta")
		for _, frame := range f.Bubbles(ann)[1].Frames {
			if strings.Contains(frame.Text, "alpha") {
				f.Errorf("the second bubble showed %q", frame.Text)
			}
		}
	})
}

func TestClosingFrame(t *testing.T) {
	t.Parallel()
	t.Run("failure", func(t *testing.T) {
		runOnEach(t, weComAndTelegram, func(f *fixture) {
			f.ask(ann, "q", say("half"), work(time.Second), func(context.Context, agent.Host) error { return errors.New("no credit") })
			f.advance(time.Second)
			if b := f.Bubbles(ann); len(b) != 1 || b[0].Open || !strings.HasPrefix(b[0].Text, "half") || !strings.Contains(b[0].Text, "no credit") {
				f.Errorf("the chat shows %s", b)
			}
		})
	})
	t.Run("cancel", func(t *testing.T) {
		runOnEach(t, weComAndTelegram, func(f *fixture) {
			f.ask(ann, "q", say("half"), work(time.Hour))
			f.must(f.runner.Cancel(f.runOf("q"), run.Cancel{}))
			f.advance(0)
			f.wantFinished(ann, phrases.Cancelled)
		})
	})
	t.Run("crash", func(t *testing.T) {
		runOnEach(t, weComAndTelegram, func(f *fixture) {
			f.ask(ann, "q", say("half"), work(10*time.Second), say(" and half"))
			f.crash(time.Second)
			f.advance(time.Minute)
			f.wantFinished(ann, "half and half")
			f.wantState("q", domain.DeliveryAccepted)
		})
	})
}

func TestTwoBubbles(t *testing.T) {
	t.Parallel()
	for name, kill := range map[string]bool{"calm": false, "killed": true} {
		t.Run(name, func(t *testing.T) {
			runOnEach(t, []platform{onWeCom, onTelegram, onWeComThatDropsStreams}, func(f *fixture) {
				f.ask(ann, "one", work(10*time.Second), say("alpha"))
				f.advance(3 * time.Second)
				f.ask(ann, "two", work(10*time.Second), say("beta"))
				f.advance(time.Second)
				f.wantTexts(ann, placeholder, queued)
				if kill {
					f.crash(time.Second)
				}
				f.advance(time.Minute)
				if kill && f.on.name == onWeComThatDropsStreams.name {
					f.wantTexts(ann, placeholder, queued, "alpha", "beta")
				} else {
					f.wantFinished(ann, "alpha", "beta")
				}
				f.wantState("one", domain.DeliveryAccepted)
				f.wantState("two", domain.DeliveryAccepted)
			})
		})
	}
}

func TestLongTurnRotatesBubbles(t *testing.T) {
	t.Parallel()
	runOnEach(t, []platform{onWeCom, onWeComWithSilentExpiry}, func(f *fixture) {
		f.ask(ann, "q", say("alpha"), work(16*time.Minute), say(" beta"))
		f.advance(17 * time.Minute)
		f.wantFinished(ann, phrases.Continued, phrases.Continued, phrases.Continued, "alpha beta")
		f.wantState("q", domain.DeliveryAccepted)
	})
}

func TestSlackExpiry(t *testing.T) {
	t.Parallel()
	onSlackThread.run(t, func(f *fixture) {
		f.ask(ann, "q", work(time.Second), say("alpha"), work(6*time.Minute), say(" beta"), work(time.Minute))
		f.advance(time.Minute)
		if b := f.Bubbles(ann); len(b) != 1 || !b[0].Open || b[0].Text != "alpha" {
			f.Fatalf("the chat shows %s, want a native stream", b)
		}
		f.advance(5*time.Minute + 30*time.Second)
		f.wantTexts(ann, "alpha beta")
		f.advance(time.Minute)
		f.wantFinished(ann, "alpha beta")
		f.wantState("q", domain.DeliveryAccepted)
	})
}

func TestProgressOfALongToolInANativeStream(t *testing.T) {
	t.Parallel()
	onSlackThread.run(t, func(f *fixture) {
		f.ask(ann, "q", say("Let me look."), emit(agent.ToolStarted{ID: "1", Title: "make"}), work(time.Minute), emit(agent.ToolEnded{ID: "1"}), say("answer"))
		f.advance(15 * time.Second)
		f.wantTexts(ann, "Let me look.\n\n⏳ `make`")
		calls := len(f.Calls(ann))
		f.advance(40 * time.Second)
		if len(f.Calls(ann)) != calls {
			f.Errorf("it went on repeating the line: %+v", f.Calls(ann)[calls:])
		}
		f.advance(time.Minute)
		f.wantFinished(ann, "answer")
	})
}

func TestQueuedTurnShowsThatItWaits(t *testing.T) {
	t.Parallel()
	runOnEach(t, []platform{onWeComCallbacks, onFeishu, onSlack, onSlackThread, onDiscord, onWebhook}, func(f *fixture) {
		f.ask(ann, "one", work(time.Minute), say("alpha"))
		f.advance(time.Second)
		f.ask(ann, "two", work(time.Minute), say("beta"))
		f.advance(5 * time.Second)
		if texts := f.texts(ann); len(texts) != 2 || texts[1] != queued {
			f.Errorf("while it waited, the chat showed %q", texts)
		}
		f.advance(time.Minute)
		if texts := f.texts(ann); !slices.Contains(texts, placeholder) || slices.Contains(texts, queued) {
			f.Errorf("once it had started, the chat showed %q", texts)
		}
		f.advance(time.Minute)
		f.wantAnswers(ann, "alpha", "beta")
	})
}

func TestBubbleIsClosedInTimeDespiteRefusals(t *testing.T) {
	t.Parallel()
	runOnEach(t, []platform{onWeCom, onWeComWithSilentExpiry}, func(f *fixture) {
		f.ask(ann, "q", work(time.Minute), say("alpha"), work(10*time.Minute))
		recovers := time.Now().Add(5*time.Minute + 10*time.Second)
		f.Intercept(func(c call) fault {
			if c.At.Before(recovers) {
				return channeltest.Refuse(channel.Unavailable, 0)
			}
			return fault{}
		})
		f.advance(5*time.Minute + 20*time.Second)
		if first := f.Bubbles(ann)[0]; first.Open {
			f.Errorf("bubble %s is still open", first)
		}
	})
}

func TestToolEventsAreThrottled(t *testing.T) {
	t.Parallel()
	runOnEach(t, weComAndTelegram, func(f *fixture) {
		f.Limit(channel.Rate{Count: 10, Per: time.Hour})
		var steps []step
		for i := range 20 {
			id := fmt.Sprint(i)
			steps = append(steps, emit(agent.ToolStarted{ID: id, Title: "read " + id}), work(50*time.Millisecond), emit(agent.ToolEnded{ID: id}))
		}
		f.ask(ann, "q", append(steps, say("answer"))...)
		f.advance(time.Second)
		f.wantFinished(ann, "answer")
		if calls := len(f.Calls(ann)); calls > 10 {
			f.Errorf("forty tool events made %d calls", calls)
		}
	})
}

func TestOnlyTheAnswerStaysInTheChat(t *testing.T) {
	t.Parallel()
	runOnEach(t, weComAndTelegram, func(f *fixture) {
		f.ask(ann, "q", emit(agent.Thought("hmm")), say("Let me look."), emit(agent.ToolStarted{ID: "1", Title: "grep"}), work(2*time.Second),
			emit(agent.ToolEnded{ID: "1", Failed: true, Result: "no such file"}), work(2*time.Second), say("answer"))
		f.advance(1500 * time.Millisecond)
		if text := f.texts(ann)[0]; !strings.HasPrefix(text, "Let me look.") || !strings.Contains(text, "grep") {
			f.Errorf("while the tool ran, the chat showed %q", text)
		}
		f.advance(time.Minute)
		f.wantFinished(ann, "answer")

		events, err := f.store.Events.List(f.runOf("q"), 0, 100)
		f.must(err)
		for _, want := range []string{"hmm", "Let me look.", "no such file", "answer", string(domain.DeliveryAccepted)} {
			if !slices.ContainsFunc(events, func(e trace.Event) bool { return e.Text == want || e.Result == want || e.Status == want }) {
				f.Errorf("the trace lacks %q", want)
			}
		}
	})
}
