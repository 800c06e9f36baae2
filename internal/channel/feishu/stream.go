package feishu

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"errand/internal/channel"
)

// A bubble is a card message that is being streamed. If it has no CardKit id, it is updated by editing the
// message.
type bubble struct {
	message, card string
	created       int64 // in Unix milliseconds, by the platform's clock
}

func newBubble(message posted, card string) bubble {
	created, err := strconv.ParseInt(message.Created, 10, 64)
	if err != nil {
		created = time.Now().UnixMilli()
	}
	return bubble{message.ID, card, created}
}

func (b bubble) ref() string { return fmt.Sprintf("%s/%s/%d", b.message, b.card, b.created) }

func parseRef(ref string) (bubble, error) {
	parts := strings.Split(ref, "/")
	if len(parts) != 3 || !isID(parts[0]) || parts[1] != "" && !isID(parts[1]) {
		return bubble{}, channel.Refuse(channel.BubbleGone, fmt.Errorf("%.100q names no message of Feishu's", ref))
	}
	return newBubble(posted{parts[0], parts[2]}, parts[1]), nil
}

// Stream implements channel.Streamer.
func (c *Channel) Stream(ctx context.Context, frame channel.Frame) (channel.Receipt, error) {
	d, err := render(frame.Post)
	if err != nil {
		return channel.Receipt{}, err
	}
	var b bubble
	switch {
	case frame.Ref != "":
		if b, err = parseRef(frame.Ref); err == nil {
			err = c.update(ctx, b, d, frame.Done)
		}
	case frame.Retry:
		b, err = c.reopen(ctx, frame, d)
	default:
		b, err = c.open(ctx, frame, d)
	}
	if err != nil {
		return channel.Receipt{}, err
	}
	return channel.Receipt{Ref: b.ref()}, nil
}

// open sends the first frame. It uses CardKit if more frames will follow and CardKit is available.
func (c *Channel) open(ctx context.Context, frame channel.Frame, d draft) (bubble, error) {
	out, card := d.inlineCard(), ""
	if !frame.Done {
		var err error
		if card, err = c.createCard(ctx, d); err == nil {
			out = cardByID(card)
		} else if isFinal(err) && !refusedFor(err, channel.BadMarkup) {
			c.warnOfCardKit.Do(func() { c.log.Warn("answers grow by edits, since CardKit is refused", "error", err) })
		}
	}
	message, err := c.post(ctx, frame.Post, out)
	if err == nil && !isID(message.ID) {
		err = errors.New("the answer from Feishu names no message")
	}
	return newBubble(message, card), err
}

// reopen shows a frame whose message may already exist, but whose Ref was lost. Sending with the same key
// either creates the message or returns the existing one. The response does not say which, so the message is
// also updated.
func (c *Channel) reopen(ctx context.Context, frame channel.Frame, d draft) (bubble, error) {
	message, err := c.post(ctx, frame.Post, d.inlineCard())
	if err != nil {
		return bubble{}, err
	}
	if !isID(message.ID) {
		return bubble{}, channel.Refuse(channel.BubbleGone, errors.New("the message was sent before, and Feishu does not name it"))
	}
	b := newBubble(message, "")
	if b.card, err = c.findCard(ctx, b.message); err == nil {
		err = c.update(ctx, b, d, frame.Done)
	}
	if isFinal(err) {
		b.card = ""
		err = c.update(ctx, b, d, frame.Done)
	}
	// A card that was sent just now can always be edited. If the edit was refused, the card is from an
	// earlier attempt, and this attempt has shown nothing.
	switch {
	case refusedFor(err, channel.BadMarkup) && !d.plain:
		return b, err
	case isFinal(err):
		return b, channel.Refuse(channel.BubbleGone, unconfirmed(err))
	}
	return b, unconfirmed(err)
}

func (c *Channel) update(ctx context.Context, b bubble, d draft, done bool) error {
	if b.card == "" {
		edit := struct {
			Content string `json:"content"`
		}{d.card(false)}
		return c.api.call(ctx, http.MethodPatch, "/im/v1/messages/"+b.message, edit, nil)
	}
	if !done && !d.plain {
		// Feishu rejects this call once the card's stream has timed out, but the card can still be replaced.
		if err := c.streamText(ctx, b, d); !refusedFor(err, channel.Rejected) {
			return err
		}
	}
	if err := c.replaceCard(ctx, b, d, !done); err != nil || !done {
		return err
	}
	// The answer is already shown. If the stream cannot be closed, Feishu closes it after a timeout.
	if err := c.closeCard(ctx, b, d); !isFinal(err) {
		return unconfirmed(err)
	}
	return nil
}
