package acp

import (
	"encoding/json"
	"fmt"

	"errand/internal/agent"
)

type outgoingMessage struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  any             `json:"params,omitempty"`
	Result  any             `json:"result,omitempty"`
	Error   *rpcError       `json:"error,omitempty"`
}

type incomingMessage struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	// Params has the type for notifications, so that each of the many updates is decoded in one pass.
	Params updateParams `json:"params"`
	response
}

// A response is the agent's answer to a request.
type response struct {
	Result json.RawMessage `json:"result"`
	Error  *rpcError       `json:"error"`
}

// decode returns the response's error, or else unmarshals its result. result may be nil.
func (r response) decode(result any) error {
	if r.Error != nil {
		return r.Error
	}
	if result == nil {
		return nil
	}
	if err := json.Unmarshal(r.Result, result); err != nil {
		return fmt.Errorf("read its answer: %w", err)
	}
	return nil
}

// An rpcError is the error object of a JSON-RPC response.
type rpcError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// Error includes Data, because agents often put the real cause there.
func (e *rpcError) Error() string {
	if details := rawText(e.Data); details != "" {
		return fmt.Sprintf("%s (error %d: %s)", agent.Truncate(e.Message), e.Code, agent.Truncate(details))
	}
	return fmt.Sprintf("%s (error %d)", agent.Truncate(e.Message), e.Code)
}
