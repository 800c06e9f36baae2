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
	playEach(t, onBoth, func(w *world) {
		w.ask(ann, "q", late("answer")...)
		w.wantTexts(ann, placeholder)
		w.wantState("q", domain.DeliveryLive)
		w.pass(time.Second + time.Millisecond)
		w.wantFinished(ann, "answer") // the closing frame does not wait for the throttle
		w.wantState("q", domain.DeliveryAccepted)
	})
}

func TestNoPlaceholder(t *testing.T) {
	t.Parallel()
	playEach(t, []platform{onWeCom.bare(), onTelegram.bare()}, func(w *world) {
		w.ask(ann, "q", work(time.Minute), say("first"), work(time.Second), say(" last"))
		w.pass(time.Minute - 1)
		w.wantTexts(ann)
		w.pass(1)
		if texts := w.texts(ann); len(texts) != 1 || !strings.HasPrefix(texts[0], "first") {
			w.Errorf("the chat shows %q, want the first words", texts)
		}
		w.pass(time.Second)
		w.wantFinished(ann, "first last")
	})
}

// The ledger is closed, so a frame that waited for a commit would never be shown.
func TestFirstAndClosingFramesNeedNoCommit(t *testing.T) {
	t.Parallel()
	playEach(t, onBoth, func(w *world) {
		to := run.Destination{Channel: "bot"}
		w.ask(ann, "q", work(time.Hour))
		owed, err := w.store.Deliveries.ListPending()
		w.must(err)
		to.Address = owed[0].To.Address
		closed, err := store.Open(w.TempDir())
		w.must(err)
		outbox := w.outboxOver(closed)
		w.must(closed.Close())

		outbox.Post(run.Message{ID: "r-m1", Run: "r", To: to, Live: true})
		w.pass(0)
		w.wantTexts(ann, placeholder, placeholder)
		outbox.Post(run.Message{ID: "r-m1", Run: "r", To: to, Text: "answer"})
		w.pass(time.Minute)
		if w.link.Limits().KeyedStreams {
			w.wantTexts(ann, placeholder, "answer")
		} else {
			w.wantTexts(ann, placeholder, placeholder) // its id could not be stored
		}
	})
}

func TestFirstWordsAtOnceThenThrottled(t *testing.T) {
	t.Parallel()
	playEach(t, onBoth, func(w *world) {
		var steps []step
		for range 500 {
			steps = append(steps, work(10*time.Millisecond), say("word "))
		}
		began, gap := time.Now(), w.link.Limits().FrameInterval
		w.ask(ann, "q", steps...)
		w.pass(5 * time.Second)
		w.wantState("q", domain.DeliveryAccepted)

		frames := w.Bubbles(ann)[0].Frames
		if lag := frames[1].At.Sub(began); lag != 10*time.Millisecond {
			w.Errorf("the first words came after %s", lag)
		}
		for i := 2; i < len(frames); i++ {
			pause, closing := frames[i].At.Sub(frames[i-1].At), i == len(frames)-1
			if pause > gap || pause < gap && !closing || !strings.HasPrefix(frames[i].Text, frames[i-1].Text) {
				w.Errorf("frame %d came after %s, with %q", i, pause, frames[i].Text)
			}
		}
	})
}

func TestTurnsInOneChatShareItsDrafts(t *testing.T) {
	t.Parallel()
	onTelegram.play(t, func(w *world) {
		const group = "-500"
		for _, topic := range []string{"1", "2"} {
			w.agent.scripts.Store(topic, slices.Repeat([]step{work(100 * time.Millisecond), say("word ")}, 600))
			w.Post(channeltest.Post{User: ann, Chat: group, Thread: topic, Text: topic})
		}
		w.pass(59 * time.Second)
		for _, b := range w.Bubbles(group) {
			if len(b.Frames) < 10 {
				w.Errorf("topic %s had %d frames in a minute", b.Thread, len(b.Frames))
			}
		}
	})
}

func TestNoTextFromAnEarlierTurn(t *testing.T) {
	t.Parallel()
	playEach(t, onBoth, func(w *world) {
		w.ask(ann, "one", say("alpha"), work(time.Second))
		w.ask(ann, "two", work(time.Second), say("beta"), work(time.Second))
		w.pass(time.Minute)
		w.outbox.Preview(w.runOf("one"), "alpha again", "")
		w.pass(time.Minute)
		w.wantFinished(ann, "alpha", "beta")
		for _, frame := range w.Bubbles(ann)[1].Frames {
			if strings.Contains(frame.Text, "alpha") {
				w.Errorf("the second bubble showed %q", frame.Text)
			}
		}
	})
}

func TestClosingFrame(t *testing.T) {
	t.Parallel()
	t.Run("failure", func(t *testing.T) {
		playEach(t, onBoth, func(w *world) {
			w.ask(ann, "q", say("half"), work(time.Second), func(context.Context, agent.Host) error { return errors.New("no credit") })
			w.pass(time.Second)
			if b := w.Bubbles(ann); len(b) != 1 || b[0].Open || !strings.HasPrefix(b[0].Text, "half") || !strings.Contains(b[0].Text, "no credit") {
				w.Errorf("the chat shows %s", b)
			}
		})
	})
	t.Run("cancel", func(t *testing.T) {
		playEach(t, onBoth, func(w *world) {
			w.ask(ann, "q", say("half"), work(time.Hour))
			w.must(w.runner.Cancel(w.runOf("q"), run.Cancel{}))
			w.pass(0)
			w.wantFinished(ann, phrases.Cancelled)
		})
	})
	t.Run("crash", func(t *testing.T) {
		playEach(t, onBoth, func(w *world) {
			w.ask(ann, "q", say("half"), work(10*time.Second), say(" and half"))
			w.crash(time.Second)
			w.pass(time.Minute)
			w.wantFinished(ann, "half and half")
			w.wantState("q", domain.DeliveryAccepted)
		})
	})
}

func TestTwoBubbles(t *testing.T) {
	t.Parallel()
	for name, kill := range map[string]bool{"calm": false, "killed": true} {
		t.Run(name, func(t *testing.T) {
			playEach(t, []platform{onWeCom, onTelegram, onForgetful}, func(w *world) {
				w.ask(ann, "one", work(10*time.Second), say("alpha"))
				w.pass(3 * time.Second)
				w.ask(ann, "two", work(10*time.Second), say("beta"))
				w.pass(time.Second)
				w.wantTexts(ann, placeholder, queued)
				if kill {
					w.crash(time.Second)
				}
				w.pass(time.Minute)
				if kill && w.on.name == onForgetful.name {
					w.wantTexts(ann, placeholder, queued, "alpha", "beta")
				} else {
					w.wantFinished(ann, "alpha", "beta")
				}
				w.wantState("one", domain.DeliveryAccepted)
				w.wantState("two", domain.DeliveryAccepted)
			})
		})
	}
}

func TestLongTurn(t *testing.T) {
	t.Parallel()
	playEach(t, []platform{onWeCom, onSilent}, func(w *world) {
		w.ask(ann, "q", say("alpha"), work(16*time.Minute), say(" beta"))
		w.pass(17 * time.Minute)
		w.wantFinished(ann, phrases.Continued, phrases.Continued, phrases.Continued, "alpha beta")
		w.wantState("q", domain.DeliveryAccepted)
	})
}

func TestSlackExpiry(t *testing.T) {
	t.Parallel()
	onSlackThread.play(t, func(w *world) {
		w.ask(ann, "q", work(time.Second), say("alpha"), work(6*time.Minute), say(" beta"), work(time.Minute))
		w.pass(time.Minute)
		if b := w.Bubbles(ann); len(b) != 1 || !b[0].Open || b[0].Text != "alpha" {
			w.Fatalf("the chat shows %s, want a native stream", b)
		}
		w.pass(5*time.Minute + 30*time.Second)
		w.wantTexts(ann, "alpha beta")
		w.pass(time.Minute)
		w.wantFinished(ann, "alpha beta")
		w.wantState("q", domain.DeliveryAccepted)
	})
}

func TestProgressOfALongToolInANativeStream(t *testing.T) {
	t.Parallel()
	onSlackThread.play(t, func(w *world) {
		w.ask(ann, "q", say("Let me look."), emit(agent.ToolStarted{ID: "1", Title: "make"}), work(time.Minute), emit(agent.ToolEnded{ID: "1"}), say("answer"))
		w.pass(15 * time.Second)
		w.wantTexts(ann, "Let me look.\n\n⏳ `make`")
		calls := len(w.Calls(ann))
		if w.pass(40 * time.Second); len(w.Calls(ann)) != calls {
			w.Errorf("it went on repeating the line: %+v", w.Calls(ann)[calls:])
		}
		w.pass(time.Minute)
		w.wantFinished(ann, "answer")
	})
}

func TestQueuedMessageHasASign(t *testing.T) {
	t.Parallel()
	playEach(t, []platform{onCallbacks, onFeishu, onSlack, onSlackThread, onDiscord, onWebhook}, func(w *world) {
		w.ask(ann, "one", work(time.Minute), say("alpha"))
		w.pass(time.Second)
		w.ask(ann, "two", work(time.Minute), say("beta"))
		w.pass(5 * time.Second)
		if texts := w.texts(ann); len(texts) != 2 || texts[1] != queued {
			w.Errorf("while it waited, the chat showed %q", texts)
		}
		w.pass(time.Minute)
		if texts := w.texts(ann); len(texts) != 2 || texts[1] != placeholder {
			w.Errorf("once it had started, the chat showed %q", texts)
		}
		w.pass(time.Minute)
		w.wantFinished(ann, "alpha", "beta")
	})
}

func TestBubbleIsClosedInTimeDespiteRefusals(t *testing.T) {
	t.Parallel()
	playEach(t, []platform{onWeCom, onSilent}, func(w *world) {
		w.ask(ann, "q", work(time.Minute), say("alpha"), work(10*time.Minute))
		recovers := time.Now().Add(5*time.Minute + 10*time.Second)
		w.Intercept(func(c call) verdict {
			if c.At.Before(recovers) {
				return channeltest.Refuse(channel.Unavailable, 0)
			}
			return verdict{}
		})
		w.pass(5*time.Minute + 20*time.Second)
		if first := w.Bubbles(ann)[0]; first.Open {
			w.Errorf("bubble %s is still open", first)
		}
	})
}

func TestChatter(t *testing.T) {
	t.Parallel()
	playEach(t, onBoth, func(w *world) {
		w.Limit(channel.Rate{Count: 10, Per: time.Hour})
		var steps []step
		for i := range 20 {
			id := fmt.Sprint(i)
			steps = append(steps, emit(agent.ToolStarted{ID: id, Title: "read " + id}), work(50*time.Millisecond), emit(agent.ToolEnded{ID: id}))
		}
		w.ask(ann, "q", append(steps, say("answer"))...)
		w.pass(time.Second)
		w.wantFinished(ann, "answer")
		if calls := len(w.Calls(ann)); calls > 10 {
			w.Errorf("forty tool events made %d calls", calls)
		}
	})
}

func TestWorkingNotes(t *testing.T) {
	t.Parallel()
	playEach(t, onBoth, func(w *world) {
		w.ask(ann, "q", emit(agent.Thought("hmm")), say("Let me look."), emit(agent.ToolStarted{ID: "1", Title: "grep"}), work(2*time.Second),
			emit(agent.ToolEnded{ID: "1", Failed: true, Result: "no such file"}), work(2*time.Second), say("answer"))
		w.pass(1500 * time.Millisecond)
		if text := w.texts(ann)[0]; !strings.HasPrefix(text, "Let me look.") || !strings.Contains(text, "grep") {
			w.Errorf("while the tool ran, the chat showed %q", text)
		}
		w.pass(time.Minute)
		w.wantFinished(ann, "answer")

		events, err := w.store.Events.List(w.runOf("q"), 0, 100)
		w.must(err)
		for _, want := range []string{"hmm", "Let me look.", "no such file", "answer", string(domain.DeliveryAccepted)} {
			if !slices.ContainsFunc(events, func(e trace.Event) bool { return e.Text == want || e.Result == want || e.Status == want }) {
				w.Errorf("the trace lacks %q", want)
			}
		}
	})
}
