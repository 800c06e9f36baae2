package wecom

import (
	"slices"
	"sync"
	"unicode/utf8"

	"errand/internal/channel"
)

const (
	// maxTitleLength is how many characters a card's title shows. A subtitle shows 112.
	maxTitleLength = 26
	// maxCachedCards is how many of the most recent cards are cached.
	maxCachedCards = 1000

	stylePrimary   = 1
	styleSecondary = 2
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
	if utf8.RuneCountInString(post.Markdown) <= maxTitleLength {
		c.MainTitle.Title = post.Markdown
	} else {
		c.Subtitle = post.Markdown
	}
	for _, b := range post.Buttons {
		c.Buttons = append(c.Buttons, button{b.Label, styleSecondary, b.Value})
	}
	c.Buttons[0].Style = stylePrimary
	return c
}

// cardCache holds the cards that this process has sent recently.
type cardCache struct {
	mu     sync.Mutex
	recent []*card
}

func (cache *cardCache) add(c *card) {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if len(cache.recent) == maxCachedCards {
		cache.recent = slices.Delete(cache.recent, 0, 1)
	}
	cache.recent = append(cache.recent, c)
}

// find returns the first card with this id, because WeCom refused any later card with the same id.
func (cache *cardCache) find(taskID string) *card {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if i := slices.IndexFunc(cache.recent, func(c *card) bool { return c.TaskID == taskID }); i >= 0 {
		return cache.recent[i]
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
