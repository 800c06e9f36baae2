package chat

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"errand/internal/core/identity"
	"errand/internal/text/markdown"
)

const (
	// usagePeriod is how far back /usage looks.
	usagePeriod = 30 * 24 * time.Hour
	// maxListed is how many runs /status and /stop list.
	maxListed = 20
)

func (req *request) handleStatus(string) (Result, error) {
	runs, err := req.unfinishedRuns()
	if err != nil || len(runs) == 0 {
		return Result{Reply: req.describeTarget() + "\n\n" + req.phrases.NothingRunning}, err
	}
	var lines []string
	for _, r := range runs[:min(len(runs), maxListed)] {
		lines = append(lines, fmt.Sprintf("`%s` %s, %s: %s", r.ID, req.phrases.Statuses[string(r.Status)],
			time.Since(r.Created).Round(time.Second), markdown.InlineCode(abbreviate(cmp.Or(r.Flow, r.Prompt)))))
	}
	if len(runs) > maxListed {
		lines = append(lines, fmt.Sprintf("… +%d", len(runs)-maxListed))
	}
	return reply(req.describeTarget() + "\n\n" + bullets(lines))
}

func (req *request) describeTarget() string {
	return fmt.Sprintf(req.phrases.CurrentTarget, markdown.InlineCode(req.target().Name()))
}

// handleUsage does not show a group the totals, because they include the sender's other chats.
func (req *request) handleUsage(string) (Result, error) {
	turns, err := req.Access.RunsToday(req.rights.Person)
	if err != nil {
		return Result{}, err
	}
	today := strconv.Itoa(turns)
	if req.rights.Rules.DailyTurns > 0 {
		today += " / " + strconv.Itoa(req.rights.Rules.DailyTurns)
	}
	lines := []string{fmt.Sprintf(req.phrases.TurnsToday, today)}
	if req.inGroup() {
		return reply(bullets(lines) + "\n\n" + req.phrases.AskInPrivate)
	}
	all, err := req.Runs.Usage(context.Background(), identity.Scope{People: req.rights.IDs()}, time.Now().Add(-usagePeriod), nil, req.Access.Name)
	for _, u := range all {
		lines = append(lines, fmt.Sprintf(req.phrases.UsageLine, markdown.InlineCode(u.Agent), u.Runs, u.InputTokens, u.OutputTokens))
	}
	return Result{Reply: bullets(lines)}, err
}

func (req *request) handleWhoami(string) (Result, error) {
	if req.bot == nil && !req.rights.Owner {
		return reply(markdown.InlineCode(req.rights.String()))
	} else if req.bot == nil {
		return reply(req.phrases.YouAreOwner)
	}
	text := fmt.Sprintf(req.phrases.WhoAmI, markdown.InlineCode(req.origin.Sender), markdown.InlineCode(req.origin.ReplyTo.String()))
	if req.rights.Role == identity.RoleAdmin {
		text += " " + req.phrases.YouAreAdmin
	}
	return reply(text)
}
