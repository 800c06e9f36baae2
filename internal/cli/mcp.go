package cli

import (
	"context"

	"github.com/spf13/cobra"

	"errand/internal/app"
	"errand/internal/server/mcp"
)

func mcpCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use: "mcp", Short: "Offer Errand's tools over MCP on standard input and output, with your rights", Args: cobra.NoArgs,
		RunE: in.withConnection(func(ctx context.Context, c *connection, _ []string) error {
			address, err := c.address()
			if err != nil {
				return err
			}
			return mcp.Relay(ctx, address.URL, address.Token, app.Version())
		}),
	}
}
