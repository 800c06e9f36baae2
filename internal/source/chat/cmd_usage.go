package chat

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/identity"
	"errand/internal/storage/store"
	"errand/internal/text/markdown"
)

const (
	// usagePeriod is how far back /usage looks.
	usagePeriod = 30 * 24 * time.Hour
	// maxUsageLines covers each day of usagePeriod.
	maxUsageLines = 31
)

// handleUsage shows the sender's totals by agent or by day, or everyone's by person. It does not show a group the
// totals, because they include other chats.
func (req *request) handleUsage(args string) (Result, error) {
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

	query := store.UsageQuery{Scope: identity.Scope{People: req.rights.IDs()}, Since: time.Now().Add(-usagePeriod), Name: req.Access.Name}
	format := req.phrases.UsageLine
	keyOf := func(u domain.Usage) string { return u.Agent }
	switch strings.ToLower(args) {
	case "":
	case "days":
		query.Zone, format, keyOf = req.zone, req.phrases.DayUsageLine, func(u domain.Usage) string { return u.Day }
	case "projects":
		keyOf = func(u domain.Usage) string { return cmp.Or(u.Project, config.NoProject) }
	case "people":
		if !req.rights.Can(identity.ReadAllRuns) {
			return reply(req.phrases.OwnersOnly)
		}
		query.Scope, keyOf = req.rights.Scope(), func(u domain.Usage) string { return u.Person }
	default:
		return reply(req.phrases.UsageHelp)
	}
	all, err := req.Runs.Usage(context.Background(), query)
	sums := map[string]domain.Usage{}
	for _, u := range all {
		sums[keyOf(u)] = sums[keyOf(u)].Add(u)
	}
	keys := slices.Sorted(maps.Keys(sums))
	if query.Scope.All {
		slices.SortStableFunc(keys, func(a, b string) int {
			return cmp.Or(cmp.Compare(sums[b].CostUSD, sums[a].CostUSD), cmp.Compare(sums[b].Tokens(), sums[a].Tokens()))
		})
	}
	for _, key := range keys[:min(len(keys), maxUsageLines)] {
		u := sums[key]
		counts := fmt.Sprintf(format, markdown.InlineCode(key), u.Runs, u.InputTokens, u.OutputTokens)
		lines = append(lines, counts+fmt.Sprintf(req.phrases.UsageCost, req.phrases.Cost(u.CostUSD, u.Runs, u.UnpricedRuns)))
	}
	if len(keys) > maxUsageLines {
		lines = append(lines, fmt.Sprintf("… +%d", len(keys)-maxUsageLines))
	}
	return Result{Reply: bullets(lines)}, err
}
