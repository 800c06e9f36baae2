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

// A streamedMessage is a card message that is being streamed. If it has no CardKit id, it is updated by
// editing the message.
type streamedMessage struct {
	messageID, cardID string
	createdMillis     int64 // in Unix milliseconds, by the platform's clock
}

func newStreamedMessage(message sentMessage, card string) streamedMessage {
	created, err := strconv.ParseInt(message.Created, 10, 64)
	if err != nil {
		created = time.Now().UnixMilli()
	}
	return streamedMessage{message.ID, card, created}
}

func (b streamedMessage) ref() string {
	return fmt.Sprintf("%s/%s/%d", b.messageID, b.cardID, b.createdMillis)
}

func parseRef(ref string) (streamedMessage, error) {
	parts := strings.Split(ref, "/")
	if len(parts) != 3 || !isValidID(parts[0]) || parts[1] != "" && !isValidID(parts[1]) {
		return streamedMessage{}, channel.Refuse(channel.BubbleGone, fmt.Errorf("%.100q names no message of Feishu's", ref))
	}
	return newStreamedMessage(sentMessage{parts[0], parts[2]}, parts[1]), nil
}

// Stream implements channel.Streamer.
func (c *Channel) Stream(ctx context.Context, frame channel.Frame) (channel.Receipt, error) {
	d, err := render(frame.Post)
	if err != nil {
		return channel.Receipt{}, err
	}
	var b streamedMessage
	switch {
	case frame.Ref != "":
		if b, err = parseRef(frame.Ref); err == nil {
			err = c.updateStream(ctx, b, d, frame.Done)
		}
	case frame.Retry:
		b, err = c.recoverStream(ctx, frame, d)
	default:
		b, err = c.startStream(ctx, frame, d)
	}
	if err != nil {
		return channel.Receipt{}, err
	}
	return channel.Receipt{Ref: b.ref()}, nil
}

// startStream sends the first frame. It uses CardKit if more frames will follow and CardKit is available.
func (c *Channel) startStream(ctx context.Context, frame channel.Frame, d renderedMessage) (streamedMessage, error) {
	out, card := d.inlineCard(), ""
	if !frame.Done {
		var err error
		if card, err = c.createCard(ctx, d); err == nil {
			out = cardReference(card)
		} else if channel.IsPermanent(err) && !channel.IsRefusal(err, channel.BadMarkup) {
			c.cardKitWarning.Do(func() { c.log.Warn("answers grow by edits, since CardKit is refused", "error", err) })
		}
	}
	message, err := c.sendMessage(ctx, frame.Post, out)
	if err == nil && !isValidID(message.ID) {
		err = errors.New("the answer from Feishu names no message")
	}
	return newStreamedMessage(message, card), err
}

// recoverStream shows a frame whose message may already exist, but whose Ref was lost. Sending with the same
// key either creates the message or returns the existing one. The response does not say which, so the message
// is also updated.
func (c *Channel) recoverStream(ctx context.Context, frame channel.Frame, d renderedMessage) (streamedMessage, error) {
	message, err := c.sendMessage(ctx, frame.Post, d.inlineCard())
	if err != nil {
		return streamedMessage{}, err
	}
	if !isValidID(message.ID) {
		return streamedMessage{}, channel.Refuse(channel.BubbleGone, errors.New("the message was sent before, and Feishu does not name it"))
	}
	b := newStreamedMessage(message, "")
	if b.cardID, err = c.findCard(ctx, b.messageID); err == nil {
		err = c.updateStream(ctx, b, d, frame.Done)
	}
	if channel.IsPermanent(err) {
		b.cardID = ""
		err = c.updateStream(ctx, b, d, frame.Done)
	}
	// A card that was sent just now can always be edited. If the edit was refused, the card is from an
	// earlier attempt, and this attempt has shown nothing.
	switch {
	case channel.IsRefusal(err, channel.BadMarkup) && !d.plain:
		return b, err
	case channel.IsPermanent(err):
		return b, channel.Refuse(channel.BubbleGone, asUnknownOutcome(err))
	}
	return b, asUnknownOutcome(err)
}

func (c *Channel) updateStream(ctx context.Context, b streamedMessage, d renderedMessage, done bool) error {
	if b.cardID == "" {
		edit := struct {
			Content string `json:"content"`
		}{d.card(false)}
		return c.api.call(ctx, http.MethodPatch, "/im/v1/messages/"+b.messageID, edit, nil)
	}
	if !done && !d.plain {
		// Feishu rejects this call once the card's stream has timed out, but the card can still be replaced.
		if err := c.streamText(ctx, b, d); !channel.IsRefusal(err, channel.Rejected) {
			return err
		}
	}
	if err := c.replaceCard(ctx, b, d, !done); err != nil || !done {
		return err
	}
	// The answer is already shown. If the stream cannot be closed, Feishu closes it after a timeout.
	if err := c.closeCard(ctx, b, d); !channel.IsPermanent(err) {
		return asUnknownOutcome(err)
	}
	return nil
}
