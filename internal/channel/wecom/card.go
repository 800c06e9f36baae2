package wecom

import (
	"slices"
	"sync"
	"unicode/utf8"

	"errand/internal/channel"
)

const (
	// maxTitle is how many characters a card's title shows. A subtitle shows 112.
	maxTitle = 26
	// maxCards is how many of the most recent cards are cached.
	maxCards = 1000

	styleFilled = 1
	styleQuiet  = 2
)

// A card is a line of plain text with buttons below it. WeCom accepts each TaskID only once.
type card struct {
	Type      string `json:"card_type"`
	MainTitle struct {
		Title string `json:"title,omitempty"`
	} `json:"main_title"`
	Subtitle string   `json:"sub_title_text,omitempty"`
	Buttons  []button `json:"button_list"`
	TaskID   string   `json:"task_id"`
}

type button struct {
	Text  string `json:"text"`
	Style int    `json:"style"`
	Key   string `json:"key"`
}

type updateBody struct {
	ResponseType string `json:"response_type"`
	Card         *card  `json:"template_card"`
}

func newCard(post channel.Post) *card {
	c := &card{Type: "button_interaction", TaskID: post.Key}
	if utf8.RuneCountInString(post.Markdown) <= maxTitle {
		c.MainTitle.Title = post.Markdown
	} else {
		c.Subtitle = post.Markdown
	}
	for _, b := range post.Buttons {
		c.Buttons = append(c.Buttons, button{b.Label, styleQuiet, b.Value})
	}
	c.Buttons[0].Style = styleFilled
	return c
}

// cards holds the cards that this process has sent recently.
type cards struct {
	mu     sync.Mutex
	latest []*card
}

func (cs *cards) add(c *card) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if len(cs.latest) == maxCards {
		cs.latest = slices.Delete(cs.latest, 0, 1)
	}
	cs.latest = append(cs.latest, c)
}

// find returns the first card with this id, because WeCom refused any later card with the same id.
func (cs *cards) find(taskID string) *card {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if i := slices.IndexFunc(cs.latest, func(c *card) bool { return c.TaskID == taskID }); i >= 0 {
		return cs.latest[i]
	}
	return nil
}

// answerClick replaces the clicked card with an identical card. WeCom accepts only a whole card as the
// response to a click, and the buttons must stay for the people who may decide. The response confirms
// nothing, so it does not wait for the inbox. A card that is not cached gets no response, which also leaves
// it unchanged.
func (c *Channel) answerClick(conn *connection, reqID, taskID string) {
	clicked := c.cards.find(taskID)
	if clicked == nil {
		return
	}
	conn.Go(func() error {
		if err := conn.call(conn.Context(), request{cmdUpdate, headers{reqID}, updateBody{"update_template_card", clicked}}); err != nil {
			c.log.Debug("a click on WeCom was taken but not answered", "error", err)
		}
		return nil
	})
}
