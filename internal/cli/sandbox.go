package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"errand/internal/app"
	"errand/internal/engine/checkout"
	"errand/internal/host/proc"
)

// apparmorProfile lets one program create user namespaces on Ubuntu 24.04 and later. It takes the program's path.
const apparmorProfile = `# Save this as /etc/apparmor.d/errand, and run: sudo apparmor_parser -r /etc/apparmor.d/errand
abi <abi/4.0>,
profile errand %q flags=(unconfined) {
  userns,
}
`

func sandboxCommand(in *invocation) *cobra.Command {
	var printProfile, isInside bool
	var checkoutID string
	command := &cobra.Command{
		Use: "sandbox AGENT -- COMMAND…", Short: "Run a command in an agent's sandbox, to see what the agent can reach",
		Args: func(command *cobra.Command, args []string) error {
			if printProfile {
				return cobra.NoArgs(command, args)
			}
			if len(args) < 2 && !isInside {
				return errors.New("name an agent and a command, as in `errand sandbox AGENT -- ls`")
			}
			return nil
		},
		RunE: interruptible(in.action(func(ctx context.Context, args []string) error {
			if isInside {
				return hostTerminal(args)
			}
			if !printProfile {
				return in.runInSandbox(ctx, args[0], checkoutID, args[1:])
			}
			program, err := os.Executable()
			if err == nil {
				fmt.Fprintf(in.out, apparmorProfile, program)
			}
			return err
		})),
	}
	command.Flags().BoolVar(&printProfile, "apparmor", false, "print an AppArmor profile that lets Errand use namespaces")
	command.Flags().StringVar(&checkoutID, "checkout", "", "work in the checkout with this `ID`, with the agent's variables and a terminal")
	command.Flags().BoolVar(&isInside, "host-terminal", false, "")
	command.Flags().Lookup("host-terminal").Hidden = true
	return command
}

// runInSandbox passes on the command's input, output and exit code.
func (in *invocation) runInSandbox(ctx context.Context, agent, checkoutID string, argv []string) error {
	cfg, err := in.loadConfig()
	if err != nil {
		return err
	}
	spec, err := app.AgentSandbox(cfg, agent, checkoutID, slog.DiscardHandler)
	if err != nil {
		return err
	}
	if checkoutID != "" {
		hold, err := checkout.Hold(spec.Dir)
		if err != nil {
			return err
		}
		defer hold.Close()
	}
	spec.Argv, spec.Stderr = argv, in.progress
	var out io.Writer = in.out
	isInteractive := checkoutID != "" && hasTerminal()
	if isInteractive {
		if spec, err = withTerminal(spec); err != nil {
			return err
		}
		out = os.Stdout
	}
	procs, err := proc.OpenShared(filepath.Join(cfg.Data, proc.DirName))
	if err != nil {
		return err
	}
	defer procs.Close()
	process, err := procs.Start(ctx, spec)
	if err != nil {
		return err
	}
	restore := func() {}
	if isInteractive {
		if restore, err = shareTerminal(ctx, process.Stdin()); err != nil {
			return err
		}
	}
	defer context.AfterFunc(ctx, func() { process.Stop() })()
	go func() {
		_, _ = io.Copy(process.Stdin(), os.Stdin) // a command need not read its input
		process.Stdin().Close()
	}()
	_, _ = io.Copy(out, process.Stdout()) // a read fails only after Stop
	exit, policy := process.Wait(), spec.Sandbox
	restore()
	for _, note := range policy.Notes() {
		fmt.Fprintln(in.progress, "errand:", note)
	}
	if exit.Code == 0 {
		return nil
	}
	fmt.Fprintln(in.progress, "errand:", policy.Explain(errors.New(exit.Status)))
	return exitCodeError(max(exit.Code, 1))
}

// An exitCodeError ends the program with this code, and prints nothing more.
type exitCodeError int

func (e exitCodeError) Error() string { return fmt.Sprint("exit code ", int(e)) }
