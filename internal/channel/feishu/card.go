package feishu

import "errand/internal/channel"

// textElementID is the id of the card element that receives the streamed text.
const textElementID = "text"

// A card is a message card in Feishu's "card JSON 2.0" format.
type card struct {
	Schema string      `json:"schema"`
	Config cardConfig  `json:"config"`
	Body   cardElement `json:"body"`
}

type cardConfig struct {
	Streaming bool `json:"streaming_mode"`
	// Shared makes everybody see the same card. Only a shared card can be updated.
	Shared  bool     `json:"update_multi"`
	Summary cardText `json:"summary,omitzero"`
}

type cardElement struct {
	Tag       string        `json:"tag,omitempty"`
	ID        string        `json:"element_id,omitempty"`
	Content   string        `json:"content,omitempty"`
	Text      cardText      `json:"text,omitzero"`
	Behaviors []behavior    `json:"behaviors,omitempty"`
	FlexMode  string        `json:"flex_mode,omitempty"`
	Width     string        `json:"width,omitempty"`
	Columns   []cardElement `json:"columns,omitempty"`
	Elements  []cardElement `json:"elements,omitempty"`
}

type cardText struct {
	Tag     string `json:"tag,omitempty"`
	Content string `json:"content"`
}

type behavior struct {
	Type  string      `json:"type"`
	Value buttonValue `json:"value"`
}

// A buttonValue is sent back with each click. It holds the thread and the kind of chat, because the click
// event does not.
type buttonValue struct {
	Value  string `json:"errand"`
	Group  bool   `json:"group,omitempty"`
	Thread string `json:"thread,omitempty"`
}

func (m renderedMessage) config(streaming bool) cardConfig {
	config := cardConfig{Streaming: streaming, Shared: true}
	if !streaming {
		config.Summary.Content = m.summary()
	}
	return config
}

// card returns the message as the JSON of a card.
func (m renderedMessage) card(streaming bool) string {
	elements := []cardElement{{Tag: "markdown", ID: textElementID, Content: m.text}}
	if m.plain {
		elements[0] = cardElement{Tag: "div", Text: cardText{"plain_text", m.text}}
	}
	row := cardElement{Tag: "column_set", FlexMode: "flow"}
	for _, b := range m.buttons {
		row.Columns = append(row.Columns, cardElement{Tag: "column", Width: "auto", Elements: []cardElement{{
			Tag:       "button",
			Text:      cardText{"plain_text", b.Label},
			Behaviors: []behavior{{"callback", buttonValue{b.Value, isChatID(m.to.Chat), m.to.Thread}}},
		}}})
	}
	if len(row.Columns) > 0 {
		elements = append(elements, row)
	}
	return channel.EncodeJSON(card{"2.0", m.config(streaming), cardElement{Elements: elements}})
}

// inlineCard returns a message that embeds the whole card, and so does not need CardKit.
func (m renderedMessage) inlineCard() outgoingMessage {
	return outgoingMessage{Kind: "interactive", Content: m.card(false)}
}

// cardReference returns a message that shows a card stored in CardKit.
func cardReference(id string) outgoingMessage {
	return outgoingMessage{Kind: "interactive", Content: `{"type":"card","data":{"card_id":` + channel.EncodeJSON(id) + `}}`}
}
