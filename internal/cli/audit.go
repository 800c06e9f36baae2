package cli

import (
	"context"

	"github.com/spf13/cobra"

	"errand/internal/client"
)

func auditCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{Use: "audit", Short: "List sign-ins, grants, answers and changes, newest first", Args: cobra.NoArgs}
	limit := command.Flags().Int("limit", 50, "how many, up to 500")
	cursor := command.Flags().String("before", "", "only entries older than this `ENTRY`")
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, _ []string) error {
		page, err := c.Audit(ctx, *cursor, *limit)
		if err != nil {
			return err
		}
		return printPage(in, page, "The audit log is empty.", []string{"WHEN", "WHO", "ACTION", "SUBJECT", "DETAIL"}, func(e client.AuditEntry) []string {
			return []string{formatLocalTime(e.At), shorten(e.Person, 64), e.Action, shorten(e.Subject, 80), shorten(e.Detail, 120)}
		})
	})
	return command
}
