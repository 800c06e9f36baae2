package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"errand/internal/server/httplimit"
)

const (
	// maxValues is how many JSON values a request may have.
	maxValues = 200_000
	// maxID is the size limit of a request's id, in bytes. The response has to repeat the id.
	maxID = 256
	// maxBatch is how many requests may be sent in one array.
	maxBatch = 32
)

// limitRequest refuses an oversized request before the SDK decodes it, and keeps the SDK's errors short.
func limitRequest(next http.Handler, w http.ResponseWriter, r *http.Request) {
	body, _, err := httplimit.ReadJSON(r, maxRequest, maxValues)
	if err != nil {
		http.Error(w, err.Error(), httplimit.Status(err))
		return
	}
	if hasOversizedEnvelope(body) {
		http.Error(w, fmt.Sprintf("a batch can have %d requests, and an id or a method %d bytes", maxBatch, maxID), http.StatusBadRequest)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	next.ServeHTTP(&errorShortener{ResponseWriter: w}, r)
}

// hasOversizedEnvelope reports whether a request, or a batch of requests, is over maxID or maxBatch.
func hasOversizedEnvelope(body []byte) bool {
	type envelope struct{ ID, Method json.RawMessage }
	batch := make([]envelope, 1)
	if json.Unmarshal(body, &batch[0]) != nil {
		_ = json.Unmarshal(body, &batch) // The SDK reports broken JSON.
	}
	return len(batch) > maxBatch || slices.ContainsFunc(batch, func(e envelope) bool { return len(e.ID) > maxID || len(e.Method) > maxID })
}

// An errorShortener shortens HTTP errors and JSON-RPC errors, in which the SDK quotes the request.
// The SDK writes each error or event with one Write.
type errorShortener struct {
	http.ResponseWriter
	isError bool
}

func (w *errorShortener) WriteHeader(status int) {
	w.isError = status >= http.StatusBadRequest
	w.ResponseWriter.WriteHeader(status)
}

func (w *errorShortener) Write(data []byte) (int, error) {
	var short []byte
	if w.isError {
		short = []byte(httplimit.Shorten(string(data), httplimit.MaxMessage))
	} else {
		short = shortenEvent(data)
	}
	_, err := w.ResponseWriter.Write(short)
	return len(data), err
}

// Unwrap gives http.ResponseController access to the other methods, such as Flush.
func (w *errorShortener) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// shortenEvent shortens the message of a JSON-RPC error in a server-sent event. Other events are returned unchanged.
func shortenEvent(event []byte) []byte {
	head, data, _ := bytes.Cut(event, []byte("data: "))
	if len(data) <= httplimit.MaxMessage {
		return event
	}
	var response struct {
		Version string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Error   *jsonrpc.Error  `json:"error"`
	}
	if json.Unmarshal(data, &response) != nil || response.Error == nil {
		return event
	}
	response.Error.Message = httplimit.Shorten(response.Error.Message, httplimit.MaxMessage)
	data, _ = json.Marshal(response) // It was just decoded.
	return fmt.Appendf(nil, "%sdata: %s\n\n", head, data)
}
