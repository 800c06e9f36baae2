package channel

import (
	"slices"
	"strings"
)

// A Quotation is the text of somebody else's message.
type Quotation struct {
	// Author is the writer's name or id. It is empty if the platform does not say.
	Author string
	Text   string
}

// AddForwarded adds the messages that the sender passed on. Call it after Text is set. If the sender wrote
// text of their own, the forwarded messages go into Quote. Otherwise they become Text, marked as Forwarded.
func (m *Message) AddForwarded(forwarded ...Quotation) {
	switch {
	case len(forwarded) == 0:
	case m.Text != "":
		m.AddQuote(forwarded...)
	case slices.ContainsFunc(forwarded, func(q Quotation) bool { return q.Author != forwarded[0].Author }):
		m.Text, m.Forwarded = joinQuotations(forwarded, true), &Forward{}
	default:
		m.Text, m.Forwarded = joinQuotations(forwarded, false), &Forward{Author: forwarded[0].Author}
	}
}

// AddQuote appends other messages to Quote, each after the name of its author.
func (m *Message) AddQuote(quoted ...Quotation) {
	m.Quote = strings.TrimSpace(m.Quote + "\n\n" + joinQuotations(quoted, true))
}

func joinQuotations(quotations []Quotation, withAuthors bool) string {
	var texts []string
	for _, q := range quotations {
		switch {
		case q.Text == "":
		case withAuthors && q.Author != "":
			texts = append(texts, q.Author+": "+q.Text)
		default:
			texts = append(texts, q.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}
