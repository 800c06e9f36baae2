package chat

import (
	"fmt"

	"errand/internal/core/identity"
	"errand/internal/text/markdown"
)

// handleWeb gives a person a sign-in link of their own.
func (req *request) handleWeb(string) (Result, error) {
	switch {
	// Through the API, a token could otherwise get a session that outlives it.
	case req.bot == nil || req.inGroup():
		return reply(req.phrases.WebInPrivate)
	case !req.rights.Can(identity.UseAPI):
		return replyf(req.phrases.WebNeedsName, markdown.InlineCode(req.rights.Person.String()))
	}
	link, lifetime, err := req.SignInLink(req.rights.String())
	if err != nil {
		return Result{}, err
	}
	text := fmt.Sprintf(req.phrases.WebLink, markdown.InlineCode(req.rights.String()), int(lifetime.Minutes()))
	if req.Access.Config().URL == "" {
		text += " " + req.phrases.WebNoURL
	}
	return Result{Reply: text + "\n\n" + link, unmasked: true}, nil
}
