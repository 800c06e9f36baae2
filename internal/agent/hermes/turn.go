package hermes

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"errand/internal/agent"
	"errand/internal/agent/openai"
)

// maxPromptLength is the limit, in characters, on a message in the chat and Responses APIs. Hermes silently
// drops the rest.
const maxPromptLength = 65_536

// send chooses the API for a turn, and runs the turn with it.
func (a *Agent) send(ctx context.Context, conn *connection, turn agent.Turn, host agent.Host) error {
	// The header selects Hermes's long-term memory. It is a hash, because a key may contain any text.
	digest := sha256.Sum256([]byte(turn.Key))
	api := conn.endpoint.WithHeader("X-Hermes-Session-Key", fmt.Sprintf("errand:%x", digest[:16]))
	if turn.Attach != "" {
		return newRun(api, conn, host).attach(ctx, turn.Attach)
	}
	req, dialect, err := a.buildRequest(conn, turn)
	if err != nil {
		return agent.Mark(err, agent.ErrNotStarted)
	}
	if dialect == Runs {
		return newRun(api, conn, host).execute(ctx, req, turn.Session)
	}
	if conn.api == Runs {
		host.Observe(agent.Note("a run takes no images, so this turn is played over " + dialect + ", without approvals"))
	}
	req.Model = cmp.Or(req.Model, conn.model)
	if dialect == Responses {
		return a.respond(ctx, api, req, turn, host)
	}
	return chat(ctx, api.WithHeader("X-Hermes-Session-Id", turn.Session), conn, req, host)
}

// buildRequest returns the request for a turn, and the API to send it with. A local Hermes gets the paths of
// files, and a remote Hermes gets their text in the prompt. Images are sent as content if the API supports
// that.
func (a *Agent) buildRequest(conn *connection, turn agent.Turn) (req openai.Request, dialect string, err error) {
	req, dialect = openai.Request{Model: a.settings.Model, History: turn.History, Prompt: turn.Prompt}, conn.api
	var content, onDisk []agent.File
	for _, file := range turn.Files {
		if conn.local && (dialect == Runs || !openai.IsImage(file)) {
			onDisk = append(onDisk, file)
		} else {
			content = append(content, file)
		}
	}
	req.Prompt = withPaths(req.Prompt, onDisk)
	if err := req.Attach(content); err != nil {
		return req, "", err
	}
	if req.HasImages() && dialect == Runs {
		if a.settings.API == Runs {
			return req, "", errors.New("attach an image: a run on a remote Hermes takes none; set this agent's api to auto or responses")
		}
		dialect = conn.features.withoutRuns()
	}
	if length := utf8.RuneCountInString(req.Prompt); length > maxPromptLength && dialect != Runs {
		return req, "", fmt.Errorf("ask Hermes: the prompt has %d characters, and over %s it would keep only %d; send less", length, dialect, maxPromptLength)
	}
	return req, dialect, nil
}

func withPaths(prompt string, files []agent.File) string {
	lines := slices.DeleteFunc([]string{prompt}, func(line string) bool { return line == "" })
	for _, file := range files {
		lines = append(lines, fmt.Sprintf("The attached file %q is at %s", file.Name, file.Path))
	}
	return strings.Join(lines, "\n\n")
}
