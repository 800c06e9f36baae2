package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"errand/internal/app"
	"errand/internal/config"
	"errand/internal/host/browser"
	"errand/internal/host/proc"
	"errand/internal/text/redact"
)

func browseCommand(in *invocation) *cobra.Command {
	var useChromium bool
	command := &cobra.Command{
		Use: "browse URL", Short: "Show a web page as an agent would get it", Args: cobra.ExactArgs(1),
		RunE: interruptible(in.action(func(ctx context.Context, args []string) error {
			cfg, err := in.loadConfig()
			if err != nil {
				return err
			}
			page, err := in.browse(ctx, cfg, args[0], useChromium)
			if err != nil {
				return err
			}
			return in.printResult(page, func() {
				if page.Title != "" {
					fmt.Fprintln(in.out, "Title:", page.Title)
				}
				fmt.Fprintf(in.out, "URL: %s\n\n%s", page.URL, page.Markdown)
				in.out.endLine()
			})
		})),
	}
	command.Flags().BoolVar(&useChromium, "browser", false, "open it in Chromium, which runs its JavaScript")
	return command
}

// browse loads a page without a server. It prints what the browser does as progress.
func (in *invocation) browse(ctx context.Context, cfg *config.Config, address string, useChromium bool) (_ browser.Page, err error) {
	var procs *proc.Supervisor
	if useChromium {
		if procs, err = proc.OpenShared(filepath.Join(cfg.Data, proc.DirName)); err != nil {
			return browser.Page{}, err
		}
		defer procs.Close()
	}
	redactor := redact.New(cfg.Secrets...)
	note := func(line string) { fmt.Fprintln(in.progress, redactor.String(line)) }
	b := browser.New(procs, slog.New(redactor.Handler(slog.NewTextHandler(in.progress, nil))))
	defer b.Close()
	b.Sandbox = app.OpenSandbox(cfg, slog.NewTextHandler(in.progress, nil)).ForBrowser
	b.Configure(cfg.Browser, serverPort(cfg))
	if useChromium {
		return b.Session(note).Open(ctx, address)
	}
	return b.Fetch(ctx, address, note)
}

// serverPort returns the port of the running server, or else the port in the config.
func serverPort(cfg *config.Config) int {
	portText := cfg.Listen[strings.LastIndexByte(cfg.Listen, ':')+1:]
	if running, err := app.FindAddress(cfg); err == nil {
		if u, err := url.Parse(running.URL); err == nil {
			portText = u.Port()
		}
	}
	port, _ := strconv.Atoi(portText)
	return port
}
