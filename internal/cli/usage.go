package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"errand/internal/client"
	"errand/internal/config/yamlfile"
	"errand/internal/text/i18n"
)

func usageCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{Use: "usage", Short: "Add up runs, tokens and cost by person, agent and project", Args: cobra.NoArgs}
	since := command.Flags().String("since", "30d", "how far back: a `SPAN` such as 24h, or a date such as 2027-01-01")
	byDay := command.Flags().Bool("by-day", false, "give each day its own totals")
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, _ []string) error {
		from, err := time.ParseInLocation(time.DateOnly, *since, c.config.Location())
		if span, spanErr := yamlfile.ParseDuration(*since); spanErr == nil {
			from = time.Now().Add(-span)
		} else if err != nil {
			return usagef("--since %q is neither a span, such as 7d, nor a date, such as 2027-01-01", *since)
		}
		firstColumn := 1
		if *byDay {
			firstColumn = 0
		}
		header := []string{"DAY", "PERSON", "AGENT", "PROJECT", "RUNS", "TOKENS IN", "TOKENS OUT", "COST"}[firstColumn:]
		return printAll(in, c.Usage(ctx, from, *byDay), "No agent has been asked since "+formatLocalTime(from)+".", header, func(u client.Usage) []string {
			cost := i18n.For("en").Cost(u.CostUSD, u.Runs, u.UnpricedRuns)
			return []string{u.Day, shorten(u.Person, 120), u.Agent, cmp.Or(u.Project, "-"), strconv.Itoa(u.Runs), fmt.Sprint(u.InputTokens), fmt.Sprint(u.OutputTokens), cost}[firstColumn:]
		})
	})
	return command
}
