package runner

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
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
		// Another kind of tool may have an argument named command. Its title says which tool it is.
		if request.Effect == agent.Command && strings.Contains(d.title, request.Command) {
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
		path := h.shortPath(edit.Path)
		from, note := path, ""
		// Some agents report only the changed words, or do not say that they replace a file.
		content, exists, isRead := h.readToShow(edit.Path)
		switch {
		case edit.Created && !exists:
			from, note, isRead = "/dev/null", " (new file)", true
		case edit.Created && !isRead:
			note = " (replaces the existing file)"
		case edit.Created:
			edit.Old = content
		case isRead && strings.Count(content, edit.Old) == 1:
			edit.Old, edit.New = content, strings.Replace(content, edit.Old, edit.New, 1)
		default:
			isRead = false
		}
		// Secrets are masked first, because the diff's marks would hide one that has several lines.
		before, after := h.mask(edit.Old), h.mask(edit.New)
		if !strings.HasSuffix(before, "\n") && !strings.HasSuffix(after, "\n") {
			before, after = endLine(before), endLine(after)
		}
		text := cmp.Or(udiff.Unified(from, path, before, after), "--- "+from+"\n+++ "+path+"\n")
		if !isRead { // the numbers may count from the start of a part
			text = lineNumbers.ReplaceAllString(text, "@@")
		}
		titles = append(titles, fmt.Sprintf("%s +%d −%d%s", path, strings.Count(text, "\n+")-1, strings.Count(text, "\n-"), note))
		diffs = append(diffs, text)
	}
	return strings.Join(titles, "\n"), strings.Join(diffs, "")
}

var lineNumbers = regexp.MustCompile(`(?m)^@@ .*`)

// readToShow returns a file's text, if the agent may send that file to its chat, and it is not large.
func (h *turnHost) readToShow(path string) (text string, exists, isRead bool) {
	const limit = run.MaxDetail / 4
	if !filepath.IsAbs(path) {
		path = filepath.Join(h.turn.Dir, path)
	}
	if _, err := os.Lstat(path); err != nil {
		return "", false, false
	}
	file, err := h.policy().OpenToSend(path)
	if err != nil {
		return "", true, false
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, limit))
	return string(content), true, err == nil && len(content) < limit && !slices.Contains(content, 0)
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
