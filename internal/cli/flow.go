package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"errand/internal/client"
	"errand/internal/config/yamlfile"
	"errand/internal/core/flow"
)

func flowCommand(in *invocation) *cobra.Command {
	return commandGroup("flow", "Draft, check, publish and list flows", draftCommand(in), reviseCommand(in), applyCommand(in), checkCommand(in), &cobra.Command{
		Use: "publish FILE", Short: "Store a flow as the next version of its name", Args: cobra.ExactArgs(1),
		RunE: in.withDraft(func(ctx context.Context, c *connection, draft client.Draft) error {
			published, err := c.PublishFlow(ctx, draft)
			if err != nil {
				return err
			}
			return in.printResult(published, func() {
				if published.Unchanged {
					fmt.Fprintf(in.out, "%s@%d already is this flow.\n", published.Name, published.Version)
				} else {
					fmt.Fprintf(in.out, "Published %s@%d.\n", published.Name, published.Version)
				}
			})
		}),
	}, &cobra.Command{
		Use: "list", Short: "List the published flows, with their contracts", Args: cobra.NoArgs,
		RunE: in.withConnection(func(ctx context.Context, c *connection, _ []string) error {
			flows, err := client.Collect(c.Flows(ctx))
			if err != nil {
				return err
			}
			return in.printResult(client.Page[client.Flow]{Items: flows}, func() { in.printFlows(flows) })
		}),
	}, &cobra.Command{
		Use: "remove NAME", Short: "Withdraw a flow; its runs stay readable", Args: cobra.ExactArgs(1),
		RunE: in.withConnection(func(ctx context.Context, c *connection, args []string) error {
			if err := c.RemoveFlow(ctx, args[0]); err != nil {
				return err
			}
			return in.printResult(struct {
				Removed string `json:"removed"`
			}{args[0]}, func() { fmt.Fprintf(in.out, "Removed %s.\n", args[0]) })
		}),
	}, &cobra.Command{
		Use: "schema", Short: "Print the JSON Schema of flow files, for editors", Args: cobra.NoArgs,
		RunE: in.action(func(context.Context, []string) error { return in.printJSON(json.RawMessage(flow.FormatSchema())) }),
	})
}

func checkCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{Use: "check FILE", Short: "Report every fault in a flow", Args: cobra.ExactArgs(1)}
	source := command.Flags().String("source", "", "the `PATH` of a file, folder or zip that every step and route must quote")
	command.RunE = in.withDraft(func(ctx context.Context, c *connection, draft client.Draft) error {
		checked, err := c.CheckFlow(ctx, draft)
		if err != nil {
			return err
		}
		if command.Flags().Changed("source") {
			return in.checkGrounding(ctx, c, draft, checked, *source)
		}
		return in.printResult(checked, func() { fmt.Fprintf(in.out, "%s has no faults.\n", draft.File) })
	})
	return command
}

// commandGroup returns a command that only holds subcommands.
func commandGroup(name, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: name, Short: short}
	parent.AddCommand(commands...)
	return parent
}

func (in *invocation) withDraft(body func(context.Context, *connection, client.Draft) error) runFunc {
	return in.withConnection(func(ctx context.Context, c *connection, args []string) error {
		draft, err := readDraft(c, args[0])
		if err != nil {
			return err
		}
		return body(ctx, c, draft)
	})
}

// isFilePath reports whether arg is a file's path rather than a flow's name. A name has no dot or slash.
func isFilePath(arg string) bool { return strings.ContainsAny(arg, `./\`) }

func (c *connection) draftPath(name string) string {
	return filepath.Join(c.config.Workspace, "flows", name+".yaml")
}

// readDraft reads a flow file. A plain name means flows/NAME.yaml in the workspace.
func readDraft(c *connection, file string) (client.Draft, error) {
	if info, err := os.Stat(file); !isFilePath(file) && (errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir()) {
		file = c.draftPath(file)
	}
	data, err := yamlfile.ReadFile(file)
	if err != nil {
		return client.Draft{}, usageError{err}
	}
	source, err := yamlfile.DecodeText(data)
	if err != nil || len(data) > yamlfile.MaxSize {
		_, faults := yamlfile.Parse(file, data)
		return client.Draft{}, faults.Err()
	}
	return client.Draft{File: file, Source: source}, nil
}

func (in *invocation) printFlows(flows []client.Flow) {
	if len(flows) == 0 {
		fmt.Fprintln(in.progress, "No flow is published. `errand flow publish FILE` does that.")
	}
	for _, f := range flows {
		kind := fmt.Sprintf("%d steps", f.Steps)
		if f.Capability {
			kind = "capability"
		} else if f.Steps == 1 {
			kind = "1 step"
		}
		fmt.Fprintf(in.out, "%s@%d (%s)%s\n", f.Name, f.Version, kind, withPrefix("  ", shorten(f.Description, 200)))
		var resources []string
		for _, name := range slices.Sorted(maps.Keys(f.Resources)) {
			resources = append(resources, name+": "+f.Resources[name])
		}
		fmt.Fprint(in.out, labeledLine("takes", summarizeSchema(f.Inputs)), labeledLine("gives", summarizeSchema(f.Outputs)), labeledLine("needs", strings.Join(resources, ", ")))
	}
}

func labeledLine(label, text string) string {
	if text == "" {
		return ""
	}
	return "  " + label + " " + text + "\n"
}

// summarizeSchema describes a JSON Schema in one line. An object is shown as its fields, with "?" after
// optional fields.
func summarizeSchema(raw json.RawMessage) string {
	var schema struct {
		Type       json.RawMessage
		Enum       json.RawMessage
		Required   []string
		Properties map[string]json.RawMessage
	}
	switch {
	case raw == nil:
		return ""
	case json.Unmarshal(raw, &schema) != nil:
		return "any"
	case schema.Enum != nil:
		return shorten(string(schema.Enum), 60)
	case len(schema.Properties) == 0 && schema.Type == nil:
		return "any"
	case len(schema.Properties) == 0:
		return strings.Trim(string(schema.Type), `"`)
	}
	var fields []string
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		field := name
		if !slices.Contains(schema.Required, name) {
			field += "?"
		}
		fields = append(fields, field+": "+summarizeSchema(schema.Properties[name]))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}
