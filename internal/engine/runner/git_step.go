package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/engine/checkout"
	"errand/internal/host/git"
	"errand/internal/text/markdown"
)

const (
	// maxInlinePatch is the longest patch that a chat shows in the message, and maxAttachedPatch as a file.
	maxInlinePatch, maxAttachedPatch = 2500, 8 << 20
	// maxOutputPatch limits the patch in a step's output, and in an answer outside a chat.
	maxOutputPatch = 256 << 10
	// maxListedFiles is how many files the summary of a long diff names.
	maxListedFiles = 20
)

// A gitResult is the result of a git step, for a flow and for a person.
type gitResult struct {
	git.Diff
	branch, commit, url string
	reply               run.Reply
}

// gitOutput is the output of a git step in a flow.
type gitOutput struct {
	Branch  string   `json:"branch"`
	Commit  string   `json:"commit"`
	URL     string   `json:"url"`
	Summary string   `json:"summary"`
	Files   []string `json:"files"`
	Added   int      `json:"added"`
	Deleted int      `json:"deleted"`
	Patch   string   `json:"patch"`
}

// runGit runs a git step, or a chat's /diff, /undo, /push or /pr.
func (a *attempt) runGit(ctx context.Context) run.Input {
	result, err := a.gitOperation(ctx)
	phrases, finish := a.checkoutPhrases(), run.Finish{Attempt: a.task.Attempt}
	switch {
	case errors.Is(err, checkout.ErrNothingToUndo):
		result.reply.Text = phrases.NothingToUndo
	case errors.Is(err, checkout.ErrNothingToPush):
		result.reply.Text = phrases.NothingToPush
	case a.isTurn && a.isPublic() && errs.IsRefusal(err): // a failure's reason would not be shown there
		result.reply.Text = a.job.runner.settings.Load().env.Phrases.Refused + "\n" + markdown.CodeBlock(err.Error())
	case err != nil:
		return a.failure(err)
	}
	if a.isTurn {
		result.reply.Text = a.deps.Redactor.String(result.reply.Text)
		finish.Output, finish.Reply = jsonString(result.reply.Text), &result.reply
		return finish
	}
	patch, _ := a.maskPatch(result.Diff, maxOutputPatch)
	finish.Output, _ = flow.Encode(gitOutput{ // this type always encodes
		Branch: result.branch, Commit: result.commit, URL: result.url, Summary: a.summary(result.Diff),
		Files: append([]string{}, a.sanitizeAll(result.Paths())...), Added: result.Added, Deleted: result.Deleted, Patch: patch,
	})
	return finish
}

func (a *attempt) gitOperation(ctx context.Context) (gitResult, error) {
	id := checkout.ID(a.task.Checkout.Key, a.task.Checkout.Project)
	operation := a.task.Git.Operation
	if operation == flow.GitDiff {
		if !a.isTurn && a.run.Origin.Issue != "" { // a pull request has a change before any step has run
			if err := a.beginCheckout(ctx); err != nil {
				return gitResult{}, err
			}
		}
		return a.showDiff(ctx, id)
	}
	// A checkout that does not exist is not made only to find it unchanged.
	switch info, err := a.deps.Checkouts.Get(id); {
	case err != nil:
		return gitResult{}, err
	case info.Version == 0 && operation == flow.GitUndo:
		return gitResult{}, checkout.ErrNothingToUndo
	case info.Version == 0:
		return gitResult{}, checkout.ErrNothingToPush
	}
	if err := a.beginCheckout(ctx); err != nil {
		return gitResult{}, err
	}
	if operation == flow.GitUndo {
		return a.undo(ctx, false)
	}
	if operation == flow.GitPull {
		push, err := a.checkout.PreparePull(ctx, a.task.Git.Message, maxOutputPatch)
		if err != nil {
			return gitResult{}, err
		}
		return a.openPull(ctx, push, a.task.Git.Message)
	}
	push, err := a.checkout.PreparePush(ctx, a.task.Git.Message, maxOutputPatch)
	if err != nil {
		return gitResult{}, err
	}
	return a.push(ctx, push)
}

func (a *attempt) showDiff(ctx context.Context, id string) (gitResult, error) {
	inChat := a.isTurn && a.run.Origin.ReplyTo != nil
	inlineLimit, limit := maxOutputPatch, maxOutputPatch
	if inChat {
		inlineLimit, limit = maxInlinePatch, maxAttachedPatch
	}
	total, err := a.deps.Checkouts.Diff(ctx, id, limit)
	phrases, result := a.checkoutPhrases(), gitResult{Diff: total.Diff, branch: total.Branch}
	if err != nil || len(total.Files) == 0 {
		result.reply.Text = phrases.NoChanges
		return result, err
	}
	a.recordDiff(id, trace.DiffTotal, total.Diff)

	heading := fmt.Sprintf(phrases.DiffOf, a.summary(total.Diff), markdown.InlineCode(total.Branch)) + "\n\n"
	patch, isCut := a.maskPatch(total.Diff, limit)
	if len(patch) <= inlineLimit && !isCut {
		result.reply.Text = heading + markdown.CodeBlockIn("diff", withoutHeaders(patch))
		return result, nil
	}
	result.reply.Text = heading + a.listFiles(total.Files)
	if !inChat || a.isPublic() { // a forge takes no files
		result.reply.Text += "\n\n" + fmt.Sprintf(phrases.DiffInFull, a.job.id)
		return result, nil
	}
	if isCut {
		result.reply.Text += "\n\n" + fmt.Sprintf(phrases.DiffIsCut, a.job.id)
	}
	_, file, err := a.deps.Files.Put(identity.Owner().Person, a.task.Checkout.Project+".diff", strings.NewReader(patch))
	result.reply.Files = append(result.reply.Files, file)
	return result, err
}

// withoutHeaders leaves out the lines of a patch that repeat a file's name or give its id, for a small screen.
func withoutHeaders(patch string) string {
	var short strings.Builder
	var inHeader bool
	for line := range strings.Lines(patch) {
		if names, starts := strings.CutPrefix(line, "diff --git "); starts {
			inHeader, line = true, names
			if before, after, _ := strings.Cut(names, " b/"); before+"\n" == "a/"+after {
				line = after
			}
			line = "=== " + line
		}
		inHeader = inHeader && !strings.HasPrefix(line, "@@")
		if word, _, _ := strings.Cut(line, " "); !inHeader || word != "index" && word != "---" && word != "+++" {
			short.WriteString(line)
		}
	}
	return strings.TrimSuffix(short.String(), "\n")
}

func (a *attempt) listFiles(files []git.FileChange) string {
	var lines []string
	for _, file := range files[:min(len(files), maxListedFiles)] {
		counts := fmt.Sprintf("+%d −%d", file.Added, file.Deleted)
		if file.IsBinary {
			counts = a.checkoutPhrases().Binary
		}
		lines = append(lines, "- "+markdown.InlineCode(file.Path)+" "+counts)
	}
	if len(files) > maxListedFiles {
		lines = append(lines, fmt.Sprintf("- … +%d", len(files)-maxListedFiles))
	}
	return strings.Join(lines, "\n")
}

func (a *attempt) undo(ctx context.Context, byAgent bool) (gitResult, error) {
	undone, err := a.checkout.Undo(ctx, byAgent)
	if err != nil {
		return gitResult{}, err
	}
	phrases := a.checkoutPhrases()
	text := fmt.Sprintf(phrases.Undone, a.summary(undone.Diff))
	if len(undone.Files) == 0 {
		text = phrases.UndoneCommits
	} else if undone.HadCommits {
		text = fmt.Sprintf(phrases.UndoneWithCommits, a.summary(undone.Diff))
	}
	if undone.Left > 0 && !byAgent {
		text += " " + phrases.UndoAgain
	}
	reverse := undone.Diff
	reverse.From, reverse.To, reverse.Added, reverse.Deleted, reverse.IsCut = undone.To, undone.From, undone.Deleted, undone.Added, false
	a.recordDiff(a.checkout.ID, trace.DiffUndo, reverse)
	return gitResult{Diff: undone.Diff, branch: a.checkout.Branch, reply: run.Reply{Text: strings.Join(append([]string{text}, undone.Notes...), "\n\n")}}, nil
}

func (a *attempt) push(ctx context.Context, push checkout.Push) (gitResult, error) {
	if err := a.checkout.Push(ctx, push); err != nil {
		return gitResult{}, err
	}
	a.note("pushed %s to %s", push.Commit, push.Branch)
	if err := a.deps.Audit.Add(a.deps.Access.Name(a.run.Origin.Person()), "checkout.push", a.checkout.Project+" "+push.Branch, push.Commit); err != nil {
		a.deps.Log.Error("a push is missing from the audit log", "run", a.job.id, "error", err)
	}
	text := fmt.Sprintf(a.checkoutPhrases().Pushed, markdown.InlineCode(push.Branch), markdown.InlineCode(push.Commit[:10]), a.summary(push.Diff))
	return gitResult{Diff: push.Diff, branch: push.Branch, commit: push.Commit, reply: run.Reply{Text: text}}, nil
}
