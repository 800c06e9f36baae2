package run

import (
	"fmt"
	"slices"

	"errand/internal/core/identity"
	"errand/internal/core/message"
	"errand/internal/text/markdown"
)

// IsPublic reports whether anyone may be able to read a chat, which may be nil.
func (e Env) IsPublic(to *Destination) bool {
	return to != nil && slices.Contains(e.PublicChannels, to.Channel)
}

// postPublicPermission tells a public chat that a permission is asked for, but not which. Those who may answer get
// the whole question in their direct chat on another channel, if they have one.
func (s *State) postPublicPermission(q *Question, agent string, question questionText) {
	phrases := s.Env.Phrases
	howTo := phrases.HowToPermit
	if len(q.By) == 0 && q.Asker == "" {
		howTo = phrases.AnswerOutside
	}
	s.post(q.To, joinParagraphs(fmt.Sprintf(phrases.AsksInPublic, agent, s.Run.ID), fmt.Sprintf(howTo, q.ID)), Extras{})
	onBehalf := fmt.Sprintf(phrases.OnBehalf, markdown.InlineCode(q.For), markdown.InlineCode(q.To.String()))
	question.body = joinParagraphs(onBehalf, question.body)
	for _, id := range s.Env.privateIDs(q) {
		s.showQuestion(q, &Destination{Channel: id.Channel, Address: message.Address{Chat: id.Sender}}, question)
	}
}

// privateIDs returns, for each person who may answer a question, their first id on a channel that is not public.
func (e Env) privateIDs(q *Question) (found []identity.Person) {
	if e.People == nil {
		return nil
	}
	people := []identity.Person{identity.ParsePerson(q.Asker)}
	for _, sender := range q.By {
		people = append(people, identity.Person{Channel: q.To.Channel, Sender: sender})
	}
	for _, person := range people {
		ids := e.People.IDsOf(person)
		i := slices.IndexFunc(ids, func(id identity.Person) bool {
			_, isChannel := e.Admins[id.Channel]
			return isChannel && !slices.Contains(e.PublicChannels, id.Channel)
		})
		if i >= 0 && !slices.Contains(found, ids[i]) {
			found = append(found, ids[i])
		}
	}
	return found
}
