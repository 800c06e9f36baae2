package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/server/auth"
)

type health struct {
	Status string `json:"status" enum:"ok,degraded,failing"`
}

func registerStatus(api huma.API, getHealth func() string, getStatus func() (client.Status, error), checkup func(context.Context, bool) client.Checkup) {
	type healthResponse struct {
		Status int
		Body   health
	}
	route(api, "getHealth", http.MethodGet, auth.HealthPath, "Say whether the server works: 503 when nothing can be stored",
		func(context.Context, *struct{}) (*healthResponse, error) {
			out := &healthResponse{http.StatusOK, health{getHealth()}}
			if out.Body.Status == "failing" {
				out.Status = http.StatusServiceUnavailable
			}
			return out, nil
		}, func(o *huma.Operation) { o.Security = []map[string][]string{{}} })

	route(api, "getStatus", http.MethodGet, "/api/status", "Report on agents, channels and unfinished work",
		func(context.Context, *struct{}) (*response[client.Status], error) {
			status, err := getStatus()
			return &response[client.Status]{status}, err
		})

	route(api, "checkUp", http.MethodPost, "/api/checkups", "Check the config, the storage, and each agent and channel",
		func(ctx context.Context, in *struct{ Body *client.CheckupRequest }) (*response[client.Checkup], error) {
			return &response[client.Checkup]{checkup(ctx, in.Body != nil && in.Body.Fix)}, nil
		})
}
