package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"errand/internal/client"
)

// maxRefusal is the size that no answer to a bad request may exceed.
const maxRefusal = 16 << 10

type apiOperation struct {
	method, path string
	// params are the names of the query parameters, and fields the keys of the JSON body.
	params, fields []string
}

// listOperations returns the operations of the OpenAPI document, and the routes that it does not describe.
func listOperations(srv *server) []apiOperation {
	doc := decodeBody[struct {
		Paths map[string]map[string]struct {
			Parameters  []struct{ Name, In string }
			RequestBody struct {
				Content map[string]struct {
					Schema struct {
						Ref string `json:"$ref"`
					}
				}
			}
		}
		Components struct {
			Schemas map[string]struct{ Properties map[string]struct{} }
		}
	}](srv.t, srv.request("GET", "/api/openapi.json", ""), http.StatusOK)
	operations := []apiOperation{
		{"POST", "/v1/chat/completions", nil, []string{"model", "messages", "tools", "response_format"}},
		{"POST", "/v1/responses", nil, []string{"model", "input", "previous_response_id", "conversation"}},
		{"POST", "/mcp", nil, []string{"jsonrpc", "id", "method", "params"}},
		{"POST", "/channels/{name}", nil, []string{"data"}},
		{"GET", "/v1/models/{id}", nil, nil},
		{"GET", "/assets/{name}", nil, nil},
		{"GET", "/signin", []string{"code"}, nil},
	}
	for path, methods := range doc.Paths {
		if path == "/api/stop" { // It takes no input, and would end the server.
			continue
		}
		for method, described := range methods {
			op := apiOperation{method: strings.ToUpper(method), path: path}
			for _, p := range described.Parameters {
				if p.In == "query" {
					op.params = append(op.params, p.Name)
				}
			}
			schema := strings.TrimPrefix(described.RequestBody.Content["application/json"].Schema.Ref, "#/components/schemas/")
			for field := range doc.Components.Schemas[schema].Properties {
				op.fields = append(op.fields, field)
			}
			operations = append(operations, op)
		}
	}
	return operations
}

func objectWithKeys(count int) string {
	members := make([]string, count)
	for i := range members {
		members[i] = fmt.Sprintf(`"k%d":1`, i)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func arrayOfOnes(count int) string { return "[" + strings.Repeat("1,", count-1) + "1]" }

// wantShortRefusal returns the start of the answer. The length of an accepted request's answer is not checked.
func wantShortRefusal(t *testing.T, srv *server, method, target, body string, headers ...string) string {
	t.Helper()
	response := srv.request(method, target, body, append(headers, "Accept", "application/json, text/event-stream")...)
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxRefusal+1))
	check(t, err)
	refused := response.StatusCode >= 400 || target == "/mcp" // JSON-RPC refuses with status 200.
	if response.StatusCode >= 500 || refused && len(answer) > maxRefusal {
		t.Errorf("%s %.60s with %.80s: %s with at least %d bytes: %.200s", method, target, body, response.Status, len(answer), answer)
	}
	return string(answer)
}

func TestRefusalsAreShort(t *testing.T) {
	t.Parallel()
	srv := newFixture(t, "").serve()
	operations, pathParam := listOperations(srv), regexp.MustCompile(`\{\w+\}`)
	long := `"` + strings.Repeat("x", 100_000) + `"`

	for name, value := range map[string]string{
		"unknown keys": objectWithKeys(3000),
		"deep nesting": strings.Repeat("[", 9000) + strings.Repeat("]", 9000),
		"long string":  long,
		"long number":  strings.Repeat("9", 100_000),
		"long key":     "{" + long + ":1}",
		"wrong items":  arrayOfOnes(5000),
		"broken JSON":  "{" + long,
	} {
		t.Run(name, func(t *testing.T) {
			for _, op := range operations {
				target := pathParam.ReplaceAllString(op.path, "x")
				if op.fields != nil {
					wantShortRefusal(t, srv, op.method, target, value)
				}
				for _, field := range op.fields {
					wantShortRefusal(t, srv, op.method, target, fmt.Sprintf(`{%q:%s}`, field, value))
				}
			}
			for _, call := range []string{
				`"id":1,"method":%s`, `"id":%s,"method":"nothing"`, `"id":1,"method":"tools/call","params":%s`,
				`"id":1,"method":"tools/call","params":{"name":%s}`,
				`"id":1,"method":"tools/call","params":{"name":"flow_run","arguments":%s}`,
				`"id":1,"method":"tools/call","params":{"name":"flow_run","arguments":{"flow":%s}}`,
			} {
				wantShortRefusal(t, srv, "POST", "/mcp", fmt.Sprintf(`{"jsonrpc":"2.0",`+call+`}`, value))
			}
			for _, request := range []string{`{"agent":%s,"prompt":"hi"}`, `{"flow":%s}`, `{"draft":{"file":"f.yaml","source":%s}}`} {
				wantShortRefusal(t, srv, "POST", "/api/runs", fmt.Sprintf(request, value))
			}
			wantShortRefusal(t, srv, "POST", "/v1/responses", `{"model":"echo","input":"hi","previous_response_id":`+value+`}`)
		})
	}
	t.Run("long addresses and headers", func(t *testing.T) {
		for _, text := range []string{strings.Repeat("%01", 1300), strings.Repeat("x", 50_000)} {
			for _, op := range operations {
				wantShortRefusal(t, srv, op.method, pathParam.ReplaceAllString(op.path, text), "{}")
				for _, param := range op.params {
					wantShortRefusal(t, srv, op.method, pathParam.ReplaceAllString(op.path, "x")+"?"+param+"="+text, "{}")
				}
			}
			for _, header := range []string{"Idempotency-Key", "Content-Type", "Mcp-Protocol-Version", "Origin"} {
				for _, path := range []string{"/api/runs", "/v1/responses", "/mcp"} {
					wantShortRefusal(t, srv, "POST", path, `{"jsonrpc":"2.0","id":1,"method":"nothing"}`, header, text)
				}
			}
		}
	})
	t.Run("a large batch of calls", func(t *testing.T) {
		calls := make([]string, 3000)
		for i := range calls {
			calls[i] = fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"nothing"}}`, i)
		}
		wantShortRefusal(t, srv, "POST", "/mcp", "["+strings.Join(calls, ",")+"]")
	})
	t.Run("many faults in a flow file", func(t *testing.T) {
		draft := client.Draft{File: "f.yaml", Source: objectWithKeys(3000)}
		wantContains(t, wantShortRefusal(t, srv, "POST", "/api/flow-checks", toJSON(draft)), "f.yaml:1:")
	})
}

// Decoding allocates memory for each value, so the count is checked first.
func TestTooManyJSONValuesAreRefusedBeforeDecoding(t *testing.T) {
	t.Parallel()
	srv := newFixture(t, "").serve()
	huge := arrayOfOnes(1_000_001)
	// A route's rule comes before its body, so the run and the question must exist.
	id := srv.startDraft("steps: [{id: a, ask: Well}]")
	realIDs := strings.NewReplacer("runs/{id}", "runs/"+id, "questions/{id}", "questions/"+srv.awaitQuestion(id, 1).ID)
	for _, op := range listOperations(srv) {
		if op.fields != nil && !strings.HasPrefix(op.path, "/channels/") {
			wantContains(t, wantShortRefusal(t, srv, op.method, realIDs.Replace(op.path), fmt.Sprintf(`{%q:%s}`, op.fields[0], huge)), "JSON values")
		}
	}
	many := arrayOfOnes(100_000)
	wantProblem(t, srv.request("POST", "/api/runs", `{"fields":`+many+`}`), http.StatusRequestEntityTooLarge, "JSON values")
	draft := toJSON(client.Draft{File: "f.yaml", Source: "inputs: {type: object, properties: {list: {type: array}}}\nsteps: [{id: a, set: 1}]"})
	decodeBody[client.Run](t, srv.request("POST", "/api/runs", `{"draft":`+draft+`,"input":{"list":`+many+`}}`), http.StatusCreated)
}

// The timeouts themselves are tested in package httplimit, with a fake clock.
func TestRefusalDoesNotWaitForTheBody(t *testing.T) {
	t.Parallel()
	srv := newFixture(t, "").serve()
	conn, err := net.Dial("tcp", strings.TrimPrefix(srv.url, "http://"))
	check(t, err)
	defer conn.Close()
	check(t, conn.SetDeadline(time.Now().Add(waitTimeout)))
	_, err = io.WriteString(conn, "POST /api/runs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n{")
	check(t, err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	check(t, err)
	defer response.Body.Close()
	wantEqual(t, "the status", response.StatusCode, http.StatusUnauthorized)
	wantEqual(t, "the connection is to be closed", response.Close, true)
}
