package dingtalktest

import (
	"net/http"
	"strings"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

const (
	aiTemplate     = "02fcf2f4-5e02-4a85-b672-46d1f715543e.schema"
	buttonTemplate = "1366a1eb-bc54-4859-ac88-517c56a9acb1.schema"
	maxCardID      = 100
)

// A card is an AI card. It looks unfinished until its stream ends, or its status says otherwise.
type card struct {
	chat        string
	streamEnded bool
}

type cardData struct{ CardParamMap map[string]string }

// frame returns what an AI card with this data shows.
func (d cardData) frame() channeltest.Frame {
	frame := display(d.CardParamMap["msgContent"])
	frame.Open = d.CardParamMap["flowStatus"] != "3"
	return frame
}

func (d cardData) buttonFrame() (frame channeltest.Frame, ok bool) {
	var row struct {
		MsgButtons []struct {
			Text, ID, Color string
			Request         bool
		}
	}
	frame, ok = display(d.CardParamMap["markdown"]), channeltest.DecodeStrict(d.CardParamMap["sys_full_json_obj"], &row)
	for _, b := range row.MsgButtons {
		frame.Buttons, ok = append(frame.Buttons, channel.Button{Label: b.Text, Value: b.ID}), ok && b.Request
	}
	return frame, ok
}

func (s *Server) createCard(r *request) response {
	type space struct {
		SupportForward  bool
		LastMessageI18n map[string]string
	}
	type recipient struct{ RobotCode, SpaceType string }
	var out struct {
		CardTemplateID, OutTrackID, CallbackType, OpenSpaceID string
		UserIDType                                            int
		CardData                                              cardData
		IMGroupOpenSpaceModel, IMRobotOpenSpaceModel          *space
		IMGroupOpenDeliverModel, IMRobotOpenDeliverModel      recipient
	}
	if !r.decode(&out) || out.CallbackType != "STREAM" || out.OutTrackID == "" || len(out.OutTrackID) > maxCardID || s.cards[out.OutTrackID] != nil {
		return badParameter
	}
	frame, ok := out.CardData.frame(), out.CardTemplateID == aiTemplate
	if out.CardTemplateID == buttonTemplate {
		frame, ok = out.CardData.buttonFrame()
	}
	kind, chat, _ := strings.Cut(strings.TrimPrefix(out.OpenSpaceID, "dtv1.card//"), ".")
	toGroup := kind == "IM_GROUP" && out.IMGroupOpenSpaceModel != nil && out.IMGroupOpenDeliverModel.RobotCode == ClientID
	toUser := kind == "IM_ROBOT" && out.IMRobotOpenSpaceModel != nil && out.IMRobotOpenDeliverModel == recipient{ClientID, "IM_ROBOT"}
	if !ok || !toGroup && !toUser {
		return badParameter
	}
	delivered := func(ok bool, problem string) response {
		return success(object{"success": true, "result": object{"deliverResults": []object{{"success": ok, "errorMsg": problem}}}})
	}
	if isGroup, known := s.isGroup[chat]; !known || isGroup != toGroup {
		return delivered(false, "spaceId is illegal")
	}
	if refusal, ok := s.admit(r, channeltest.Call{Chat: chat, Text: frame.Text, Open: frame.Open}); !ok {
		return refusal
	}
	s.cards[out.OutTrackID] = &card{chat: chat}
	s.Show(chat, channeltest.Bubble{ID: out.OutTrackID}, frame)
	return delivered(true, "")
}

func (s *Server) streamCard(r *request) response {
	var out struct {
		OutTrackID, GUID, Key, Content string
		IsFull, IsFinalize, IsError    bool
	}
	if !r.decode(&out) || out.GUID == "" || out.Key != "msgContent" || !out.IsFull || s.cards[out.OutTrackID] == nil {
		return badParameter
	}
	c, frame := s.cards[out.OutTrackID], display(out.Content)
	if c.streamEnded {
		return failure(http.StatusBadRequest, "param.stream.finalized", "The stream has ended.")
	}
	if refusal, ok := s.admit(r, channeltest.Call{Chat: c.chat, Bubble: out.OutTrackID, Text: frame.Text, Open: !out.IsFinalize}); !ok {
		return refusal
	}
	c.streamEnded, frame.Open = out.IsFinalize, !out.IsFinalize
	s.Show(c.chat, channeltest.Bubble{ID: out.OutTrackID}, frame)
	return success(object{"success": true, "result": true})
}

func (s *Server) updateCard(r *request) response {
	var out struct {
		OutTrackID        string
		CardData          cardData
		CardUpdateOptions struct{ UpdateCardDataByKey bool }
	}
	if !r.decode(&out) || s.cards[out.OutTrackID] == nil {
		return badParameter
	}
	c, frame := s.cards[out.OutTrackID], out.CardData.frame()
	if refusal, ok := s.admit(r, channeltest.Call{Chat: c.chat, Bubble: out.OutTrackID, Text: frame.Text, Open: frame.Open}); !ok {
		return refusal
	}
	s.Show(c.chat, channeltest.Bubble{ID: out.OutTrackID}, frame)
	return success(object{"success": true, "result": true})
}
