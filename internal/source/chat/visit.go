package chat

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"errand/internal/config"
	"errand/internal/core/run"
	"errand/internal/engine/runner"
	"errand/internal/storage/store"
	"errand/internal/text/i18n"
	"errand/internal/text/markdown"
)

// A visit is one message being handled: who wrote it, where, and what they may do there.
type visit struct {
	*Desk
	phrases *i18n.Phrases
	zone    *time.Location

	// origin is what a turn of this conversation gets.
	origin       run.Origin
	conversation store.Conversation
	// key makes the message unique, and quote is the text that it quotes.
	key, quote string

	// bot is nil for the token's holder, to whom everything is on offer.
	bot   *Bot
	rules *config.Channel
	admin bool
	// usual answers unless the conversation has chosen otherwise.
	usual store.Target
}

// An Outcome is what came of a message: the Run that it started, or Errand's own Reply, in Markdown.
// It has neither for a repeat.
type Outcome struct {
	Run, Reply string
	// keyUsed means that the message's key is stored already, with what the message did.
	keyUsed bool
}

func replyf(format string, args ...any) (Outcome, error) {
	return Outcome{Reply: fmt.Sprintf(format, args...)}, nil
}

func reply(text string) (Outcome, error) { return Outcome{Reply: text}, nil }

func (d *Desk) visit(origin run.Origin) (v *visit, err error) {
	current := d.setup.Load()
	v = &visit{Desk: d, phrases: current.phrases, zone: current.zone, origin: origin, rules: &config.Channel{}, admin: true}
	v.conversation, err = d.Store.Conversation(origin.Conversation)
	v.origin.Generation = v.conversation.Generation
	return v, err
}

// hear acts on a message. A refusal becomes its Reply, so an error means that it can be tried again.
func (v *visit) hear(text string) (outcome Outcome, err error) {
	if len(text) > runner.MaxPrompt {
		return replyf(v.phrases.TooLong, runner.MaxPrompt>>10)
	}
	if cmd, args := parseCommand(text); cmd == nil {
		outcome, err = v.prompt(text)
	} else if repeat, failed := v.isRepeat(); repeat || failed != nil {
		return Outcome{}, failed
	} else {
		outcome, err = cmd.do(v, args)
	}
	if run.IsRefusal(err) {
		return reply(v.phrases.Refused + "\n" + markdown.CodeBlock(err.Error()))
	}
	return outcome, err
}

// isRepeat is for what must not be done twice, and is not stored under the message's key.
func (v *visit) isRepeat() (bool, error) {
	if v.key == "" {
		return false, nil
	}
	_, known, err := v.Store.Received(v.key)
	return known, err
}

func (v *visit) person() run.Person { return v.origin.Person() }

// answerer returns who answers in the conversation. A choice lapses once it is no longer on offer.
func (v *visit) answerer() store.Target {
	if chosen := v.conversation.Chosen; chosen.Name() != "" && v.offers(chosen) {
		return chosen
	}
	return v.usual
}

func (v *visit) offers(t store.Target) bool {
	return v.bot == nil || t == v.usual || slices.Contains(v.rules.Offers, t.Name()) && v.target(t.Name()) == t
}

// onOffer lists what the person may pick.
func (v *visit) onOffer() (targets []store.Target, err error) {
	names := v.rules.Offers
	if v.bot == nil {
		const most = 500
		flows, err := v.Library.List("", most)
		if err != nil {
			return nil, err
		}
		names = slices.DeleteFunc(slices.Sorted(maps.Keys(v.setup.Load().config.Agents)), func(name string) bool { return v.target(name).Agent == "" })
		for _, entry := range flows {
			names = append(names, entry.Flow.Name)
		}
	}
	if v.usual.Name() != "" {
		targets = append(targets, v.usual)
	}
	for _, name := range names {
		if t := v.target(name); !slices.Contains(targets, t) {
			targets = append(targets, t)
		}
	}
	return targets, nil
}

func (v *visit) turnsToday() (int, error) {
	year, month, day := time.Now().In(v.zone).Date()
	return v.Store.RunsSince(v.person(), time.Date(year, month, day, 0, 0, 0, 0, v.zone))
}

func (v *visit) dayIsSpent() (bool, error) {
	if v.rules.DailyTurns == 0 {
		return false, nil
	}
	turns, err := v.turnsToday()
	return turns >= v.rules.DailyTurns, err
}

// owns reports whether the person may see and steer a run. A run that has no sender is the admins'
// on the channel that it reports to.
func (v *visit) owns(r run.Run) bool {
	to := r.Origin.ReplyTo
	return v.bot == nil || r.Origin.Person() == v.person() || v.admin && r.Origin.Sender == "" && to != nil && to.Channel == v.bot.name
}

// unfinishedHere lists the person's unfinished runs of this conversation, or from this chat or thread.
func (v *visit) unfinishedHere() ([]run.Run, error) {
	runs, err := v.Store.UnfinishedRuns(v.person())
	return slices.DeleteFunc(runs, func(r run.Run) bool {
		return cmp.Or(r.Origin.Conversation, r.Origin.StartedIn) != v.origin.Conversation && !r.Origin.ReplyTo.SamePlace(v.origin.ReplyTo)
	}), err
}
