package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"errand/internal/app"
)

func migrateCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use: "migrate", Short: "Copy the SQLite data into the PostgreSQL database that errand.yaml names", Args: cobra.NoArgs,
		RunE: in.action(func(ctx context.Context, _ []string) error {
			c, err := in.loadConfig()
			if err != nil {
				return err
			}
			counts, err := app.Migrate(ctx, c)
			if err != nil {
				return err
			}
			return in.printResult(struct {
				Rows map[string]int64 `json:"rows"`
			}{counts}, func() {
				var rows [][]string
				for _, table := range slices.Sorted(maps.Keys(counts)) {
					rows = append(rows, []string{table, fmt.Sprint(counts[table])})
				}
				in.printTable(rows)
				fmt.Fprintf(in.out, "\nCopied, read back and compared. `errand serve` now goes on from PostgreSQL, and leaves the old data in %s alone.\n", c.Data)
			})
		}),
	}
}
