package hermestest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"errand/internal/agent/openai/openaitest"
)

// readTurn extracts the prompt and the earlier prompts from a request's messages.
func readTurn(api, model string, raw []openaitest.RawMessage) (Request, error) {
	messages, images, err := openaitest.ReadMessages(raw, api == "responses")
	if err != nil {
		return Request{}, err
	}
	read := openaitest.Request{Messages: messages}
	request := Request{API: api, Model: model, Prompt: read.Prompt(), Earlier: read.Earlier(), Images: images}
	if messages[0].Role == "system" {
		request.Instructions = messages[0].Content
	}
	return request, nil
}

// streamText sends the text that follows a reply's tools, for the chat and Responses APIs.
func (s *Server) streamText(r *http.Request, reply Reply, say func(...string)) {
	say(reply.Chunks...)
	if !s.waitGate(r.Context(), reply.Gate) || reply.Cut {
		panic(http.ErrAbortHandler)
	}
	say(reply.Rest...)
}

func (s *Server) handleChat(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Model    string
		Messages []openaitest.RawMessage
		Stream   bool
		Options  json.RawMessage `json:"stream_options"`
	}
	decodeErr := openaitest.Decode(r, &body)
	request, err := readTurn("chat", body.Model, body.Messages)
	if s.rejectMalformed(w, r, cmp.Or(decodeErr, err)) {
		return
	}
	request.Session = r.Header.Get("X-Hermes-Session-Id")
	if request.Session != "" && s.options.Release != Old {
		request.Earlier, _ = s.history(request.Session)
	}
	reply := s.accept(r, request, request.Session)
	say := func(chunks ...string) {
		for _, piece := range chunks {
			send(w, "", object{"choices": []object{{"delta": object{"content": piece}, "finish_reason": nil}}})
		}
	}
	say(reply.Narration)
	for _, tool := range reply.Tools {
		started := object{"tool": tool.Name, "label": tool.Command}
		if s.options.Release != Old {
			started["toolCallId"], started["status"] = tool.ID, "running"
		}
		send(w, "hermes.tool.progress", started)
	}
	for _, tool := range reply.Tools {
		if s.options.Release != Old {
			send(w, "hermes.tool.progress", object{"tool": tool.Name, "toolCallId": tool.ID, "status": "completed"})
		}
	}
	s.streamText(r, reply, say)
	if reply.Error != "" {
		send(w, "", object{"choices": []object{{"delta": object{}, "finish_reason": "error"}}, "error": object{"message": reply.Error}})
	} else {
		send(w, "", object{"choices": []object{{"delta": object{}, "finish_reason": "stop"}}, "usage": object{"prompt_tokens": 7, "completion_tokens": 3}})
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func (s *Server) handleResponses(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Model, Instructions string
		Input               []openaitest.RawMessage
		Store, Stream       bool
		Previous            string `json:"previous_response_id"`
	}
	decodeErr := openaitest.Decode(r, &body)
	request, err := readTurn("responses", body.Model, body.Input)
	request.Instructions = body.Instructions
	if s.rejectMalformed(w, r, cmp.Or(decodeErr, err)) {
		return
	}
	if request.Chained = body.Previous != ""; request.Chained {
		stored, known := s.history(body.Previous)
		if !known {
			writeError(w, http.StatusNotFound, "no such previous response")
			return
		}
		request.Earlier = append(stored[:len(stored):len(stored)], request.Earlier...)
	}
	id, historyID := "resp_"+rand.Text(), "unstored"
	if body.Store {
		historyID = id
	}
	reply := s.accept(r, request, historyID)

	emit := func(kind string, event object) {
		event["type"] = "response." + kind
		send(w, "response."+kind, event)
	}
	var text strings.Builder
	say := func(chunks ...string) {
		for _, piece := range chunks {
			text.WriteString(piece)
			emit("output_text.delta", object{"item_id": "msg_1", "output_index": 0, "delta": piece})
		}
	}
	say(reply.Narration)
	for _, tool := range reply.Tools {
		emit("output_item.added", object{"item": tool.call()})
	}
	for _, tool := range reply.Tools {
		emit("output_item.done", object{"item": tool.call()})
		emit("output_item.added", object{"item": tool.result()})
		emit("output_item.done", object{"item": tool.result()})
	}
	s.streamText(r, reply, say)
	usage := object{"input_tokens": 7, "output_tokens": 3}
	if reply.Error != "" && reply.Chunks != nil {
		emit("failed", object{"response": object{"id": id, "status": "failed", "error": object{"message": reply.Error}}})
		return
	} else if reply.Error != "" {
		say(reply.Error)
		usage = object{"input_tokens": 0, "output_tokens": 0}
	}
	message := object{"type": "message", "id": "msg_1", "content": []object{{"type": "output_text", "text": text.String()}}}
	emit("output_item.done", object{"output_index": 0, "item": message})
	emit("completed", object{"response": object{"id": id, "status": "completed", "output": []object{message}, "usage": usage}})
}

func (t Tool) call() object {
	return object{"type": "function_call", "id": "fc_" + t.ID, "call_id": t.ID, "name": t.Name, "arguments": "{}"}
}

// result always has the status completed. As in Hermes, only its text shows a failure.
func (t Tool) result() object {
	if t.Failed {
		failure, _ := json.Marshal(object{"error": t.Result})
		t.Result = string(failure)
	}
	output := []object{{"type": "input_text", "text": t.Result}}
	return object{"type": "function_call_output", "id": "fco_" + t.ID, "call_id": t.ID, "status": "completed", "output": output}
}
