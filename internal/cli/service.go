package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"errand/internal/app"
	"errand/internal/config"
	"errand/internal/host/proc"
	"errand/internal/host/service"
)

func serviceCommand(in *invocation) *cobra.Command {
	return commandGroup("service", "Have systemd or launchd keep errand serve running", &cobra.Command{
		Use: "install", Short: "Install and start the service, with this binary, config and PATH", Args: cobra.NoArgs,
		RunE: interruptible(in.withService(in.installService)),
	}, &cobra.Command{
		Use: "uninstall", Short: "Stop the service and its agents and commands, and remove it; the config and the data stay", Args: cobra.NoArgs,
		RunE: in.withService(in.uninstallService),
	})
}

func (in *invocation) withService(body func(context.Context, *service.Service) error) runFunc {
	return in.action(func(ctx context.Context, _ []string) error {
		s, err := service.New(runtime.GOOS)
		if err != nil {
			return err
		}
		return body(ctx, s)
	})
}

func (in *invocation) installService(ctx context.Context, s *service.Service) error {
	program, err := service.ProgramPath()
	if err != nil {
		return err
	}
	c, err := in.loadConfig()
	if err != nil {
		return err
	}
	if c.File == "" {
		return usagef("a service needs a config file; write one with `errand init`, or name one with --config")
	}
	// XDG_STATE_HOME is kept because it sets the default data directory. SSH_AUTH_SOCK is dropped because the
	// socket disappears when the user logs out.
	env := slices.DeleteFunc(proc.Environ(nil, "XDG_STATE_HOME"), func(entry string) bool { return strings.HasPrefix(entry, "SSH_AUTH_SOCK=") })
	serviceConfig, err := loadConfigWithEnv(env, c.File)
	if err != nil {
		fmt.Fprintln(in.progress, "The config needs variables of this shell's, which a service does not get. Put them in .env.")
		return err
	}
	if !slices.Equal(serviceConfig.Secrets, c.Secrets) {
		fmt.Fprintln(in.progress, "warning: a key or a token comes from this shell, and the service will not have it. Put it in .env.")
	}
	replaced, err := s.Install(ctx, service.Spec{Argv: []string{program, "serve", "--config", c.File}, Env: env})
	if err != nil {
		return err
	}
	return in.printResult(struct {
		File     string `json:"file"`
		Program  string `json:"program"`
		Config   string `json:"config"`
		Replaced bool   `json:"replaced"`
	}{s.File, program, c.File, replaced}, func() {
		verb := "Installed"
		if replaced {
			verb = "Replaced"
		}
		fmt.Fprintf(in.out, "%s %s, and started it for %s\n", verb, s.File, c.File)
		fmt.Fprintln(in.out, "Its health, and a sign-in link: errand status")
		fmt.Fprintln(in.out, strings.Join(s.Hints, "\n"))
	})
}

// loadConfigWithEnv loads a config as a process with the given environment would.
func loadConfigWithEnv(env []string, file string) (*config.Config, error) {
	setEnv := func(env []string) {
		os.Clearenv()
		for _, entry := range env {
			name, value, _ := strings.Cut(entry, "=")
			_ = os.Setenv(name, value) // The entry came from a valid environment.
		}
	}
	defer setEnv(os.Environ())
	setEnv(env)
	return app.LoadConfig(file)
}

func (in *invocation) uninstallService(ctx context.Context, s *service.Service) error {
	spec := s.Spec()
	removed, err := s.Uninstall(ctx)
	if removed {
		if err := endServiceChildren(spec); err != nil {
			fmt.Fprintf(in.progress, "warning: agents and commands may go on until the handover time is over; `errand stop` ends them now. The cause: %v\n", err)
		}
	}
	if err != nil {
		return err
	}
	return in.printResult(struct {
		File    string `json:"file"`
		Removed bool   `json:"removed"`
	}{s.File, removed}, func() {
		if removed {
			fmt.Fprintf(in.out, "Stopped the service, and removed %s\n", s.File)
		} else {
			fmt.Fprintln(in.out, "No service is installed.")
		}
	})
}

// endServiceChildren ends what a stopped service has left with keepers. That happens with launchd, and if Errand
// was down when the service was stopped.
func endServiceChildren(spec service.Spec) error {
	i := slices.Index(spec.Argv, "--config") + 1
	if i == 0 || i == len(spec.Argv) {
		return errors.New("the service's file names no config")
	}
	c, err := loadConfigWithEnv(spec.Env, spec.Argv[i])
	if err != nil {
		return err
	}
	_, err = app.EndChildren(c)
	return err
}
