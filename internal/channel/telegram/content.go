package telegram

import (
	"fmt"
	"strings"

	"errand/internal/channel"
)

// card has the fields of a message that are neither text nor a file.
type card struct {
	Sticker  *struct{ Emoji string }
	Location *struct{ Latitude, Longitude float64 }
	// A message with a Venue also has a Location.
	Venue   struct{ Title, Address string }
	Contact *struct {
		user
		Phone string `json:"phone_number"`
	}
	Poll *struct {
		Question string
		Options  []struct{ Text string }
	}
	Checklist *struct {
		Title string
		Tasks []struct{ Text string }
	}
	Dice *struct {
		Emoji string
		Value int
	}
}

// describe returns the card as text, or "" if the message has none.
func (c *card) describe() string {
	list := func(title string, items []struct{ Text string }) []string {
		texts := []string{title}
		for _, item := range items {
			texts = append(texts, item.Text)
		}
		return texts
	}
	switch {
	case c.Sticker != nil:
		return channel.Describe("Sticker", c.Sticker.Emoji)
	case c.Location != nil:
		return channel.Describe("Location", c.Venue.Title, c.Venue.Address, fmt.Sprintf("latitude %v, longitude %v", c.Location.Latitude, c.Location.Longitude))
	case c.Contact != nil:
		return channel.Describe("Contact", c.Contact.name(), c.Contact.Phone)
	case c.Poll != nil:
		return channel.Describe("Poll", list(c.Poll.Question, c.Poll.Options)...)
	case c.Checklist != nil:
		return channel.Describe("Checklist", list(c.Checklist.Title, c.Checklist.Tasks)...)
	case c.Dice != nil:
		return channel.Describe("Dice", fmt.Sprint(c.Dice.Emoji, " ", c.Dice.Value))
	}
	return ""
}

// markup returns the Markdown around an entity whose meaning plain text would lose, or two empty strings.
func (e incomingEntity) markup() (before, after string) {
	switch e.Type {
	case "text_link":
		return "[", "](" + e.URL + ")"
	case "pre":
		return "\n```" + e.Language + "\n", "\n```\n"
	case "strikethrough":
		return "~~", "~~"
	}
	return "", ""
}

// content returns a message's text or caption as Markdown without the bot's name, or else its card.
func (in *message) content(bot user) (string, addressee) {
	text, entities := in.Text, in.Entities
	if text == "" {
		text, entities = in.Caption, in.CaptionEntities
	}
	if text == "" {
		return in.describe(), noAddressee
	}
	plain, to := readText(text, entities, bot, false)
	if strings.HasPrefix(plain, "/") || strings.HasPrefix(plain, "!") { // A command may have been copied with its formatting.
		return plain, to
	}
	formatted, _ := readText(text, entities, bot, true)
	return formatted, to
}

func (u user) name() string { return strings.TrimSpace(u.FirstName + " " + u.LastName) }
