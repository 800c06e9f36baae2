package trigger

import (
	"slices"
	"strings"

	"errand/internal/channel"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/text/markdown"
)

// findStranger returns the event's sender if that is a stranger, or else an author who is one, or else "".
func (s *Service) findStranger(t *trigger, e channel.Event) (string, error) {
	for _, login := range append([]string{e.Sender}, e.Authors...) {
		if login == "" || slices.ContainsFunc(t.Allow, func(allowed string) bool { return strings.EqualFold(allowed, login) }) {
			continue
		}
		if t.From == "" {
			return login, nil
		}
		who, err := s.deps.Access.Principal(run.Origin{Sender: login, ReplyTo: &run.Destination{Channel: t.From}})
		if err != nil || !who.Can(identity.StartRuns) {
			return login, err
		}
	}
	return "", nil
}

// withoutHiddenText returns a copy of a decoded payload, whose texts have only what the forge's page shows.
func withoutHiddenText(data any) any {
	switch data := data.(type) {
	case string:
		return markdown.VisibleText(data)
	case []any:
		items := make([]any, len(data))
		for i, item := range data {
			items[i] = withoutHiddenText(item)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(data))
		for key, value := range data {
			fields[key] = withoutHiddenText(value)
		}
		return fields
	}
	return data
}
