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
	// maxCopy keeps a sequence within the 1 MiB that tmux reads of one.
	maxCopy = 512 << 10
	// maxCopyChoices is about how many answers and blocks of code are offered.
	maxCopyChoices = 100
	tmuxPatience   = 2 * time.Second
)

// pickCopy offers the answers, from the view upwards, and the code in each.
func pickCopy(s *session, env environment, from *transcript.Transcript) *picker {
	var items []item
	offer := func(label, text string) {
		items = append(items, item{label: cells.Plain.Line(label), detail: cells.Gist(text), pick: func() { copyText(s, env, text) }})
	}
	for answer := range from.Answers() {
		offer("answer", answer.Source())
		for _, code := range answer.Code() {
			offer("  "+cmp.Or(code.Language, "code"), code.Text)
		}
		if len(items) >= maxCopyChoices {
			break
		}
	}
	return newPicker(s, "Copy", items...)
}

// copyText asks the terminal to put text on its clipboard, without anything that would act when pasted.
func copyText(s *session, env environment, text string) {
	if text = printable.Text(text); len(text) > maxCopy {
		s.complain(fmt.Errorf("that is over the %d KiB that can be copied; `errand show RUN` prints it", maxCopy>>10))
		return
	}
	sequence, term, socket := ansi.SetSystemClipboard(text), env.get("TERM"), env.get("TMUX")
	if socket != "" || strings.HasPrefix(term, "tmux") { // it takes one form or the other, by its settings
		sequence += ansi.TmuxPassthrough(sequence)
	}
	s.start(tea.Raw(sequence))
	if socket != "" {
		s.start(func() tea.Msg {
			loadBuffer(s.ctx, socket, text)
			return nil
		})
	}
	s.tell("Copied.")
}

// loadBuffer has tmux send the sequence itself, since out of the box it takes neither form.
func loadBuffer(ctx context.Context, socket, text string) {
	ctx, cancel := context.WithTimeout(ctx, tmuxPatience)
	defer cancel()
	tmux := exec.CommandContext(ctx, "tmux", "load-buffer", "-w", "-")
	tmux.Env, tmux.Stdin = []string{"TMUX=" + socket}, strings.NewReader(text)
	_ = tmux.Run() // before version 3.2, the sequences have to do
}
