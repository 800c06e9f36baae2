package dingtalk

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"

	"errand/internal/channel"
	"errand/internal/text/redact"
)

// These public templates come with DingTalk's own connector and SDK, so an app needs none of its own.
const (
	aiTemplate     = "02fcf2f4-5e02-4a85-b672-46d1f715543e.schema"
	buttonTemplate = "1366a1eb-bc54-4859-ac88-517c56a9acb1.schema"
)

// The states of an AI card.
const statusTyping, statusFinished = "2", "3"

const cardIDPrefix = "errand."

// newCardID returns a card's id. It holds the id of a group, because a click does not reliably name the chat.
func newCardID(to channel.Address) string {
	id := cardIDPrefix + rand.Text()[:16] + "."
	if isGroup(to) {
		id += base64.RawURLEncoding.EncodeToString([]byte(to.Chat))
	}
	return id
}

// groupOfCard returns the group in a card's id, which is empty for a direct chat.
func groupOfCard(id string) (group string, isOurs bool) {
	decoded, err := base64.RawURLEncoding.DecodeString(id[strings.LastIndexByte(id, '.')+1:])
	return string(decoded), err == nil && strings.HasPrefix(id, cardIDPrefix)
}

// cardData holds the values of a template's variables.
type cardData struct {
	Params map[string]string `json:"cardParamMap"`
}

func aiCardData(status, text string) cardData {
	return cardData{map[string]string{
		"flowStatus": status, "msgContent": text, "staticMsgContent": "",
		"sys_full_json_obj": `{"order":["msgContent"]}`, "config": `{"autoLayout":true}`,
	}}
}

// Stream implements channel.Streamer. A bubble is an AI card.
func (c *Channel) Stream(ctx context.Context, frame channel.Frame) (receipt channel.Receipt, err error) {
	if frame.Ref == "" && frame.Done {
		return c.Send(ctx, frame.Post)
	}
	if err := checkSize(frame.Content); err != nil {
		return receipt, err
	}
	text := render(frame.Content, cardLineBreak)
	if receipt.Ref = frame.Ref; receipt.Ref == "" {
		receipt.Ref, err = c.sendCard(ctx, frame.To, aiTemplate, aiCardData(statusTyping, text), title(frame.Markdown))
	} else {
		err = c.updateCard(ctx, frame.Ref, text, frame.Done)
	}
	return receipt, c.withoutCards(err, channel.ReplyGone)
}

// withoutCards gives a refusal another reason if it means that the app cannot use cards. Errand works without them.
func (c *Channel) withoutCards(err error, reason channel.Reason) error {
	if !channel.IsRefusal(err) || !hasCode(err, codeNoPermission, codeQuotaSpent) {
		return err
	}
	c.cardWarning.Do(func() { c.log.Warn("answers come without streaming or buttons, since cards are refused", "error", err) })
	return channel.Refuse(reason, channel.AsUnknownOutcome(err))
}

func (c *Channel) updateCard(ctx context.Context, id, text string, done bool) error {
	err := c.api.call(ctx, http.MethodPut, "/v1.0/card/streaming", struct {
		Card    string `json:"outTrackId"`
		GUID    string `json:"guid"`
		Key     string `json:"key"`
		Content string `json:"content"`
		IsFull  bool   `json:"isFull"`
		IsFinal bool   `json:"isFinalize"`
		IsError bool   `json:"isError"`
	}{Card: id, GUID: rand.Text(), Key: "msgContent", Content: text, IsFull: true, IsFinal: done}, nil)
	// A stream that has ended refuses a repeated frame, but the card's data can still be set.
	if !done || err != nil && !channel.IsPermanent(err) {
		return err
	}
	isShown := err == nil
	update := struct {
		Card    string   `json:"outTrackId"`
		Data    cardData `json:"cardData"`
		Options struct {
			ByKey bool `json:"updateCardDataByKey"`
		} `json:"cardUpdateOptions"`
	}{Card: id, Data: aiCardData(statusFinished, text)}
	update.Options.ByKey = true
	switch err = c.api.call(ctx, http.MethodPut, "/v1.0/card/instances", update, nil); {
	case !isShown:
		return err
	case channel.IsPermanent(err) || hasCode(err, codeQuotaSpent): // The card already shows the answer.
		return nil
	}
	return channel.AsUnknownOutcome(err)
}

func (c *Channel) sendButtons(ctx context.Context, post channel.Post) error {
	type button struct {
		Text    string `json:"text"`
		ID      string `json:"id"`
		Color   string `json:"color"`
		Request bool   `json:"request"`
	}
	var row struct {
		Buttons []button `json:"msgButtons"`
	}
	for _, b := range post.Buttons {
		row.Buttons = append(row.Buttons, button{Text: b.Label, ID: b.Value, Color: "blue", Request: true})
	}
	data := cardData{map[string]string{"markdown": render(post.Content, cardLineBreak), "tips": "", "sys_full_json_obj": channel.EncodeJSON(row)}}
	_, err := c.sendCard(ctx, post.To, buttonTemplate, data, title(post.Markdown))
	return c.withoutCards(err, channel.Rejected)
}

// A space holds a card's settings for one kind of chat, and a recipient says which robot delivers it there.
type (
	space struct {
		Forward bool              `json:"supportForward"`
		Summary map[string]string `json:"lastMessageI18n"`
	}
	recipient struct {
		Robot string `json:"robotCode"`
		Type  string `json:"spaceType,omitempty"`
	}
)

// sendCard creates a card in a chat, and returns its id. Each attempt has a new id, because DingTalk does not say
// what a repeated one does.
func (c *Channel) sendCard(ctx context.Context, to channel.Address, template string, data cardData, summary string) (id string, err error) {
	if isOutsider(to) {
		return "", channel.Refuse(channel.ReplyGone, errOutsider)
	}
	out := struct {
		Template   string     `json:"cardTemplateId"`
		ID         string     `json:"outTrackId"`
		Data       cardData   `json:"cardData"`
		Callback   string     `json:"callbackType"`
		UserIDType int        `json:"userIdType"`
		Chat       string     `json:"openSpaceId"`
		GroupSpace *space     `json:"imGroupOpenSpaceModel,omitempty"`
		Group      *recipient `json:"imGroupOpenDeliverModel,omitempty"`
		UserSpace  *space     `json:"imRobotOpenSpaceModel,omitempty"`
		User       *recipient `json:"imRobotOpenDeliverModel,omitempty"`
	}{Template: template, ID: newCardID(to), Data: data, Callback: "STREAM", UserIDType: 1}
	// Buttons must stay in their chat, since the card's id says where a click is answered.
	settings := &space{Forward: template == aiTemplate, Summary: map[string]string{"ZH_CN": summary, "EN_US": summary}}
	if isGroup(to) {
		out.Chat, out.GroupSpace, out.Group = "dtv1.card//IM_GROUP."+to.Chat, settings, &recipient{Robot: c.api.clientID}
	} else {
		out.Chat, out.UserSpace, out.User = "dtv1.card//IM_ROBOT."+to.Chat, settings, &recipient{c.api.clientID, "IM_ROBOT"}
	}
	var response struct {
		Result struct {
			DeliverResults []struct {
				Success  bool
				ErrorMsg string
			}
		}
	}
	if err := c.api.call(ctx, http.MethodPost, "/v1.0/card/instances/createAndDeliver", out, &response); err != nil {
		return "", err
	}
	for _, result := range response.Result.DeliverResults {
		if !result.Success {
			return "", channel.Refuse(channel.Rejected, fmt.Errorf("DingTalk did not deliver a card: %s", redact.Excerpt(result.ErrorMsg, 400)))
		}
	}
	return out.ID, nil
}
