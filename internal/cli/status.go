package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"errand/internal/app"
	"errand/internal/client"
)

func statusCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show the server's health and its unfinished work", Args: cobra.NoArgs,
		RunE: in.withConnection(func(ctx context.Context, c *connection, _ []string) error {
			status, err := c.Status(ctx)
			if err != nil {
				return err
			}
			return in.printResult(status, func() {
				in.printStatus(status)
				if address, err := app.FindAddress(c.config); err == nil && status.Serving && c.remote == nil {
					fmt.Fprintf(in.out, "\nOpen the workbench: %s\n", address.SignInLink())
				}
			})
		}),
	}
}

func (in *invocation) printStatus(s client.Status) {
	server := "not running; `errand serve` starts it"
	if s.Serving {
		server = fmt.Sprintf("%s, on %s since %s", s.Health, s.URL, formatLocalTime(s.Since))
	} else if len(s.Nodes) > 0 {
		server = "not running here"
	}
	rows := [][]string{
		{"server", server},
		{"config", cmp.Or(s.Config, "none") + withPrefix("; ", shorten(s.ConfigProblem, 300))},
		{"data", s.Data + withPrefix("; ", s.StorageProblem)},
	}
	for _, n := range s.Nodes {
		work := fmt.Sprint(n.Queues, " of the conversations and runs")
		if n.RunsSchedules {
			work += ", and the schedules"
		}
		rows = append(rows, []string{"node " + n.Name, fmt.Sprintf("%s, %s on %s since %s; holds %s", n.State, n.Version, n.URL, formatLocalTime(n.Since), work)})
	}
	for _, a := range s.Agents {
		load := ""
		if a.Nodes != nil && len(a.Nodes) < len(s.Nodes) {
			load = ", on " + cmp.Or(strings.Join(a.Nodes, ", "), "no node that is serving")
		}
		if a.Busy+a.Waiting > 0 {
			load += fmt.Sprintf(", %d at work, %d waiting", a.Busy, a.Waiting)
		}
		rows = append(rows, []string{"agent " + a.Name, a.Kind + load})
	}
	for _, c := range s.Channels {
		state := "off"
		if c.Connected {
			state = "connected" + withPrefix(" on ", c.Node) + " since " + formatLocalTime(c.Since) + withPrefix("; ", shorten(c.Problem, 300))
		} else if s.Serving || len(s.Nodes) > 0 {
			state = "not connected since " + formatLocalTime(c.Since) + withPrefix(": ", shorten(c.Problem, 300))
		}
		rows = append(rows, []string{"channel " + c.Name, c.Kind + ", " + state})
	}
	in.printTable(append(rows, []string{"runs", formatCounts(s.Runs, "none unfinished")}, []string{"messages", formatCounts(s.Deliveries, "all accepted")}))
}

// formatCounts lists counts by name, such as "2 queued, 1 running". Without counts, it returns emptyText.
func formatCounts(counts map[string]int, emptyText string) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[name], name))
	}
	return cmp.Or(strings.Join(parts, ", "), emptyText)
}

func doctorCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{Use: "doctor", Short: "Check the config, the storage, and each agent and channel", Args: cobra.NoArgs}
	var request client.CheckupRequest
	command.Flags().BoolVar(&request.Fix, "fix", false, "repair what can safely be repaired")
	command.RunE = interruptible(in.withConnection(func(ctx context.Context, c *connection, _ []string) error {
		checkup, err := c.Checkup(ctx, request)
		if err != nil {
			return err
		}
		err = in.printResult(checkup, func() {
			for _, f := range checkup.Findings {
				symbol := "✓"
				if !f.OK {
					symbol = "✗"
				} else if f.Name == "warning" {
					symbol = "!"
				}
				fmt.Fprintf(in.out, "%s %s, %s%s\n", symbol, f.Part, f.Name, withPrefix(": ", indent(f.Detail, "    ")))
			}
		})
		if !checkup.OK {
			return errReported
		}
		return err
	}))
	return command
}

func versionCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: in.action(func(context.Context, []string) error {
			build := struct {
				Version  string `json:"version"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{app.Version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			return in.printResult(build, func() { fmt.Fprintf(in.out, "errand %s (%s, %s)\n", build.Version, build.Go, build.Platform) })
		}),
	}
}
