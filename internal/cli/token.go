package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"errand/internal/client"
)

func tokenCommand(in *invocation) *cobra.Command {
	return commandGroup("token", "Make, list and revoke people's tokens and sessions", tokenCreateCommand(in), &cobra.Command{
		Use: "list", Short: "List your tokens and sessions, or everyone's if you are an owner", Args: cobra.NoArgs,
		RunE: in.withConnection(func(ctx context.Context, c *connection, _ []string) error {
			header := []string{"ID", "PERSON", "KIND", "EXPIRES", "USED", "NOTE"}
			return printAll(in, c.Tokens(ctx), "No tokens or sessions.", header, func(t client.Token) []string {
				return []string{t.ID, t.Person, t.Kind, formatTimeOrNever(t.Expires), formatTimeOrNever(t.Used), shorten(t.Note, 60)}
			})
		}),
	}, &cobra.Command{
		Use: "revoke ID", Short: "End a token or a session", Args: cobra.ExactArgs(1),
		RunE: in.withConnection(func(ctx context.Context, c *connection, args []string) error {
			if err := c.RevokeToken(ctx, args[0]); err != nil {
				return err
			}
			return in.printDone("Revoked %s.", args[0])
		}),
	})
}

func tokenCreateCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{
		Use: "create PERSON", Short: "Make a token for a person, and print it once", Args: cobra.ExactArgs(1),
		Example: "  errand token create ann --expires 90d --note laptop",
	}
	var request client.TokenRequest
	command.Flags().StringVar(&request.Expires, "expires", "", "how long it works: a `SPAN` such as 90d (default: as long as allowed)")
	command.Flags().StringVar(&request.Note, "note", "", "a `TEXT` that says what it is for")
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, args []string) error {
		if request.Person = args[0]; request.Person == "" { // The API would take the caller, who may be an owner.
			return usagef("the person's name is empty; `errand people` lists the names")
		}
		token, err := c.CreateToken(ctx, request)
		if err != nil {
			return err
		}
		return in.printResult(token, func() {
			fmt.Fprintln(in.out, token.Secret)
			fmt.Fprintf(in.progress, "Token %s of %s, expires: %s. It is not shown again.\n", token.ID, token.Person, formatTimeOrNever(token.Expires))
		})
	})
	return command
}

func formatTimeOrNever(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return formatLocalTime(t)
}
