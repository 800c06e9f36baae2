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
	var inChromium bool
	command := &cobra.Command{
		Use: "browse URL", Short: "Show a web page as an agent would get it", Args: cobra.ExactArgs(1),
		RunE: interruptible(in.do(func(ctx context.Context, args []string) error {
			settings, err := in.loadConfig()
			if err != nil {
				return err
			}
			page, err := in.browse(ctx, settings, args[0], inChromium)
			if err != nil {
				return err
			}
			return in.result(page, func() {
				if page.Title != "" {
					fmt.Fprintln(in.out, "Title:", page.Title)
				}
				fmt.Fprintf(in.out, "URL: %s\n\n%s", page.URL, page.Markdown)
				in.out.endLine()
			})
		})),
	}
	command.Flags().BoolVar(&inChromium, "browser", false, "open it in Chromium, which runs its JavaScript")
	return command
}

// browse loads a page without a server. It prints what the browser does as progress.
func (in *invocation) browse(ctx context.Context, settings *config.Config, address string, inChromium bool) (_ browser.Page, err error) {
	var procs *proc.Supervisor
	if inChromium {
		if procs, err = proc.OpenGuest(filepath.Join(settings.Data, "processes")); err != nil {
			return browser.Page{}, err
		}
		defer procs.Close()
	}
	redactor := redact.New(settings.Secrets...)
	note := func(line string) { fmt.Fprintln(in.progress, redactor.String(line)) }
	b := browser.New(procs, slog.New(redactor.Handler(slog.NewTextHandler(in.progress, nil))))
	defer b.Close()
	b.Configure(settings.Browser, ownPort(settings))
	if inChromium {
		return b.Session(note).Open(ctx, address)
	}
	return b.Fetch(ctx, address, note)
}

// serverPort returns the port of the running server, or else the port in the config.
func ownPort(settings *config.Config) int {
	digits := settings.Listen[strings.LastIndexByte(settings.Listen, ':')+1:]
	if running, err := app.Find(settings); err == nil {
		if u, err := url.Parse(running.URL); err == nil {
			digits = u.Port()
		}
	}
	port, _ := strconv.Atoi(digits)
	return port
}
