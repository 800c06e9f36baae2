package chat

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"errand/internal/core/identity"
	"errand/internal/text/markdown"
)

const (
	// usageSpan is how far back /usage looks.
	usageSpan = 30 * 24 * time.Hour
	// maxListed is how many runs /status shows.
	maxListed = 20
)

// status is /status.
func (v *request) status(string) (Result, error) {
	runs, err := v.unfinishedHere()
	if err != nil || len(runs) == 0 {
		return Result{Reply: v.answering() + "\n\n" + v.phrases.NothingRunning}, err
	}
	var lines []string
	for _, r := range runs[:min(len(runs), maxListed)] {
		lines = append(lines, fmt.Sprintf("`%s` %s, %s: %s", r.ID, v.phrases.Statuses[string(r.Status)],
			time.Since(r.Created).Round(time.Second), markdown.InlineCode(brief(cmp.Or(r.Flow, r.Prompt)))))
	}
	if len(runs) > maxListed {
		lines = append(lines, fmt.Sprintf("… +%d", len(runs)-maxListed))
	}
	return reply(v.answering() + "\n\n" + bullets(lines))
}

func (v *request) answering() string {
	return fmt.Sprintf(v.phrases.CurrentTarget, markdown.InlineCode(v.answerer().Name()))
}

// usage is /usage. A group is not shown the totals, because they include the sender's other chats.
func (v *request) usage(string) (Result, error) {
	turns, err := v.Access.RunsToday(v.rights.Person)
	if err != nil {
		return Result{}, err
	}
	today := strconv.Itoa(turns)
	if v.rights.Rules.DailyTurns > 0 {
		today += " / " + strconv.Itoa(v.rights.Rules.DailyTurns)
	}
	lines := []string{fmt.Sprintf(v.phrases.TurnsToday, today)}
	if v.inGroup() {
		return reply(bullets(lines) + "\n\n" + v.phrases.AskInPrivate)
	}
	all, err := v.Runs.UsageOf(v.rights.Person, time.Now().Add(-usageSpan))
	for _, u := range all {
		lines = append(lines, fmt.Sprintf(v.phrases.UsageLine, markdown.InlineCode(u.Agent), u.Runs, u.InputTokens, u.OutputTokens))
	}
	return Result{Reply: bullets(lines)}, err
}

// whoami is /whoami.
func (v *request) whoami(string) (Result, error) {
	if v.rights.Owner {
		return reply(v.phrases.YouAreOwner)
	}
	text := fmt.Sprintf(v.phrases.WhoAmI, markdown.InlineCode(v.origin.Sender), markdown.InlineCode(v.origin.ReplyTo.String()))
	if v.rights.Role == identity.RoleAdmin {
		text += " " + v.phrases.YouAreAdmin
	}
	return reply(text)
}

// brief makes one short line of any text.
func brief(text string) string {
	const most = 60
	line := strings.Join(strings.Fields(fmt.Sprintf("%.*s", 4*most, text)), " ")
	if short := fmt.Sprintf("%.*s", most, line); short != line {
		return short + "…"
	}
	return line
}
