package openai

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"errand/internal/agent"
)

const (
	examineTimeout = 15 * time.Second
	maxModelsShown = 10
)

var _ agent.Examiner = (*Agent)(nil)

// Check implements agent.Checker by requesting the list of models. It repairs nothing.
func (a *Agent) Examine(ctx context.Context, _ string, _ bool) []agent.Finding {
	ctx, cancel := context.WithTimeout(ctx, examineTimeout)
	defer cancel()
	models, err := a.endpoint.Models(ctx)
	reachable := agent.Finding{Check: "reachable", OK: true, Detail: "the server answers"}
	switch status := Status(err); {
	case err == nil:
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return []agent.Finding{{Check: "reachable", Detail: "the server did not answer in time; check this agent's url, and any proxy settings"}}
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return []agent.Finding{reachable, {Check: "key", Detail: err.Error()}}
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		return []agent.Finding{reachable, {Check: "model", Detail: "the server has no list of models at this url, " +
			"which usually ends in /v1; correct it, or, if the server keeps no list, try a prompt with errand ask"}}
	default:
		return []agent.Finding{{Check: "reachable", Detail: err.Error()}}
	}
	key := agent.Finding{Check: "key", OK: true, Detail: "accepted for the list of models"}
	if a.settings.Key == "" {
		key.Detail = "none is needed for the list of models"
	}
	return []agent.Finding{reachable, key, findModel(a.settings.Model, models)}
}

func findModel(model string, listed []string) agent.Finding {
	// Servers accept a model's name without the tag ":latest", and without the prefix "models/".
	if slices.ContainsFunc(listed, func(name string) bool { return name == model || name == model+":latest" || name == "models/"+model }) {
		return agent.Finding{Check: "model", OK: true, Detail: model + " is listed"}
	}
	if len(listed) == 0 {
		return agent.Finding{Check: "model", Detail: fmt.Sprintf("the server lists no models; load %s there", model)}
	}
	offer := strings.Join(listed[:min(len(listed), maxModelsShown)], ", ")
	if more := len(listed) - maxModelsShown; more > 0 {
		offer += fmt.Sprintf(" and %d more", more)
	}
	return agent.Finding{Check: "model", Detail: fmt.Sprintf("%s is not listed; set this agent's model to one of %s", model, offer)}
}
