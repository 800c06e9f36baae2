package chat

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"errand/internal/core/identity"
	"errand/internal/text/markdown"
)

// maxListed is how many runs /status and /stop list.
const maxListed = 20

func (req *request) handleStatus(string) (Result, error) {
	described, err := req.withProject(req.describeTarget())
	if err != nil {
		return Result{}, err
	}
	head := described.Reply
	if lines, err := req.describeSession(); err != nil {
		return Result{}, err
	} else if len(lines) > 0 {
		head += "\n\n" + bullets(lines)
	}
	runs, err := req.unfinishedRuns()
	if err != nil || len(runs) == 0 {
		return Result{Reply: head + "\n\n" + req.phrases.NothingRunning}, err
	}
	var lines []string
	for _, r := range runs[:min(len(runs), maxListed)] {
		lines = append(lines, fmt.Sprintf("`%s` %s, %s: %s", r.ID, req.phrases.Statuses[string(r.Status)],
			time.Since(r.Created).Round(time.Second), markdown.InlineCode(abbreviate(cmp.Or(r.Flow, r.Prompt)))))
	}
	if len(runs) > maxListed {
		lines = append(lines, fmt.Sprintf("… +%d", len(runs)-maxListed))
	}
	return reply(head + "\n\n" + req.phrases.UnfinishedRuns + "\n\n" + bullets(lines))
}

func (req *request) describeTarget() string {
	return fmt.Sprintf(req.phrases.CurrentTarget, markdown.InlineCode(req.target().Name()))
}

func (req *request) handleWhoami(string) (Result, error) {
	if req.rights.Owner {
		return reply(req.phrases.YouAreOwner)
	}
	var sentences []string
	if p, isNamed := req.Access.Find(identity.Person{Name: req.rights.String()}); isNamed {
		sentences = append(sentences, fmt.Sprintf(req.phrases.YourName, markdown.InlineCode(p.Name), req.phrases.Roles[p.Role]))
	}
	if req.bot != nil {
		sentences = append(sentences, fmt.Sprintf(req.phrases.WhoAmI, markdown.InlineCode(req.origin.Sender), markdown.InlineCode(req.origin.ReplyTo.String())))
	}
	if req.rights.Role == identity.RoleAdmin {
		sentences = append(sentences, req.phrases.YouAreAdmin)
	}
	return reply(strings.Join(sentences, " "))
}
