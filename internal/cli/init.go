package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"errand/internal/app"
	"errand/internal/host/sandbox/helper"
)

func initCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use: "init", Short: "Write an errand.yaml with the agents that are installed", Args: cobra.NoArgs,
		RunE: interruptible(in.action(func(context.Context, []string) error {
			file := cmp.Or(in.configFile, "errand.yaml")
			project := app.FindProject(filepath.Dir(file))
			text, agents := app.InitialConfig(project)
			if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
				return err
			}
			if helper.IsPlaceholder(file) {
				_ = os.Remove(file) // createFile reports a failure
			}
			err := createFile(file, func(w io.Writer) error {
				_, err := io.WriteString(w, text)
				return err
			})
			if errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("%s is already there, and was left as it is", file)
			}
			dir := filepath.Join(filepath.Dir(file), app.InitialDir)
			if err == nil {
				err = os.MkdirAll(dir, 0o755)
			}
			if err != nil {
				return err
			}
			return in.printResult(struct {
				File   string   `json:"file"`
				Agents []string `json:"agents"`
			}{file, agents}, func() {
				fmt.Fprintf(in.out, "Wrote %s.\n", file)
				if project.Name != "" {
					fmt.Fprintf(in.progress, "This repository is the project %s. Each conversation gets a checkout of its own, so it never touches your files.\n", project.Name)
				} else {
					fmt.Fprintf(in.progress, "Agents can change only the folder %s. To give them a git repository, add it under projects.\n", dir)
				}
				fmt.Fprintf(in.progress, "Next: `errand doctor`, then `errand ask --agent %s hello`. Add a channel, and run `errand serve`.\n", agents[0])
			})
		})),
	}
}
