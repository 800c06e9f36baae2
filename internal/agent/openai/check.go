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
	checkTimeout   = 15 * time.Second
	maxModelsShown = 10
)

var _ agent.Checker = (*Agent)(nil)

// Check implements agent.Checker by requesting the list of models. It repairs nothing.
func (a *Agent) Check(ctx context.Context, _ agent.CheckOptions) []agent.CheckResult {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	models, err := a.client.Models(ctx)
	reachable := agent.CheckResult{Name: "reachable", OK: true, Detail: "the server answers"}
	switch status := Status(err); {
	case err == nil:
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return []agent.CheckResult{{Name: "reachable", Detail: "the server did not answer in time; check this agent's url, and any proxy settings"}}
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return []agent.CheckResult{reachable, {Name: "key", Detail: err.Error()}}
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		return []agent.CheckResult{reachable, {Name: "model", Detail: "the server has no list of models at this url, " +
			"which usually ends in /v1; correct it, or, if the server keeps no list, try a prompt with errand ask"}}
	default:
		return []agent.CheckResult{{Name: "reachable", Detail: err.Error()}}
	}
	key := agent.CheckResult{Name: "key", OK: true, Detail: "accepted for the list of models"}
	if a.settings.Key == "" {
		key.Detail = "none is needed for the list of models"
	}
	return []agent.CheckResult{reachable, key, findModel(a.settings.Model, models)}
}

func findModel(model string, listed []string) agent.CheckResult {
	// Servers accept a model's name without the tag ":latest", and without the prefix "models/".
	if slices.ContainsFunc(listed, func(name string) bool { return name == model || name == model+":latest" || name == "models/"+model }) {
		return agent.CheckResult{Name: "model", OK: true, Detail: model + " is listed"}
	}
	if len(listed) == 0 {
		return agent.CheckResult{Name: "model", Detail: fmt.Sprintf("the server lists no models; load %s there", model)}
	}
	offer := strings.Join(listed[:min(len(listed), maxModelsShown)], ", ")
	if more := len(listed) - maxModelsShown; more > 0 {
		offer += fmt.Sprintf(" and %d more", more)
	}
	return agent.CheckResult{Name: "model", Detail: fmt.Sprintf("%s is not listed; set this agent's model to one of %s", model, offer)}
}
