package runner

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"errand/internal/agent"
	"errand/internal/core/run"
	"errand/internal/core/trace"
)

// maxInTitle is how many bytes of a request's other arguments go into its title. More go into its detail.
const maxInTitle = 300

// A description is what a person is shown of a request. It has all of the request, and no part twice.
type description struct {
	title, detail string
	format        trace.Format
}

// describe returns a request as a diff, a plan, a command line or a list of arguments, with its secrets masked.
func (h *turnHost) describe(request agent.Permission) description {
	d := description{title: request.Title}
	shown := []string{h.turn.Dir} // the values that need not be shown again
	switch {
	case request.Command != "":
		d.format, d.detail, shown = trace.CommandFormat, request.Command, append(shown, request.Command)
		if strings.Contains(d.title, request.Command) {
			d.title = ""
		}
	case len(request.Edits) > 0:
		d.format = trace.DiffFormat
		d.title, d.detail = h.describeEdits(request.Edits)
		for _, edit := range request.Edits {
			shown = append(shown, edit.Path, h.shortPath(edit.Path), edit.Old, edit.New)
		}
	case request.Plan != "":
		d, shown = description{detail: request.Plan, format: trace.MarkdownFormat}, append(shown, request.Plan)
	}
	arguments := listArguments(request, shown, h.mask)
	if d.format != "" && len(arguments) <= maxInTitle {
		d.title = strings.TrimSpace(d.title + "\n" + arguments)
	} else if arguments != "" {
		d.detail = strings.TrimLeft(strings.TrimSuffix(d.detail, "\n")+"\n\n"+arguments, "\n")
	}
	if len(d.title) > agent.MaxQuote { // a chat shows all of a title, and only the start of a detail
		d.title, d.detail = agent.Truncate(d.title), d.detail+"\n\n"+d.title
	}
	d.title, d.detail = h.mask(d.title), h.mask(d.detail)
	return d
}

// describeEdits returns a line for each file, and a unified diff.
func (h *turnHost) describeEdits(edits []agent.Edit) (title, diff string) {
	var titles, diffs []string
	for _, edit := range edits {
		path, note := h.shortPath(edit.Path), ""
		from := path
		if edit.Created {
			edit.Old, note = h.replacedText(edit.Path)
		}
		if note == newFile {
			from = "/dev/null"
		}
		// Secrets are masked first, because the diff's marks would hide one that has several lines.
		before, after := h.mask(edit.Old), h.mask(edit.New)
		if !strings.HasSuffix(before, "\n") && !strings.HasSuffix(after, "\n") { // parts of lines
			before, after = endLine(before), endLine(after)
		}
		text := cmp.Or(udiff.Unified(from, path, before, after), "--- "+from+"\n+++ "+path+"\n")
		titles = append(titles, fmt.Sprintf("%s +%d −%d%s", path, strings.Count(text, "\n+")-1, strings.Count(text, "\n-"), note))
		diffs = append(diffs, text)
	}
	return strings.Join(titles, "\n"), strings.Join(diffs, "")
}

const newFile = " (new file)"

// replacedText returns the text that writing a whole file would replace, or else a note for the title. Some agents
// do not say whether the file exists. Only a file that the agent may send to its chat is read.
func (h *turnHost) replacedText(path string) (text, note string) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(h.turn.Dir, path)
	}
	if _, err := os.Lstat(path); err != nil {
		return "", newFile
	}
	if file, err := h.policy().OpenToSend(path); err == nil {
		defer file.Close()
		if old, err := io.ReadAll(io.LimitReader(file, run.MaxDetail/4)); err == nil && len(old) < run.MaxDetail/4 && !slices.Contains(old, 0) {
			return string(old), ""
		}
	}
	return "", " (replaces the existing file)"
}

// shortPath leaves out the agent's folder from a path inside it.
func (h *turnHost) shortPath(path string) string {
	if rest, inside := strings.CutPrefix(path, h.turn.Dir+string(filepath.Separator)); inside && filepath.IsLocal(rest) {
		return rest
	}
	return path
}

func endLine(text string) string {
	if text == "" {
		return ""
	}
	return text + "\n"
}
