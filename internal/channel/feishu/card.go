package feishu

// textElement is the id of the card element that receives the streamed text.
const textElement = "text"

// A card is a message card in Feishu's "card JSON 2.0" format.
type card struct {
	Schema string     `json:"schema"`
	Config cardConfig `json:"config"`
	Body   element    `json:"body"`
}

type cardConfig struct {
	Streaming bool `json:"streaming_mode"`
	// Shared makes everybody see the same card. Only a shared card can be updated.
	Shared  bool     `json:"update_multi"`
	Summary cardText `json:"summary,omitzero"`
}

type element struct {
	Tag       string     `json:"tag,omitempty"`
	ID        string     `json:"element_id,omitempty"`
	Content   string     `json:"content,omitempty"`
	Text      cardText   `json:"text,omitzero"`
	Behaviors []behavior `json:"behaviors,omitempty"`
	FlexMode  string     `json:"flex_mode,omitempty"`
	Width     string     `json:"width,omitempty"`
	Columns   []element  `json:"columns,omitempty"`
	Elements  []element  `json:"elements,omitempty"`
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

func (d draft) config(streaming bool) cardConfig {
	config := cardConfig{Streaming: streaming, Shared: true}
	if !streaming {
		config.Summary.Content = d.summary()
	}
	return config
}

// card returns the message as the JSON of a card.
func (d draft) card(streaming bool) string {
	elements := []element{{Tag: "markdown", ID: textElement, Content: d.text}}
	if d.plain {
		elements[0] = element{Tag: "div", Text: cardText{"plain_text", d.text}}
	}
	row := element{Tag: "column_set", FlexMode: "flow"}
	for _, b := range d.buttons {
		row.Columns = append(row.Columns, element{Tag: "column", Width: "auto", Elements: []element{{
			Tag:       "button",
			Text:      cardText{"plain_text", b.Label},
			Behaviors: []behavior{{"callback", buttonValue{b.Value, isChat(d.to.Chat), d.to.Thread}}},
		}}})
	}
	if len(row.Columns) > 0 {
		elements = append(elements, row)
	}
	return encode(card{"2.0", d.config(streaming), element{Elements: elements}})
}

// inlineCard returns a message that embeds the whole card, and so does not need CardKit.
func (d draft) inlineCard() outgoing { return outgoing{Kind: "interactive", Content: d.card(false)} }

// cardByID returns a message that shows a card stored in CardKit.
func cardByID(id string) outgoing {
	return outgoing{Kind: "interactive", Content: `{"type":"card","data":{"card_id":` + encode(id) + `}}`}
}
