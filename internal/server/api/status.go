package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"errand/internal/client"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/server/auth"
)

// statusHandler serves the routes about the server as a whole.
type statusHandler struct{ *Deps }

func (h statusHandler) register(api huma.API) {
	route(api, "getHealth", http.MethodGet, auth.HealthPath, "Say whether the server works: 503 when nothing can be stored", h.health, func(o *huma.Operation) {
		o.Security = []map[string][]string{{}}
	})
	route(api, "getStatus", http.MethodGet, "/api/status", "Report on agents, channels and unfinished work", h.status)
	route(api, "checkUp", http.MethodPost, "/api/checkups", "Check the config, the storage, and each agent and channel", h.checkUp)
	route(api, "stopServer", http.MethodPost, "/api/stop", "End this server and all its agents and commands", h.stop, func(o *huma.Operation) {
		o.DefaultStatus = http.StatusAccepted
	})
	route(api, "listUsage", http.MethodGet, "/api/usage", "Add up runs, tokens and cost by person and agent", h.listUsage)
	route(api, "getBackup", http.MethodGet, "/api/backup", "Download the database and the files, as they are at one moment", h.backup, func(o *huma.Operation) {
		o.Responses = map[string]*huma.Response{"200": {Description: "A zip archive.", Content: map[string]*huma.MediaType{"application/zip": {}}}}
	})
}

type health struct {
	Status string `json:"status" enum:"ok,degraded,failing"`
}

func (h statusHandler) health(context.Context, *struct{}) (*statusResponse[health], error) {
	out := &statusResponse[health]{http.StatusOK, health{h.Health()}}
	if out.Body.Status == "failing" {
		out.Status = http.StatusServiceUnavailable
	}
	return out, nil
}

func (h statusHandler) status(ctx context.Context, _ *struct{}) (*response[client.Status], error) {
	by := auth.Principal(ctx)
	status, err := h.Status()
	if err != nil || by.Can(identity.Administer) {
		return &response[client.Status]{status}, err
	}
	// Other people learn whether Errand works and which agents they can use, and nothing about the machine.
	rights, err := h.Access.Rights(by, nil)
	return &response[client.Status]{client.Status{
		Health: status.Health, Version: status.Version, Language: status.Language, Serving: status.Serving, Since: status.Since,
		Agents:   slices.DeleteFunc(status.Agents, func(a client.AgentStatus) bool { return !rights.Offers(domain.Target{Agent: a.Name}) }),
		Channels: []client.ChannelStatus{}, Runs: map[string]int{}, Deliveries: map[string]int{},
	}}, err
}

func (h statusHandler) checkUp(ctx context.Context, in *struct{ Body *client.CheckupRequest }) (*response[client.Checkup], error) {
	return &response[client.Checkup]{h.Checkup(ctx, in.Body != nil && in.Body.Fix)}, nil
}

func (h statusHandler) stop(ctx context.Context, _ *struct{}) (*struct{}, error) {
	if h.Stop == nil {
		return nil, errs.Refuse(errs.ErrConflict, "`errand serve` is not running, but another errand command is; wait for that command, or end it with Ctrl-C")
	}
	context.AfterFunc(ctx, h.Stop) // The audit log is written first.
	return nil, nil
}

func (h statusHandler) backup(ctx context.Context, _ *struct{}) (*huma.StreamResponse, error) {
	archive, err := h.Backup(context.WithoutCancel(ctx))
	if err != nil {
		return nil, err
	}
	keep := context.AfterFunc(ctx, func() { archive.Close() }) // Body is not called if the audit log fails.
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		if !keep() {
			return
		}
		defer archive.Close()
		_, w := humago.Unwrap(ctx)
		w.Header().Set("Content-Type", "application/zip")
		if archive.Write(w) != nil {
			panic(http.ErrAbortHandler) // After a clean end, the client would take the archive as complete.
		}
	}}, nil
}
