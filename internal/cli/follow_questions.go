package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"errand/internal/client"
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
	fmt.Fprintln(f.progress, "?", indent(questionText(q.Text, q.Input, q.Choices), "    "))
}

func questionText(text, detail string, choices trace.Choices) string {
	return strings.TrimSpace(text + "\n" + detail + strings.Join(choices.Lines(), "\n"))
}

// askNext asks the first open question. Input that was typed earlier is discarded, so it cannot answer the
// question.
func (f *follower) askNext(ctx context.Context) {
	q := f.questions[0]
	f.keyboard.startRead()
	f.printQuestion(q)
	if q.Kind == "ask" && q.Choices == nil {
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
	if q.Multiple {
		choices = "one or more numbers"
	} else if q.Choices != nil {
		choices = "a number, or " + choices
	}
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
	if decision, _ := parseDecision(line); q.Kind != "ask" {
		valid = decision == "allow" || decision == "deny" || decision == "allow_run" && q.Kind == "permission"
	}
	if valid {
		_, err := sendAnswer(ctx, f.api.Client, q.ID, q.Kind, line)
		if err == nil {
			f.removeQuestion(ctx, q.ID)
			return
		}
		fmt.Fprintln(f.progress, " ", err)
	}
	f.keyboard.startRead()
	f.prompt()
}

// sendAnswer answers a question of the given kind with a typed line.
func sendAnswer(ctx context.Context, api *client.Client, id, kind, typed string) (client.Question, error) {
	decision, reason := parseDecision(typed)
	switch {
	case decision == "deny" && (kind != "ask" || strings.HasPrefix(typed, "/")):
		return api.Refuse(ctx, id, kind, reason)
	case kind == "ask":
		return api.Answer(ctx, id, typed)
	}
	return api.Answer(ctx, id, decision)
}

// parseDecision expands short answers such as "y" and "n". A reason may follow a denial. It returns other text
// unchanged.
func parseDecision(typed string) (decision, reason string) {
	word, rest, _ := strings.Cut(strings.TrimSpace(typed), " ")
	switch word = strings.ToLower(word); {
	case slices.Contains([]string{"n", "no", "deny", "/deny"}, strings.TrimRight(word, ",:")):
		return "deny", strings.TrimSpace(rest)
	case rest != "":
	case word == "y", word == "yes", word == "allow":
		return "allow", ""
	case word == "r", word == "run", word == "allow_run":
		return "allow_run", ""
	}
	return typed, ""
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
