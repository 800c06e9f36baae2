// Package cli implements Errand's commands. They reach stored state only through the API. If no server is
// running, a command starts an embedded server for as long as the command runs.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"errand/internal/app"
	"errand/internal/client"
	"errand/internal/config"
	"errand/internal/config/yamlfile"
)

// Exit codes other than zero.
const (
	exitFailed = 1
	exitUsage  = 2
)

// An invocation is one run of the program. It holds the global flags and the output streams.
type invocation struct {
	configFile string
	json       bool
	// out is for results, and progress is for everything else. Both escape terminal control codes.
	out, progress *safeWriter
	// interrupts receives each Ctrl-C after catchInterrupts is called.
	interrupts chan os.Signal
	started    bool
}

// Main runs a command line and returns the exit code.
func Main(args []string) int {
	in := &invocation{out: &safeWriter{to: os.Stdout}, progress: &safeWriter{to: os.Stderr}, interrupts: make(chan os.Signal, 2)}
	root := &cobra.Command{
		Use:           "errand",
		Short:         "Put any AI agent to work from chat, on a schedule and in flows",
		Version:       app.Version(),
		SilenceErrors: true, SilenceUsage: true,
	}
	root.PersistentFlags().StringVar(&in.configFile, "config", "", "the config `FILE` (default: errand.yaml here, then in your config directory)")
	root.PersistentFlags().BoolVar(&in.json, "json", false, "print results as JSON")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Set up:", []*cobra.Command{serveCommand(in), stopCommand(in), initCommand(in), doctorCommand(in), sandboxCommand(in), statusCommand(in), tokenCommand(in), backupCommand(in), restoreCommand(in), migrateCommand(in), serviceCommand(in), versionCommand(in)}},
		{"Work:", []*cobra.Command{askCommand(in), chatCommand(in), runCommand(in), flowCommand(in), scheduleCommand(in), triggerCommand(in), mcpCommand(in), acpCommand(in), browseCommand(in), qcCommand(in)}},
		{"Projects:", []*cobra.Command{diffCommand(in), openCommand(in), checkoutsCommand(in)}},
		{"Chat:", []*cobra.Command{pairCommand(in), bindCommand(in), sendCommand(in), deliveriesCommand(in), resendCommand(in)}},
		{"Team:", []*cobra.Command{peopleCommand(in), usageCommand(in), auditCommand(in)}},
		{"Follow up:", []*cobra.Command{runsCommand(in), showCommand(in), filesCommand(in), cancelCommand(in), resolveCommand(in), questionsCommand(in), answerCommand(in)}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	root.SetArgs(args)

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	command, err := checkSubcommand(root, args)
	if err == nil {
		command, err = root.ExecuteContextC(ctx)
	}
	if err != nil && !in.started {
		in.json = in.json || slices.Contains(args, "--json") // Cobra may not have parsed the flags.
		err = usageError{fmt.Errorf("%w\nUsage: %s\n`%s --help` says more", err, command.UseLine(), command.CommandPath())}
	}
	return in.exit(err)
}

// checkSubcommand refuses a command line that names an unknown subcommand, and returns the last
// command that is known. Cobra itself often prints help for such a line, and succeeds.
func checkSubcommand(root *cobra.Command, args []string) (*cobra.Command, error) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	command, rest, _ := root.Find(args)
	isHelp := command.Name() == "help"
	if !isHelp && !command.HasSubCommands() {
		return command, nil
	}
	command.InitDefaultHelpFlag()
	_ = command.ParseFlags(rest) // Execute reports a bad flag.
	words := command.Flags().Args()
	if isHelp {
		command, words, _ = root.Find(words)
	}
	// Cobra adds the hidden commands for shell completion only when it executes.
	if len(words) == 0 || strings.HasPrefix(words[0], cobra.ShellCompRequestCmd) {
		return command, nil
	}
	hint := "it has no subcommands"
	if command.HasSubCommands() {
		var names []string
		for _, subcommand := range command.Commands() {
			names = append(names, subcommand.Name())
		}
		hint = yamlfile.Suggest(words[0], names)
	}
	return command, fmt.Errorf("unknown command %.60q for %q; %s", words[0], command.CommandPath(), hint)
}

// A runFunc is the RunE of a cobra command.
type runFunc = func(*cobra.Command, []string) error

// interruptible makes Ctrl-C cancel a command's context instead of killing the program, so that a
// command that writes a file can remove the incomplete file.
func interruptible(run runFunc) runFunc {
	return func(command *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt)
		defer stop()
		command.SetContext(ctx)
		return run(command, args)
	}
}

// action adapts a command's body for cobra. It records that the body has started, because any earlier error
// is a usage error.
func (in *invocation) action(body func(ctx context.Context, args []string) error) runFunc {
	return func(command *cobra.Command, args []string) error {
		in.started = true
		return body(command.Context(), args)
	}
}

// catchInterrupts sends Ctrl-C to in.interrupts instead of killing the program.
func (in *invocation) catchInterrupts() { signal.Notify(in.interrupts, os.Interrupt) }

type usageError struct{ error }

func (u usageError) Unwrap() error { return u.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errReported means that the command failed and has already printed the reason.
var errReported = errors.New("failed")

// exit prints err and returns the exit code. With --json, it also prints the error as JSON on stdout.
func (in *invocation) exit(err error) int {
	if code, ok := errors.AsType[exitCodeError](err); ok {
		return int(code)
	}
	if err == nil {
		return 0
	}
	if errors.Is(err, errReported) {
		return exitFailed
	}
	problem, isProblem := errors.AsType[*client.Problem](err)
	if !isProblem {
		problem = &client.Problem{Detail: err.Error()}
	}
	if faults, ok := errors.AsType[yamlfile.Faults](err); ok {
		problem.Status = http.StatusUnprocessableEntity
		for _, f := range faults {
			problem.Errors = append(problem.Errors, client.Fault{Location: fmt.Sprintf("%s:%d:%d", f.File, f.Line, f.Column), Message: f.Problem})
		}
	}
	for i, fault := range problem.Errors { // Each flag has the name of the request field that it sets.
		for _, part := range []string{"query.", "body."} {
			if field, ok := strings.CutPrefix(fault.Location, part); ok && !strings.Contains(field, ":") {
				problem.Errors[i].Location = "errand: --" + strings.ReplaceAll(field, "_", "-")
			}
		}
	}
	if len(problem.Errors) > 0 {
		fmt.Fprintln(in.progress, problem.Error())
	} else {
		fmt.Fprintln(in.progress, "errand:", err)
	}
	if in.json {
		_ = in.printJSON(struct {
			Error  string         `json:"error"`
			Faults []client.Fault `json:"faults,omitempty"`
		}{problem.Error(), problem.Errors})
	}
	_, isUsage := errors.AsType[usageError](err)
	if isUsage || problem.Status == http.StatusUnprocessableEntity || problem.Status == http.StatusRequestEntityTooLarge {
		return exitUsage
	}
	return exitFailed
}

func (in *invocation) loadConfig() (*config.Config, error) {
	c, err := app.LoadConfig(in.configFile)
	if _, isPathError := errors.AsType[*fs.PathError](err); isPathError {
		err = usageError{err}
	}
	return c, err
}
