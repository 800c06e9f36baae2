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

func registerStatus(api huma.API, deps Deps) {
	type healthReply struct {
		Status int
		Body   health
	}
	route(api, "getHealth", http.MethodGet, auth.HealthPath, "Say whether the server works: 503 when nothing can be stored",
		func(context.Context, *struct{}) (*healthReply, error) {
			answer := &healthReply{http.StatusOK, health{deps.Health()}}
			if answer.Body.Status == "failing" {
				answer.Status = http.StatusServiceUnavailable
			}
			return answer, nil
		}, func(o *huma.Operation) { o.Security = []map[string][]string{{}} })

	route(api, "getStatus", http.MethodGet, "/api/status", "Report on agents, channels and unfinished work",
		func(context.Context, *struct{}) (*reply[client.Status], error) {
			status, err := deps.Status()
			return &reply[client.Status]{status}, err
		})

	route(api, "checkUp", http.MethodPost, "/api/checkups", "Check the config, the storage, and each agent and channel",
		func(ctx context.Context, in *struct{ Body *client.CheckupRequest }) (*reply[client.Checkup], error) {
			return &reply[client.Checkup]{deps.Checkup(ctx, in.Body != nil && in.Body.Fix)}, nil
		})
}
