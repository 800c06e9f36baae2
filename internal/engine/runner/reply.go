package runner

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"errand/internal/core/message"
	"errand/internal/core/run"
	"errand/internal/storage/blob"
	"errand/internal/text/markdown"
	"errand/internal/text/redact"
)

// maxEmbeds is how many different file paths in one answer are tried.
const maxEmbeds = 5 * blob.MaxCount

var errTooManyFiles = fmt.Errorf("an answer can have at most %d files", blob.MaxCount)

// buildReply returns the part of the answer that the chat does not have yet. In a cluster it adds a notice if the
// session was lost. It returns nil if the chat gets the answer unchanged.
func (h *turnHost) buildReply() *run.Reply {
	whole, last, unsent := h.answer.read()
	phrases := h.job.runner.settings.Load().env.Phrases
	if strings.TrimSpace(last) == run.SilentAnswer {
		return nil
	}
	if strings.TrimSpace(unsent) == "" && whole != unsent {
		unsent = phrases.NoAnswer
	}
	reply := h.replyOf(unsent)
	reply.Files = append(reply.Files, h.files...)
	if h.sessionLost && h.job.runner.hasPeers && h.run.Origin.Schedule == nil {
		reply.Text = phrases.MemoryLost + "\n\n" + reply.Text
	}
	if earlier, found := strings.CutSuffix(reply.Text, last); found && len(unsent) > len(last) {
		reply.Folded = len(earlier)
	}
	if reply.Text == whole && reply.Folded == 0 && len(h.files) == 0 {
		return nil
	}
	return &reply
}

// answerFiles returns the files of a turn's answer. The run keeps them, so that its conversation's page can offer them.
func (h *turnHost) answerFiles(reply *run.Reply) []message.File {
	if reply != nil {
		return reply.Files
	}
	if origin := h.run.Origin; origin.ReplyTo != nil || origin.Conversation == "" || origin.Internal {
		return nil
	}
	return append(h.replyOf(h.output(false)).Files, h.files...)
}

// replyOf stores copies of the local files that a text embeds, and replaces each embed with the file's name.
func (h *turnHost) replyOf(text string) run.Reply {
	var reply run.Reply
	results := map[string]error{} // by path, so that a file is read only once
	phrases := h.job.runner.settings.Load().env.Phrases
	reply.Text = markdown.ReplaceEmbeds(text, func(target string) (string, bool) {
		path, local := localPath(target, h.turn.Dir)
		if !local || !h.adapter.Traits().HasFiles {
			return "", false
		}
		name := markdown.InlineCode(filepath.Base(path))
		err, tried := results[path]
		if !tried && len(results) < maxEmbeds {
			err = h.attach(&reply, path)
			results[path] = err
		} else if !tried {
			err = errTooManyFiles
		}
		if err != nil {
			h.note("%s is not sent: %v", path, err)
			return fmt.Sprintf(phrases.FileNotSent, name, markdown.InlineCode(phrases.Translate(err.Error()))), true
		}
		return "📎 " + name, true
	})
	return reply
}

// localPath parses an embed's target, which may be percent-encoded or a file URL. A target that starts with
// two slashes names a host, and is not local.
func localPath(target, dir string) (path string, local bool) {
	target = strings.TrimPrefix(strings.TrimPrefix(target, "file://"), "sandbox:")
	decoded, err := url.PathUnescape(target)
	if err != nil {
		decoded = target
	}
	if strings.Contains(decoded, "://") || strings.HasPrefix(decoded, "data:") || strings.HasPrefix(filepath.ToSlash(decoded), "//") {
		return "", false
	}
	for _, path = range []string{target, decoded} {
		if !filepath.IsAbs(path) {
			path = dir + string(filepath.Separator) + path
		}
		if _, err := os.Lstat(path); err == nil {
			break
		}
	}
	return path, true
}

// attach stores a copy of a file and adds it to the reply, unless the reply already has it.
func (h *turnHost) attach(reply *run.Reply, path string) error {
	if len(reply.Files) >= blob.MaxCount {
		return errTooManyFiles
	}
	stored, err := h.storeCopy(h.policy(), path)
	if err == nil && !slices.Contains(reply.Files, stored) {
		reply.Files = append(reply.Files, stored)
	}
	return err
}

// A secretGuard is a reader that fails on a configured secret, because masking could corrupt the file.
type secretGuard struct {
	from io.Reader
	mask *redact.Stream
	// pending is the input that has been read but has not come out of mask yet.
	pending string
}

func (s *secretGuard) Read(p []byte) (n int, err error) {
	n, err = s.from.Read(p)
	piece := string(p[:n])
	safe := s.mask.Write(piece)
	if err != nil {
		safe += s.mask.Flush()
	}
	var unchanged bool
	if s.pending, unchanged = strings.CutPrefix(s.pending+piece, safe); !unchanged || err != nil && s.pending != "" {
		return 0, errors.New("it holds a secret from Errand's config")
	}
	return n, err
}
