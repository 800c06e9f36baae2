package feishu

import (
	"context"
	"errors"
	"net/http"
	"time"

	"errand/internal/channel"
)

// maxClockSkew is how far this machine's clock may be behind Feishu's clock.
const maxClockSkew = 24 * time.Hour

// reserveSequences returns the first of two sequence numbers for one frame. They are higher than those of every
// earlier frame, also across restarts: a number is the message's age in milliseconds, which stays below 2³¹ for the
// card's lifetime. The clock is read only once, so a node that froze during a frame cannot overwrite a later frame.
func (s streamedMessage) reserveSequences() (first int64) {
	began := time.Now()
	time.Sleep(2 * time.Millisecond) // so that the next frame's numbers are higher
	return began.Add(maxClockSkew).UnixMilli() - s.createdMillis
}

type cardSource struct {
	Type string `json:"type"`
	Data string `json:"data"`
}

// A cardUpdate sets exactly one of its first three fields. It needs no uuid, because repeating it does no harm.
type cardUpdate struct {
	Content  string     `json:"content,omitempty"`
	Card     cardSource `json:"card,omitzero"`
	Settings string     `json:"settings,omitempty"`
	Sequence int64      `json:"sequence"`
}

// callCardKit calls the CardKit API. Errand can work without CardKit, so a missing permission is a permanent
// error here and is not retried.
func (c *Channel) callCardKit(ctx context.Context, method, route string, params, result any) error {
	err := c.api.call(ctx, method, "/cardkit/v1/cards"+route, params, result)
	if hasCode(err, codeNoPermission) {
		return channel.Refuse(channel.BubbleGone, channel.AsUnknownOutcome(err))
	}
	return err
}

func (c *Channel) requestCardID(ctx context.Context, route string, params any) (id string, err error) {
	var response struct {
		Data struct {
			ID string `json:"card_id"`
		}
	}
	if err := c.callCardKit(ctx, http.MethodPost, route, params, &response); err != nil {
		return "", err
	}
	if !isValidID(response.Data.ID) {
		return "", channel.Refuse(channel.Rejected, errors.New("the answer from Feishu names no card"))
	}
	return response.Data.ID, nil
}

// createCard creates a streaming card. Nobody sees the card until it is sent in a message.
func (c *Channel) createCard(ctx context.Context, rendered renderedMessage) (id string, err error) {
	return c.requestCardID(ctx, "", cardSource{"card_json", rendered.card(true)})
}

// findCard returns the id of a message's card. Feishu has deprecated this call, but offers no other.
func (c *Channel) findCard(ctx context.Context, message string) (id string, err error) {
	return c.requestCardID(ctx, "/id_convert", struct {
		Message string `json:"message_id"`
	}{message})
}

func (c *Channel) closeCard(ctx context.Context, streamed streamedMessage, rendered renderedMessage, sequence int64) error {
	settings := struct {
		Config cardConfig `json:"config"`
	}{rendered.config(false)}
	return c.updateCard(ctx, streamed, http.MethodPatch, "/settings", cardUpdate{Settings: channel.EncodeJSON(settings), Sequence: sequence})
}

func (c *Channel) updateCard(ctx context.Context, streamed streamedMessage, method, route string, params cardUpdate) error {
	return c.callCardKit(ctx, method, "/"+streamed.cardID+route, params, nil)
}
