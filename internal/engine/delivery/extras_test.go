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

var choice = run.Extras{Buttons: []channel.Button{{Label: "Yes", Value: "/allow 1"}}, Caption: "Question 1"}

func (w *world) sendWith(text string, extras run.Extras) {
	w.outbox.Post(w.commitWith(ann, text, extras))
	w.pass(time.Second)
}

var document = channeltest.Document

// sendDocument sends one that claims to have a size, which is of no matter unless it is over a limit.
func (w *world) sendDocument(size int64) {
	file := &channel.File{Name: document.Name, MediaType: document.MediaType, Path: filepath.Join(w.TempDir(), "file"), Size: size}
	w.must(os.WriteFile(file.Path, document.Data, 0o600))
	w.sendWith(file.Name, run.Extras{File: file})
}

// files returns the names of the whole copies of the document that the chat has.
func (w *world) files() (names []string) {
	for _, b := range w.Bubbles(ann) {
		if b.File != nil && bytes.Equal(b.File.Data, document.Data) {
			names = append(names, b.File.Name)
		}
	}
	return names
}

func (w *world) resend(prompt string) error {
	err := w.outbox.Resend(run.MessageID(w.runOf(prompt), 1))
	w.pass(time.Minute)
	return err
}

func TestButtonsGoWithTheLastPart(t *testing.T) {
	t.Parallel()
	playEach(t, []platform{onWeCom, onDiscord, onBareWebhook}, func(w *world) {
		limits := w.link.Limits()
		w.introduce(ann)
		text := strings.Repeat("x", limits.MaxSize) + " May I?"
		w.sendWith(text, choice)
		w.wantState(text, domain.DeliveryAccepted)

		var buttons []int
		for _, b := range w.Bubbles(ann)[1:] {
			buttons = append(buttons, len(b.Buttons))
		}
		want := map[channel.ButtonSupport][]int{channel.NoButtons: {0, 0}, channel.ButtonsInline: {0, 1}, channel.ButtonsSeparate: {0, 0, 1}}
		if !slices.Equal(buttons, want[limits.Buttons]) {
			w.Errorf("the parts have %v buttons, want %v", buttons, want[limits.Buttons])
		}
	})
}

func TestRefusedButtonsLeaveTheText(t *testing.T) {
	t.Parallel()
	playEach(t, []platform{onWeCom, onTelegram, onDiscord}, func(w *world) {
		w.introduce(ann)
		apart := w.link.Limits().Buttons == channel.ButtonsSeparate
		w.Intercept(channeltest.Once(channeltest.Refuse(channel.Rejected, 0), func(c call) bool { return !apart || c.Text != "May I?" }))
		w.sendWith("May I?", choice)
		w.wantFinished(ann, "hello", "May I?")
		w.wantState("May I?", domain.DeliveryAccepted)
	})
}

func TestUnconfirmedFile(t *testing.T) {
	t.Parallel()
	playEach(t, []platform{onWeCom, onTelegram, onFeishu, onSlack, onDiscord, onWebhook}, func(w *world) {
		w.introduce(ann)
		w.Intercept(channeltest.Once(withheld, nil))
		w.sendDocument(int64(len(document.Data)))
		w.crash(time.Second)
		w.pass(time.Minute)
		want, state := []string{document.Name}, domain.DeliveryAccepted
		if !w.link.Limits().KeyedFiles {
			want, state = append(want, phrases.RepeatedFile+document.Name), domain.DeliveryUnknown
		}
		if w.wantState(document.Name, state); !slices.Equal(w.files(), want) {
			w.Errorf("the chat has the files %q, want %q", w.files(), want)
		}
	})
}

func TestFileThatCannotGoIsNamed(t *testing.T) {
	t.Parallel()
	for reason, on := range map[string]platform{"over this channel's limit of 10 MiB": onDiscord, "cannot send files": onCallbacks} {
		on.play(t, func(w *world) {
			w.introduce(ann)
			w.sendDocument(11 << 20)
			w.wantState(document.Name, domain.DeliveryDead)
			if texts := w.texts(ann); len(texts) != 2 || !strings.Contains(texts[1], document.Name) || !strings.Contains(texts[1], reason) {
				w.Errorf("the chat shows %q, want a notice with %q", texts, reason)
			}
		})
	}
}

func TestResendARefusedFile(t *testing.T) {
	t.Parallel()
	playEach(t, []platform{onTelegram, onWebhook}, func(w *world) {
		w.introduce(ann)
		w.Intercept(channeltest.Once(channeltest.Refuse(channel.Rejected, 0), nil))
		w.sendDocument(int64(len(document.Data)))
		w.wantState(document.Name, domain.DeliveryDead)
		if texts := w.texts(ann); len(texts) != 2 || !strings.Contains(texts[1], "was not sent") {
			w.Errorf("the chat shows %q, want a notice", texts)
		}
		w.must(w.resend(document.Name))
		if w.wantState(document.Name, domain.DeliveryAccepted); len(w.files()) != 1 {
			w.Errorf("the chat has the files %q", w.files())
		}
	})
}

func TestResendGoesOnFromThePartThatFailed(t *testing.T) {
	t.Parallel()
	playEach(t, []platform{onTelegram, onDiscord}, func(w *world) {
		w.introduce(ann)
		filler := strings.Repeat("x", w.link.Limits().MaxSize*2/3)
		first, second := "first"+filler, "second"+filler
		w.Intercept(func(c call) verdict {
			if c.Text == second {
				return channeltest.Refuse(channel.Rejected, 0)
			}
			return verdict{}
		})
		text := first + "\n\n" + second
		w.send(ann, text)
		w.wantState(text, domain.DeliveryDead)

		w.Intercept(nil)
		w.must(w.resend(text))
		w.wantFinished(ann, "hello", first, second)
		w.wantState(text, domain.DeliveryAccepted)
		if err := w.resend(text); !errors.Is(err, errs.ErrConflict) {
			w.Errorf("resending what was accepted gave %v", err)
		}
	})
}

// Under its old key the platform would show nothing, and the person has asked for another copy.
func TestResendWhatIsHeld(t *testing.T) {
	t.Parallel()
	playEach(t, []platform{onTelegram.holding(), onDiscord.holding()}, func(w *world) {
		w.introduce(ann)
		w.once(withheld, "news")
		w.send(ann, "news")
		w.crash(w.link.Limits().KeyTTL)
		w.wantState("news", domain.DeliveryHeld)
		w.must(w.resend("news"))
		w.wantFinished(ann, "hello", "news", "news")
		w.wantState("news", domain.DeliveryAccepted)
	})
}
