package delivery_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/run"
)

var oneButton = run.Extras{Buttons: []channel.Button{{Label: "Yes", Value: "/allow 1"}}, Caption: "Question 1"}

func (f *fixture) sendWith(text string, extras run.Extras) {
	f.outbox.Post(f.commitWith(ann, text, extras))
	f.advance(time.Second)
}

var document = channeltest.Document

// sendDocument sends the test document with a declared size. The size matters only if it exceeds a limit.
func (f *fixture) sendDocument(size int64) {
	file := &channel.File{Name: document.Name, MediaType: document.MediaType, Path: filepath.Join(f.TempDir(), "file"), Size: size}
	f.must(os.WriteFile(file.Path, document.Data, 0o600))
	f.sendWith(file.Name, run.Extras{File: file})
}

// files returns the names of the complete copies of the document in the chat.
func (f *fixture) files() (names []string) {
	for _, b := range f.Bubbles(ann) {
		if b.File != nil && bytes.Equal(b.File.Data, document.Data) {
			names = append(names, b.File.Name)
		}
	}
	return names
}

func (f *fixture) resend(prompt string) error {
	err := f.outbox.Resend(run.MessageID(f.runOf(prompt), 1))
	f.advance(time.Minute)
	return err
}

func TestButtonsGoWithTheLastPart(t *testing.T) {
	t.Parallel()
	runOnEach(t, []platform{onWeCom, onDiscord, onTextOnlyWebhook}, func(f *fixture) {
		limits := f.link.Limits()
		f.greet(ann)
		text := strings.Repeat("x", limits.MaxSize) + " May I?"
		f.sendWith(text, oneButton)
		f.wantState(text, domain.DeliveryAccepted)

		var buttons []int
		for _, b := range f.Bubbles(ann)[1:] {
			buttons = append(buttons, len(b.Buttons))
		}
		want := map[channel.ButtonSupport][]int{channel.NoButtons: {0, 0}, channel.ButtonsInline: {0, 1}, channel.ButtonsSeparate: {0, 0, 1}}
		if !slices.Equal(buttons, want[limits.Buttons]) {
			f.Errorf("the parts have %v buttons, want %v", buttons, want[limits.Buttons])
		}
	})
}

func TestRefusedButtonsLeaveTheText(t *testing.T) {
	t.Parallel()
	runOnEach(t, []platform{onWeCom, onTelegram, onDiscord, onDingTalk}, func(f *fixture) {
		f.greet(ann)
		separate := f.link.Limits().Buttons == channel.ButtonsSeparate
		f.Intercept(channeltest.Once(channeltest.Refuse(channel.Rejected, 0), func(c call) bool { return !separate || c.Text != "May I?" }))
		f.sendWith("May I?", oneButton)
		f.wantFinished(ann, "hello", "May I?")
		f.wantState("May I?", domain.DeliveryAccepted)
	})
}

func TestUnconfirmedFile(t *testing.T) {
	t.Parallel()
	runOnEach(t, []platform{onWeCom, onTelegram, onFeishu, onSlack, onDiscord, onWebhook, onDingTalk}, func(f *fixture) {
		f.greet(ann)
		f.Intercept(channeltest.Once(noResponse, nil))
		f.sendDocument(int64(len(document.Data)))
		f.crash(time.Second)
		f.advance(time.Minute)
		want, state := []string{document.Name}, domain.DeliveryAccepted
		if !f.link.Limits().KeyedFiles {
			want, state = append(want, phrases.RepeatedFile+document.Name), domain.DeliveryUnknown
		}
		f.wantState(document.Name, state)
		if !slices.Equal(f.files(), want) {
			f.Errorf("the chat has the files %q, want %q", f.files(), want)
		}
	})
}

func TestUnsendableFileGetsANotice(t *testing.T) {
	t.Parallel()
	for reason, on := range map[string]platform{"over this channel's limit of 10 MiB": onDiscord, "cannot send files": onWeComCallbacks} {
		on.run(t, func(f *fixture) {
			f.greet(ann)
			f.sendDocument(11 << 20)
			f.wantState(document.Name, domain.DeliveryDead)
			if texts := f.texts(ann); len(texts) != 2 || !strings.Contains(texts[1], document.Name) || !strings.Contains(texts[1], reason) {
				f.Errorf("the chat shows %q, want a notice with %q", texts, reason)
			}
		})
	}
}

func TestResendARefusedFile(t *testing.T) {
	t.Parallel()
	runOnEach(t, []platform{onTelegram, onWebhook}, func(f *fixture) {
		f.greet(ann)
		f.Intercept(channeltest.Once(channeltest.Refuse(channel.Rejected, 0), nil))
		f.sendDocument(int64(len(document.Data)))
		f.wantState(document.Name, domain.DeliveryDead)
		if texts := f.texts(ann); len(texts) != 2 || !strings.Contains(texts[1], "was not sent") {
			f.Errorf("the chat shows %q, want a notice", texts)
		}
		f.must(f.resend(document.Name))
		f.wantState(document.Name, domain.DeliveryAccepted)
		if len(f.files()) != 1 {
			f.Errorf("the chat has the files %q", f.files())
		}
	})
}

func TestResendContinuesFromTheFailedPart(t *testing.T) {
	t.Parallel()
	runOnEach(t, []platform{onTelegram, onDiscord}, func(f *fixture) {
		f.greet(ann)
		filler := strings.Repeat("x", f.link.Limits().MaxSize*2/3)
		first, second := "first"+filler, "second"+filler
		f.Intercept(func(c call) fault {
			if c.Text == second {
				return channeltest.Refuse(channel.Rejected, 0)
			}
			return fault{}
		})
		text := first + "\n\n" + second
		f.send(ann, text)
		f.wantState(text, domain.DeliveryDead)

		f.Intercept(nil)
		f.must(f.resend(text))
		f.wantFinished(ann, "hello", first, second)
		f.wantState(text, domain.DeliveryAccepted)
		if err := f.resend(text); !errors.Is(err, errs.ErrConflict) {
			f.Errorf("resending what was accepted gave %v", err)
		}
	})
}

// A resend needs a new key. With the old key the platform would show nothing, although a copy was requested.
func TestResendHeldMessage(t *testing.T) {
	t.Parallel()
	runOnEach(t, []platform{onTelegram.withHold(), onDiscord.withHold()}, func(f *fixture) {
		f.greet(ann)
		f.failOnce(noResponse, "news")
		f.send(ann, "news")
		f.crash(f.link.Limits().KeyTTL)
		f.wantState("news", domain.DeliveryHeld)
		f.must(f.resend("news"))
		f.wantFinished(ann, "hello", "news", "news")
		f.wantState("news", domain.DeliveryAccepted)
	})
}
