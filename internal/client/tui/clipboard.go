package tui

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"errand/internal/client/tui/cells"
	"errand/internal/client/tui/transcript"
	"errand/internal/text/printable"
)

const (
	// maxCopyBytes keeps the escape sequence within tmux's limit of 1 MiB.
	maxCopyBytes = 512 << 10
	// maxCopyChoices is the approximate number of answers and code blocks in the copy picker.
	maxCopyChoices = 100
	tmuxTimeout    = 2 * time.Second
)

// newCopyPicker lists the answers, from the visible ones back to the oldest, each with its code blocks.
func newCopyPicker(s *session, env tea.EnvMsg, from *transcript.Transcript) *picker {
	var items []menuItem
	addItem := func(label, text string) {
		items = append(items, menuItem{label: cells.Plain.Line(label), detail: cells.Preview(text), onSelect: func() { copyText(s, env, text) }})
	}
	for answer := range from.Answers() {
		addItem("answer", answer.Source())
		for _, code := range answer.Code() {
			addItem("  "+cmp.Or(code.Language, "code"), code.Text)
		}
		if len(items) >= maxCopyChoices {
			break
		}
	}
	return newPicker(s, "Copy", items...)
}

// copyText asks the terminal to put text on the clipboard. Control characters are replaced, because they
// could run commands when pasted.
func copyText(s *session, env tea.EnvMsg, text string) {
	if text = printable.Text(text); len(text) > maxCopyBytes {
		s.showError(fmt.Errorf("that is over the %d KiB that can be copied; `errand show RUN` prints it", maxCopyBytes>>10))
		return
	}
	sequence, term, socket := ansi.SetSystemClipboard(text), env.Getenv("TERM"), env.Getenv("TMUX")
	// tmux accepts the plain or the wrapped sequence, depending on its settings.
	if socket != "" || strings.HasPrefix(term, "tmux") {
		sequence += ansi.TmuxPassthrough(sequence)
	}
	s.start(tea.Raw(sequence))
	if socket != "" {
		s.start(func() tea.Msg {
			loadTmuxBuffer(s.ctx, socket, text)
			return nil
		})
	}
	s.showInfo("Copied.")
}

// loadTmuxBuffer has tmux send the clipboard sequence itself. With default settings, tmux ignores the
// sequences that copyText writes.
func loadTmuxBuffer(ctx context.Context, socket, text string) {
	ctx, cancel := context.WithTimeout(ctx, tmuxTimeout)
	defer cancel()
	tmux := exec.CommandContext(ctx, "tmux", "load-buffer", "-w", "-")
	tmux.Env, tmux.Stdin = []string{"TMUX=" + socket}, strings.NewReader(text)
	_ = tmux.Run() // This fails before tmux 3.2, where only the escape sequences work.
}
