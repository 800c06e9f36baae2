package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"errand/internal/app"
	"errand/internal/client"
	"errand/internal/source/qc"
)

func qcCommand(in *invocation) *cobra.Command {
	return commandGroup("qc", "Check and run test plans in the Agent QC format", qcRunCommand(in), &cobra.Command{
		Use: "check PLAN", Short: "Report every fault in a plan, and its gaps against the gate matrix", Args: cobra.ExactArgs(1),
		RunE: in.action(func(_ context.Context, args []string) error {
			plan, err := in.loadPlan(args[0])
			if err != nil {
				return err
			}
			return in.printResult(struct {
				Plan     string         `json:"plan"`
				Cases    int            `json:"cases"`
				Warnings []client.Fault `json:"warnings"`
			}{plan.ID, len(plan.Cases), plan.Warnings}, func() { fmt.Fprintf(in.out, "%s has no faults.\n", args[0]) })
		}),
	})
}

func qcRunCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{Use: "run PLAN", Short: "Run a plan's cases, and write verdicts, evidence and a report", Args: cobra.ExactArgs(1)}
	out := command.Flags().String("out", "qc-results", "the `DIR` for the results, which replace those of an earlier run")
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, args []string) error {
		if err := in.refuseRemote(); err != nil {
			return err
		}
		if c.configErr != nil { // Secrets that could not be loaded would stay unmasked in the evidence.
			return c.configErr
		}
		if c.config.Database != "" {
			return usagef("a plan's commands must run on this machine, and any node might take them; pass --config with a file that has no database")
		}
		plan, err := in.loadPlan(args[0])
		if err != nil {
			return err
		}
		in.catchInterrupts()                    // Ctrl-C must not leave partial results, or evidence that is not redacted.
		address, _ := app.FindAddress(c.config) // A generated token is not in the config, but must be masked too.
		sandboxes := app.OpenSandbox(c.config, slog.DiscardHandler)
		execution, err := qc.Prepare(plan, qc.Options{
			Out: *out, Environ: os.Environ(), Secrets: append([]string{address.Token}, c.config.Secrets...),
			IsConfined: func(program string) bool {
				policy, _ := sandboxes.ForStep(plan.Dir, program, nil) // the step fails with the same error
				return policy != nil
			},
		})
		if err != nil {
			return err
		}
		defer execution.Close()
		id, steps, err := in.runPlan(ctx, c, execution)
		if err != nil {
			return err
		}
		report, err := execution.Evaluate(id, steps, time.Now())
		if err != nil {
			return err
		}
		err = in.printResult(report, func() {
			rows := [][]string{{"CASE", "VERDICT", "WHY"}}
			for _, v := range report.Verdicts {
				rows = append(rows, []string{shorten(v.CaseID, 60), v.Status, shorten(v.Feedback, 160)})
			}
			in.printTable(rows)
			fmt.Fprintf(in.out, "%s. The report is %s\n", report.Summary(), filepath.Join(*out, qc.ReportFile))
		})
		if !report.OK {
			return errReported
		}
		return err
	})
	return command
}

// loadPlan loads a plan and prints its warnings as progress.
func (in *invocation) loadPlan(file string) (*qc.Plan, error) {
	plan, err := qc.Load(file, time.Now())
	if err != nil {
		return nil, usageError{err}
	}
	for _, warning := range plan.Warnings {
		fmt.Fprintf(in.progress, "%s: warning: %s\n", warning.Location, warning.Message)
	}
	return plan, nil
}

// runPlan runs the plan's flow, if there is one, and returns the run's id and steps.
func (in *invocation) runPlan(ctx context.Context, c *connection, execution *qc.Execution) (string, []client.Step, error) {
	if execution.Flow == nil {
		return "", nil, nil
	}
	started, err := c.Start(ctx, client.RunRequest{Draft: execution.Flow})
	if err != nil {
		return "", nil, err
	}
	fmt.Fprintf(in.progress, "Run %s of the plan's commands\n", started.ID)
	masked := *in
	masked.progress = &safeWriter{to: execution.MaskingWriter(in.progress)}
	f := &follower{invocation: &masked, api: c, run: started}
	followErr := f.follow(ctx)

	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), 4*lockTimeout)
	defer stop()
	if followErr != nil || f.run.Status == "interrupted" { // The remaining cases would never be evaluated.
		if _, err := c.Cancel(ctx, started.ID, client.CancelRequest{}); err != nil {
			return "", nil, errors.Join(followErr, err)
		}
	}
	steps, err := client.Collect(c.Steps(ctx, started.ID))
	return started.ID, steps, err
}
