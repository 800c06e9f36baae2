package delivery_test

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/core/domain"
	"errand/internal/core/run"
)

const footer = "Reply yes."

// askAndClose sends a question, and after a restart the message that closes it.
func (f *fixture) askAndClose(text string, before func()) {
	question := f.commitWith(ann, text+"\n\n"+footer, run.Extras{Buttons: oneButton.Buttons, Caption: "Question 1", Footer: footer})
	f.outbox.Post(question)
	f.advance(time.Minute)
	f.crash(time.Second)
	before()
	f.sendWith("Ann allowed it.", run.Extras{Replaces: question.ID})
	f.advance(time.Minute)
	if pending, err := f.store.Deliveries.ListPending(); err != nil || len(pending) > 0 {
		f.Errorf("pending deliveries: %+v, %v", pending, err)
	}
}

func TestClosedQuestionLosesItsButtons(t *testing.T) {
	t.Parallel()
	runOnEach(t, []platform{onWeCom, onTelegram, onFeishu, onSlack, onDiscord, onWebhook}, func(f *fixture) {
		f.greet(ann)
		var asked []string
		f.askAndClose(strings.Repeat("x", f.link.Limits().MaxSize)+"\n\nMay I?", func() { asked = f.texts(ann) })
		bubbles := f.Bubbles(ann)
		if last := len(asked) - 1; f.link.Limits().EditsSent {
			asked[last] = strings.Replace(asked[last], footer, "Ann allowed it.", 1)
			if len(bubbles[last].Buttons) > 0 || !strings.HasSuffix(asked[last], "May I?\n\nAnn allowed it.") {
				f.Errorf("the question is %.50q, with the buttons %q", asked[last], bubbles[last].Buttons)
			}
		}
		if !slices.Equal(f.texts(ann), asked) {
			f.Errorf("the chat has %.80q", f.texts(ann))
		}
	})
}

func TestFailedEditHoldsNothingUp(t *testing.T) {
	t.Parallel()
	runOnEach(t, []platform{onTelegram}, func(f *fixture) {
		f.greet(ann)
		f.askAndClose("May I?", func() {
			f.Intercept(func(c call) (none fault) {
				if strings.Contains(c.Text, "allowed") {
					return channeltest.Refuse(channel.Unavailable, 0)
				}
				return none
			})
		})
		f.send(ann, "Next")
		f.wantTexts(ann, "hello", "May I?\n\n"+footer, "Next")
		if failed, err := f.store.Deliveries.ListFailed("", "", 10); err != nil || len(failed) > 0 {
			f.Errorf("failed deliveries: %+v, %v", failed, err)
		}
	})
}

func TestRequestIsSentAsTextIfItsFileIsNot(t *testing.T) {
	t.Parallel()
	runOnEach(t, []platform{onTelegram, onTextOnlyWebhook}, func(f *fixture) {
		f.greet(ann)
		f.sendWith("all of it", run.Extras{OrText: true, File: &channel.File{Name: "change.diff", Path: filepath.Join(f.TempDir(), "gone"), Size: 1}})
		f.advance(time.Minute)
		f.wantTexts(ann, "hello", "all of it")
		f.wantState("all of it", domain.DeliveryAccepted)
	})
}

func TestLongStartIsQuotedWhereThatFoldsIt(t *testing.T) {
	t.Parallel()
	runOnEach(t, []platform{onTelegram, onDiscord}, func(f *fixture) {
		f.greet(ann)
		var sent []string
		f.link.Channel = recordingChannel{f.link.Channel, f.link.Channel.(channel.Streamer), &sent}
		long := strings.Repeat("x", channel.LongQuote)
		f.sendWith("short\n\nDone.", run.Extras{Folded: len("short\n\n")})
		f.sendWith(long+"\nmore\n\nDone.", run.Extras{Folded: len(long + "\nmore\n\n")})
		want := long + "\nmore\n\nDone."
		if f.link.Limits().FoldsQuotes {
			want = "> " + long + "\n> more\n\nDone."
		}
		if !slices.Equal(sent, []string{"short\n\nDone.", want}) {
			f.Errorf("sent %q", sent)
		}
	})
}

// A recordingChannel keeps the Markdown of each finished message.
type recordingChannel struct {
	channel.Channel
	streamer channel.Streamer
	sent     *[]string
}

func (c recordingChannel) Send(ctx context.Context, post channel.Post) (channel.Receipt, error) {
	*c.sent = append(*c.sent, post.Markdown)
	return c.Channel.Send(ctx, post)
}

func (c recordingChannel) Stream(ctx context.Context, frame channel.Frame) (channel.Receipt, error) {
	if frame.Done {
		*c.sent = append(*c.sent, frame.Markdown)
	}
	return c.streamer.Stream(ctx, frame)
}
