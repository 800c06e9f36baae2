package chat

import (
	"errors"
	"fmt"

	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/text/markdown"
)

func (req *request) handlePair(code string) (Result, error) {
	bots := []*Bot{req.bot}
	switch {
	case !req.rights.Can(identity.ApprovePairings):
		return reply(req.phrases.AdminsOnly)
	case req.bot == nil:
		bots = req.service.botsByName()
	}
	if code != "" {
		p, err := req.service.approve(bots, req.rights.Principal, code, "")
		if errors.Is(err, errs.ErrNotFound) {
			return reply(req.phrases.NoSuchCode)
		}
		if p.Person != "" {
			return Result{Reply: fmt.Sprintf(req.phrases.PairedAs, markdown.InlineCode(p.Sender), markdown.InlineCode(p.Person))}, err
		}
		return Result{Reply: fmt.Sprintf(req.phrases.Paired, markdown.InlineCode(p.Sender))}, err
	}
	if req.inGroup() {
		return reply(req.phrases.AskInPrivate)
	}
	pairings, err := req.service.pairings(bots)
	var lines []string
	for _, p := range pairings {
		if p.Code != "" {
			lines = append(lines, fmt.Sprintf("`%s`: %s", p.Code, markdown.InlineCode(p.ReplyTo.Channel+"/"+p.Sender)))
		}
	}
	if err != nil || len(lines) == 0 {
		return Result{Reply: req.phrases.NoPairings}, err
	}
	return reply(req.phrases.Pairings + "\n\n" + bullets(lines))
}
