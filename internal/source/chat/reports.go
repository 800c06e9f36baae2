package chat

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"errand/internal/text/markdown"
)

const (
	// usageSpan is how far back /usage looks.
	usageSpan = 30 * 24 * time.Hour
	// maxListed is how many runs /status shows.
	maxListed = 20
)

// status is /status.
func (v *visit) status(string) (Outcome, error) {
	runs, err := v.unfinishedHere()
	if err != nil || len(runs) == 0 {
		return Outcome{Reply: v.answering() + "\n\n" + v.phrases.NothingRunning}, err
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

func (v *visit) answering() string {
	return fmt.Sprintf(v.phrases.Answering, markdown.InlineCode(v.answerer().Name()))
}

// usage is /usage.
func (v *visit) usage(string) (Outcome, error) {
	all, err := v.Store.UsageOf(v.person(), time.Now().Add(-usageSpan))
	if err != nil {
		return Outcome{}, err
	}
	turns, err := v.turnsToday()
	today := strconv.Itoa(turns)
	if v.rules.DailyTurns > 0 {
		today += " / " + strconv.Itoa(v.rules.DailyTurns)
	}
	lines := []string{fmt.Sprintf(v.phrases.TurnsToday, today)}
	for _, u := range all {
		lines = append(lines, fmt.Sprintf(v.phrases.UsageLine, markdown.InlineCode(u.Agent), u.Runs, u.InputTokens, u.OutputTokens))
	}
	return Outcome{Reply: bullets(lines)}, err
}

// whoami is /whoami.
func (v *visit) whoami(string) (Outcome, error) {
	if v.bot == nil {
		return reply(v.phrases.YouAreOwner)
	}
	text := fmt.Sprintf(v.phrases.WhoAmI, markdown.InlineCode(v.origin.Sender), markdown.InlineCode(v.origin.ReplyTo.String()))
	if v.admin {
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
