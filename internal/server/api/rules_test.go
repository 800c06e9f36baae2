package api

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"errand/internal/core/identity"
	"errand/internal/server/auth"
)

func TestARouteWithoutARuleIsRefused(t *testing.T) {
	mux := http.NewServeMux()
	api := humago.New(mux, huma.DefaultConfig("Errand", "test"))
	api.UseMiddleware(enforceRules(api, &Deps{}))
	for operation, want := range map[string]int{"getStatus": http.StatusNoContent, "somethingNew": http.StatusForbidden} {
		route(api, operation, http.MethodGet, "/"+operation, "", func(context.Context, *struct{}) (*struct{}, error) { return nil, nil })
		response := httptest.NewRecorder()
		mux.ServeHTTP(response, httptest.NewRequestWithContext(auth.WithPrincipal(t.Context(), identity.Owner()), http.MethodGet, "/"+operation, nil))
		if response.Code != want {
			t.Errorf("%s: got %d, want %d", operation, response.Code, want)
		}
	}
}
