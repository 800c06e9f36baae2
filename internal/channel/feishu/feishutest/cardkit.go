package feishutest

import (
	"time"

	"errand/internal/channel/channeltest"
)

const (
	streamLifetime = 10 * time.Minute
	cardLifetime   = 14 * 24 * time.Hour
)

// A storedCard is a card stored in CardKit. Only a settings update starts or stops its streaming, because
// Feishu does not document whether replacing the card does.
type storedCard struct {
	id       string
	view     view
	message  *message
	created  time.Time
	sequence int32
	timedOut bool
}

type cardSource struct{ Type, Data string }

func (source cardSource) view() (view, response) {
	if source.Type != "card_json" {
		return view{}, badCardParameter
	}
	return viewCard(source.Data)
}

func (s *Server) createCard(r *request) response {
	var source cardSource
	if !r.decode(&source) {
		return badCardParameter
	}
	if len(r.body) > maxRequest {
		return cardTooLarge
	}
	v, failure := source.view()
	if failure.code != 0 {
		return failure
	}
	return response{data: object{"card_id": s.newStoredCard(v).id}}
}

func (s *Server) newStoredCard(v view) *storedCard {
	e := &storedCard{id: s.newID("73553727"), view: v, created: time.Now()}
	s.cards[e.id] = e
	time.AfterFunc(streamLifetime, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if e.view.Open {
			e.view.Open, e.timedOut = false, true
			s.showCard(e)
		}
	})
	return e
}

func (s *Server) showCard(e *storedCard) {
	if e.message != nil {
		e.message.view = e.view
		s.show(e.message)
	}
}

func (s *Server) convertID(r *request) response {
	var params struct {
		Message string `json:"message_id"`
	}
	ok := r.decode(&params)
	m := s.messages[params.Message]
	if !ok || m == nil || m.kind != "interactive" || s.options.NoIDConvert {
		return badCardParameter
	}
	if m.card == nil {
		m.card = s.newStoredCard(m.view)
		m.card.message = m
	}
	return response{data: object{"card_id": m.card.id}}
}

// updateCard validates an update to a card, and applies the view that next returns. A change to the text is
// reported to the test as a Call.
func (s *Server) updateCard(r *request, sequence int32, isCall bool, next func(*storedCard) (view, response)) response {
	e := s.cards[r.PathValue("id")]
	switch {
	case sequence < 1:
		return badCardParameter
	case e == nil:
		return noSuchCard
	case time.Since(e.created) > cardLifetime:
		return cardTooOld
	case len(r.body) > maxRequest:
		return cardTooLarge
	}
	v, failure := next(e)
	if failure.code == 0 && isCall && e.message != nil {
		failure = s.intercept(r, channeltest.Call{Chat: e.message.chat, Bubble: e.message.id, Text: v.Text, Open: v.Open})
	}
	switch {
	case failure.code != 0:
		return failure
	case sequence <= e.sequence:
		return staleSequence
	case isCall:
		v.Open = e.view.Open
	}
	e.sequence = sequence
	if isCall || v.Open != e.view.Open {
		e.view = v
		s.showCard(e)
	}
	return response{data: object{}}
}

func (s *Server) replaceCard(r *request) response {
	var params struct {
		Card     cardSource
		Sequence int32
	}
	if !r.decode(&params) {
		return badCardParameter
	}
	return s.updateCard(r, params.Sequence, true, func(*storedCard) (view, response) { return params.Card.view() })
}

func (s *Server) streamText(r *request) response {
	var params struct {
		Content  string
		Sequence int32
	}
	if !r.decode(&params) || params.Content == "" {
		return badCardParameter
	}
	return s.updateCard(r, params.Sequence, true, func(e *storedCard) (view, response) {
		switch {
		case e.timedOut:
			e.timedOut = false
			return view{}, streamTimedOut
		case !e.view.Open:
			return view{}, streamClosed
		}
		return e.view.withText(r.PathValue("element"), params.Content)
	})
}

func (s *Server) configureCard(r *request) response {
	var params struct {
		Settings string
		Sequence int32
	}
	var settings struct{ Config cardConfig }
	if !r.decode(&params) || !channeltest.DecodeStrict(params.Settings, &settings) {
		return badCardParameter
	}
	return s.updateCard(r, params.Sequence, false, func(e *storedCard) (view, response) {
		v := e.view
		v.Open = settings.Config.Streaming
		return v, response{}
	})
}
