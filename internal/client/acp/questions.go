package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"errand/internal/client"
	"errand/internal/client/tui/reconnect"
	"errand/internal/core/trace"
	"errand/internal/text/markdown"
)

// errNeedsTypedAnswer ends the editor's turn, because only then can the person type.
var errNeedsTypedAnswer = errors.New("the run waits for the person's next message")

// follow shows the run's events until it has settled, and puts its open questions to the person.
func (v *runView) follow(ctx context.Context) (client.Run, error) {
	var requests sync.WaitGroup
	defer requests.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// withdraw holds the questions that have been looked at. Each function ends the editor's request, if there is one.
	withdraw := map[string]context.CancelFunc{}
	update := func() {
		for id, cancel := range withdraw {
			if !slices.Contains(v.questions, id) {
				cancel()
				delete(withdraw, id)
			}
		}
		for _, id := range v.questions {
			if withdraw[id] != nil {
				continue
			}
			requestCtx, cancel := context.WithCancel(ctx)
			withdraw[id] = cancel
			q, err := reconnect.Do(ctx, v.session.Conn, func(api *client.Client) (client.Question, error) { return api.Question(ctx, id) })
			switch {
			case err != nil:
				stop(err)
			case q.Status != "open":
			case !q.CanAnswer:
				v.session.say("Waiting for someone else to answer question " + id + ".")
			case q.Kind == "ask":
				v.typedQuestion = id
				stop(errNeedsTypedAnswer)
			default:
				requests.Go(func() { v.session.askPermission(requestCtx, q) })
			}
		}
	}
	update()
	r, err := v.session.Conn.Follow(ctx, v.id, v.after, func(e trace.Event) {
		if ctx.Err() == nil {
			v.apply(e)
			update()
		}
	})
	return r, cmp.Or(context.Cause(ctx), err)
}

// askPermission shows a request with the editor's own buttons, and passes on the person's choice.
func (s *session) askPermission(ctx context.Context, q client.Question) {
	options := []permissionOption{{"allow", "Allow", "allow_once"}, {"allow_run", "Allow for this run", "allow_always"}, {"deny", "Deny", "reject_once"}}
	if q.Kind != "permission" {
		options = slices.Delete(options, 1, 2)
	}
	var result permissionResult
	err := s.editor.call(ctx, "session/request_permission", permissionRequest{s.name, s.permissionCall(q.ID, q.Text, q.Detail, q.Format), options}, &result)
	if err == nil && result.Outcome.Outcome == "selected" {
		_, err = reconnect.Do(ctx, s.Conn, func(api *client.Client) (client.Question, error) {
			return api.Answer(ctx, q.ID, result.Outcome.OptionID)
		})
	}
	if err != nil && ctx.Err() == nil {
		text := fmt.Sprintf("\n\nQuestion %s was not answered here: %s\n\n", q.ID, markdown.InlineCode(err.Error()))
		s.send(update{Kind: "agent_message_chunk", Content: textBlock{"text", text}})
	}
}

// permissionCall returns the tool call that shows all of a request.
func (s *session) permissionCall(id, text, detail string, format trace.Format) update {
	title, more, _ := strings.Cut(cmp.Or(text, detail), "\n")
	call := update{ToolCallID: id, Title: title, Status: "pending"}
	content := []toolContent{}
	if text != "" && more != "" {
		content = append(content, textContent(markdown.CodeBlock(more)))
	}
	switch format {
	case trace.DiffFormat:
		var diffs []toolContent
		diffs, detail = parsePatch(detail, s.dir)
		call.ToolKind, content = "edit", append(content, diffs...)
	case trace.MarkdownFormat:
		content, detail = append(content, textContent(markdown.ShowAll(detail))), ""
	case trace.CommandFormat:
		call.ToolKind = "execute"
	}
	if strings.TrimSpace(detail) != "" {
		content = append(content, textContent(markdown.CodeBlock(detail)))
	}
	call.Content = content
	return call
}
