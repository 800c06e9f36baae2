package chat

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"errand/internal/channel"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/text/markdown"
	"errand/internal/text/redact"
)

// maxNameLength is how many characters of a display name an agent is told.
const maxNameLength = 64

// quoteOthers moves all that the sender did not write into the quote, under the names of its authors. Forwarded
// text must not count as the sender's command or answer.
func quoteOthers(m channel.Message) channel.Message {
	m.Text = channel.JoinLines(m.Text, m.Heard)
	if author := displayName(m.QuoteAuthor); author != "" && m.Quote != "" {
		m.Quote = author + " wrote:\n" + m.Quote
	}
	if m.Forwarded == nil || strings.TrimSpace(m.Text) == "" && len(m.Attachments) == 0 {
		return m
	}
	heading := "Forwarded:"
	if author := abbreviate(m.Forwarded.Author); author != "" {
		heading = "Forwarded from " + author + ":"
	}
	m.Quote, m.Text = strings.TrimSpace(m.Quote+"\n\n"+heading+"\n"+m.Text), ""
	m.Attachments = channel.AsQuoted(slices.Clone(m.Attachments))
	return m
}

// withQuote returns the prompt for a message's text and quote.
func withQuote(text, quote string) string {
	if strings.TrimSpace(text) == "" {
		text = run.NoText
	}
	if quote = strings.TrimSpace(quote); quote != "" {
		return markdown.BlockQuote(quote) + "\n\n" + text
	}
	return text
}

// speaker describes the sender of a group's message for the agent. It starts with what nobody can choose: the
// name that the config gives them, or else their id. The name that they chose follows in quotes.
func speaker(sender identity.Principal, chosenName string) string {
	who := "id " + displayName(sender.Sender)
	if sender.Profile != nil {
		who = sender.String()
	}
	if name := displayName(chosenName); name != "" {
		return fmt.Sprintf(`%s, display name "%s"`, who, name)
	}
	return who
}

// displayName returns a name on one line, without the characters that could end the text around it.
func displayName(name string) string {
	return redact.Excerpt(strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) || unicode.In(r, unicode.Ps, unicode.Pe, unicode.Pi, unicode.Pf) || strings.ContainsRune(`"＂\`, r) {
			return ' '
		}
		return r
	}, name), maxNameLength)
}
