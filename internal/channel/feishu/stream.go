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

func (s streamedMessage) ref() string {
	return fmt.Sprintf("%s/%s/%d", s.messageID, s.cardID, s.createdMillis)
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
	rendered, err := render(frame.Post)
	if err != nil {
		return channel.Receipt{}, err
	}
	var streamed streamedMessage
	switch {
	case frame.Ref != "":
		if streamed, err = parseRef(frame.Ref); err == nil {
			err = c.updateStream(ctx, streamed, rendered, frame.Done)
		}
	case frame.Retry:
		streamed, err = c.recoverStream(ctx, frame, rendered)
	default:
		streamed, err = c.startStream(ctx, frame, rendered)
	}
	if err != nil {
		return channel.Receipt{}, err
	}
	return channel.Receipt{Ref: streamed.ref()}, nil
}

// startStream sends the first frame. It uses CardKit if more frames will follow and CardKit is available.
func (c *Channel) startStream(ctx context.Context, frame channel.Frame, rendered renderedMessage) (streamedMessage, error) {
	out, card := rendered.inlineCard(), ""
	if !frame.Done {
		var err error
		if card, err = c.createCard(ctx, rendered); err == nil {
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
func (c *Channel) recoverStream(ctx context.Context, frame channel.Frame, rendered renderedMessage) (streamedMessage, error) {
	began := time.Now()
	message, err := c.sendMessage(ctx, frame.Post, rendered.inlineCard())
	if err != nil {
		return streamedMessage{}, err
	}
	if !isValidID(message.ID) {
		return streamedMessage{}, channel.Refuse(channel.BubbleGone, errors.New("the message was sent before, and Feishu does not name it"))
	}
	streamed := newStreamedMessage(message, "")
	age := c.api.httpClient.Now().Sub(time.UnixMilli(streamed.createdMillis))
	mayBeNew := age <= time.Since(began)+channel.ClockTolerance
	if streamed.cardID, err = c.findCard(ctx, streamed.messageID); err == nil {
		err = c.updateStream(ctx, streamed, rendered, frame.Done)
	}
	if channel.IsPermanent(err) {
		streamed.cardID = ""
		err = c.updateStream(ctx, streamed, rendered, frame.Done)
	}
	// A refused edit means that this attempt has shown nothing only if the card is from an earlier attempt.
	switch {
	case mayBeNew:
	case channel.IsRefusal(err, channel.BadMarkup) && !rendered.plain:
		return streamed, err
	case channel.IsPermanent(err):
		return streamed, channel.Refuse(channel.BubbleGone, channel.AsUnknownOutcome(err))
	}
	return streamed, channel.AsUnknownOutcome(err)
}

func (c *Channel) updateStream(ctx context.Context, streamed streamedMessage, rendered renderedMessage, done bool) error {
	if streamed.cardID == "" {
		edit := struct {
			Content string `json:"content"`
		}{rendered.card(false)}
		return c.api.call(ctx, http.MethodPatch, "/im/v1/messages/"+streamed.messageID, edit, nil)
	}
	sequence := streamed.reserveSequences()
	if !done && !rendered.plain {
		// Feishu rejects this call once the card's stream has timed out, but the card can still be replaced.
		err := c.updateCard(ctx, streamed, http.MethodPut, "/elements/"+textElementID+"/content", cardUpdate{Content: rendered.text, Sequence: sequence})
		if !channel.IsRefusal(err, channel.Rejected) {
			return err
		}
		sequence++
	}
	whole := cardUpdate{Card: cardSource{"card_json", rendered.card(!done)}, Sequence: sequence}
	if err := c.updateCard(ctx, streamed, http.MethodPut, "", whole); err != nil || !done {
		return err
	}
	// The answer is already shown. If the stream cannot be closed, Feishu closes it after a timeout.
	if err := c.closeCard(ctx, streamed, rendered, sequence+1); !channel.IsPermanent(err) {
		return channel.AsUnknownOutcome(err)
	}
	return nil
}
