package acp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"errand/internal/client"
	"errand/internal/client/tui/reconnect"
	"errand/internal/text/markdown"
)

// cancelTimeout limits each of the requests that a stopped prompt still makes.
const cancelTimeout = 10 * time.Second

// prompt sends a message, and shows the conversation's runs until they have ended or need a typed answer.
func (s *session) prompt(ctx context.Context, p params) (promptResult, error) {
	s.hasText = false
	// A message that is on its way must arrive, so that its run is known and can be cancelled.
	sendCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(cancelTimeout, stop) })()
	err := s.post(sendCtx, p)
	if err == nil {
		err = s.follow(ctx)
	}
	if ctx.Err() == nil {
		return promptResult{"end_turn"}, err
	}
	if errors.Is(context.Cause(ctx), errCancelled) {
		s.cancelOwnRuns(sendCtx)
	}
	return promptResult{"cancelled"}, nil
}

// post sends the editor's prompt as the answer to the question that waits for one, or else as a message.
func (s *session) post(ctx context.Context, p params) error {
	message, paths, err := s.readPrompt(ctx, p)
	if err != nil {
		return err
	}
	isCommand := strings.HasPrefix(message.Text, "/")
	if len(s.runs) > 0 && s.runs[0].typedQuestion != "" && !isCommand && len(message.Files)+len(paths) == 0 {
		_, err := reconnect.Do(ctx, s.Conn, func(api *client.Client) (client.Question, error) {
			return api.Answer(ctx, s.runs[0].typedQuestion, message.Text)
		})
		if problem, ok := errors.AsType[*client.Problem](err); !ok || problem.Status != http.StatusConflict {
			s.runs[0].isOwn = true
			return err
		}
	}
	outcome, err := s.Conn.PostMessage(ctx, s.name, message, paths)
	if err != nil {
		return err
	}
	s.say(outcome.Reply)
	if r := outcome.Run; r != nil && !slices.ContainsFunc(s.runs, func(v *runView) bool { return v.id == r.ID }) {
		s.runs = append(s.runs, s.newRunView(*r))
		s.runs[len(s.runs)-1].isOwn = true
	}
	if isCommand { // It may have chosen another agent.
		if options, err := s.configOptions(); err == nil {
			s.send(update{Kind: "config_option_update", ConfigOptions: options})
		}
		s.sendCommands()
	}
	return nil
}

// readPrompt returns a prompt as a message, with the local files to attach. The agent may run on another machine, or
// in a sandbox, so it gets copies of what the person has mentioned.
func (s *session) readPrompt(ctx context.Context, p params) (message client.Message, paths []string, err error) {
	var text, excerpts strings.Builder
	for _, block := range p.Prompt {
		uri := cmp.Or(block.Resource.URI, block.URI)
		name, data := path.Base(cmp.Or(uri, block.Type)), slices.Concat(block.Data, block.Resource.Blob)
		switch {
		case block.Type == "text":
			text.WriteString(block.Text)
		case len(data) > 0:
			file, err := reconnect.Do(ctx, s.Conn, func(api *client.Client) (client.File, error) { return api.Upload(ctx, name, bytes.NewReader(data)) })
			if err != nil {
				return message, nil, fmt.Errorf("attach %s: %w", name, err)
			}
			message.Files = append(message.Files, file.ID)
		case block.Type == "resource":
			text.WriteString(markdown.InlineCode(name))
			excerpts.WriteString("\n\n" + uri + ":\n" + markdown.CodeBlock(block.Resource.Text))
		case localFile(uri) != "":
			text.WriteString(markdown.InlineCode(cmp.Or(block.Name, name)))
			paths = append(paths, localFile(uri))
		default:
			text.WriteString(uri)
		}
	}
	message.Text = text.String() + excerpts.String()
	return message, paths, nil
}

// localFile returns the path of the file that a URI names, or "" unless that is a regular file with content.
func localFile(uri string) string {
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Scheme != "file" || parsed.Host != "" {
		return ""
	}
	if runtime.GOOS == "windows" {
		parsed.Path = strings.TrimPrefix(parsed.Path, "/")
	}
	if info, err := os.Stat(parsed.Path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return ""
	}
	return filepath.FromSlash(parsed.Path)
}

// follow shows the runs, one after another, until all have settled or one needs a typed answer. If the last run was
// started here and has failed, that is the error.
func (s *session) follow(ctx context.Context) error {
	for len(s.runs) > 0 {
		view := s.runs[0]
		r, err := view.follow(ctx)
		if errors.Is(err, errNeedsTypedAnswer) {
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if s.runs = s.runs[1:]; err != nil {
			return err
		}
		remark := view.finish(r)
		if r.Status == "failed" && view.isOwn && len(s.runs) == 0 {
			return errors.New(r.Error)
		}
		s.say(remark)
	}
	return nil
}

// cancelOwnRuns cancels the runs that were started or answered here, from last to first so that no queued run starts.
func (s *session) cancelOwnRuns(ctx context.Context) {
	for i, view := range slices.Backward(s.runs) {
		if !view.isOwn {
			continue
		}
		_, err := reconnect.Do(ctx, s.Conn, func(api *client.Client) (client.Run, error) { return api.Cancel(ctx, view.id, client.CancelRequest{}) })
		if problem, ok := errors.AsType[*client.Problem](err); err != nil && (!ok || problem.Status != http.StatusConflict) {
			s.say(fmt.Sprintf("Run %s may go on: %s", view.id, markdown.InlineCode(err.Error())))
			continue
		}
		// Its last events end its tool calls, and show what it has changed.
		_, _ = s.Conn.Follow(ctx, view.id, view.after, view.apply)
		s.runs = slices.Delete(s.runs, i, i+1)
	}
}
