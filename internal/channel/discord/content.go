package discord

import (
	"cmp"
	"strings"

	"errand/internal/channel"
)

// voiceFlag marks a message whose attachment was recorded in Discord.
const voiceFlag = 1 << 13

// cards are the parts of a message that are neither text nor a file.
type cards struct {
	Stickers []struct{ Name string } `json:"sticker_items"`
	Poll     *struct {
		Question struct{ Text string }
		Answers  []struct {
			Media struct{ Text string } `json:"poll_media"`
		}
	}
	Embeds []struct {
		Title, Description, URL string
		Fields                  []struct{ Name, Value string }
	}
}

// content returns the message's text, stickers and poll.
func (m *message) content(bot snowflake) string {
	lines := []string{m.text(bot)}
	for _, sticker := range m.Stickers {
		lines = append(lines, channel.Describe("Sticker", sticker.Name))
	}
	if m.Poll != nil {
		texts := []string{m.Poll.Question.Text}
		for _, answer := range m.Poll.Answers {
			texts = append(texts, answer.Media.Text)
		}
		lines = append(lines, channel.Describe("Poll", texts...))
	}
	return channel.JoinLines(lines...)
}

// quotation is like content, and adds the embeds, in which other bots put all that they say. A person's own
// embeds are previews of links, which they did not write.
func (m *message) quotation(bot snowflake) string {
	lines := []string{m.content(bot)}
	for _, embed := range m.Embeds {
		lines = append(lines, embed.Title, embed.URL, embed.Description)
		for _, field := range embed.Fields {
			lines = append(lines, field.Name+": "+field.Value)
		}
	}
	return channel.JoinLines(lines...)
}

// authorName returns the name that the chat shows above the message.
func (m *message) authorName() string {
	return strings.TrimSpace(cmp.Or(m.Member.Nickname, m.Author.DisplayName, m.Author.Name))
}
