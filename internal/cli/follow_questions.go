package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"errand/internal/core/trace"
)

// addQuestion handles a new question. On a terminal, questions are asked one at a time.
func (f *follower) addQuestion(ctx context.Context, q trace.Event) {
	f.questions = append(f.questions, q)
	if f.keyboard == nil {
		f.printAnswerHint(q)
	} else if len(f.questions) == 1 {
		f.askNext(ctx)
	}
}

func (f *follower) printAnswerHint(q trace.Event) {
	hint := "allow|deny"
	if q.Kind == "ask" {
		hint = "TEXT"
	}
	f.printQuestion(q)
	fmt.Fprintf(f.progress, "  Waiting for: errand answer %s %s\n", q.ID, hint)
}

func (f *follower) printQuestion(q trace.Event) {
	f.out.endLine()
	f.progress.eraseLine()
	fmt.Fprintln(f.progress, "?", indent(questionText(q.Text, q.Input), "    "))
}

func questionText(text, detail string) string { return strings.TrimSpace(text + "\n" + detail) }

// askNext asks the first open question. Input that was typed earlier is discarded, so it cannot answer the
// question.
func (f *follower) askNext(ctx context.Context) {
	q := f.questions[0]
	f.keyboard.startRead()
	f.printQuestion(q)
	if q.Kind == "ask" {
		if stored, err := f.api.Question(ctx, q.ID); err == nil {
			fmt.Fprint(f.progress, labeledLine("takes", summarizeSchema(stored.Schema)))
		}
	}
	f.prompt()
}

// prompt prints the input prompt. The prompt names the step, because progress from parallel steps may
// separate it from the question.
func (f *follower) prompt() {
	q := f.questions[0]
	choices := map[string]string{"approve": "[y]es or [n]o", "permission": "[y]es, for this [r]un, or [n]o", "ask": "your answer"}[q.Kind]
	if f.run.Flow != "" {
		choices = q.Step + ": " + choices
	}
	fmt.Fprintf(f.progress, "  %s> ", choices)
}

// handleLine handles a typed line. If more is false, the input has ended.
func (f *follower) handleLine(ctx context.Context, line string, more bool) {
	f.keyboard.pending = nil
	if !more {
		f.keyboard = nil
		for _, q := range f.questions {
			f.printAnswerHint(q)
		}
		return
	}
	if len(f.questions) == 0 {
		return // The question was answered elsewhere.
	}
	f.progress.markLineEnded()
	q := f.questions[0]
	valid := strings.TrimSpace(line) != ""
	if q.Kind != "ask" {
		line = parseDecision(line)
		valid = line == "allow" || line == "deny" || line == "allow_run" && q.Kind == "permission"
	}
	if valid {
		_, err := f.api.Answer(ctx, q.ID, line)
		if err == nil {
			f.removeQuestion(ctx, q.ID)
			return
		}
		fmt.Fprintln(f.progress, " ", err)
	}
	f.keyboard.startRead()
	f.prompt()
}

// parseDecision expands short answers such as "y" and "n". It returns other text unchanged.
func parseDecision(typed string) string {
	switch strings.ToLower(strings.TrimSpace(typed)) {
	case "y", "yes", "allow":
		return "allow"
	case "r", "run", "allow_run":
		return "allow_run"
	case "n", "no", "deny":
		return "deny"
	}
	return typed
}

// questionIndex returns a question's index in f.questions, or -1.
func (f *follower) questionIndex(id string) int {
	return slices.IndexFunc(f.questions, func(q trace.Event) bool { return q.ID == id })
}

// removeQuestion removes a closed question. If that question was being asked, it asks the next one.
func (f *follower) removeQuestion(ctx context.Context, id string) {
	i := f.questionIndex(id)
	if i < 0 {
		return
	}
	f.questions = slices.Delete(f.questions, i, i+1)
	if i == 0 && f.keyboard != nil {
		f.progress.eraseLine()
		if len(f.questions) > 0 {
			f.askNext(ctx)
		}
	}
}
