package openaitest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// An object is a JSON object. The fake shares no types with the client under test.
type object = map[string]any

// writeResponse writes the reply in the Responses dialect.
func (r Reply) writeResponse(w http.ResponseWriter, request Request, wait func()) {
	whole, sequence := r.Unstreamed || !request.Stream, 0
	send := func(kind string, event object) {
		if whole {
			return
		}
		event["type"], event["sequence_number"] = "response."+kind, sequence
		sequence++
		data, _ := json.Marshal(event)
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "event: response.%s\ndata: %s\n\n", kind, data)
		_ = http.NewResponseController(w).Flush() // The client may have disconnected.
	}
	output := []object{}
	begin := func(item object) { send("output_item.added", object{"output_index": len(output), "item": item}) }
	finish := func(item object) {
		send("output_item.done", object{"output_index": len(output), "item": item})
		output = append(output, item)
	}
	stream := func(kind, id string, chunks []string) {
		for _, piece := range chunks {
			send(kind, object{"item_id": id, "output_index": len(output), "delta": piece})
		}
	}

	send("created", object{"response": object{"id": "resp_1", "status": "in_progress", "output": output}})
	if len(r.Reasoning) > 0 {
		begin(object{"type": "reasoning", "id": "rs_1"})
		stream("reasoning_summary_text.delta", "rs_1", r.Reasoning)
		finish(object{"type": "reasoning", "id": "rs_1", "summary": []object{{"type": "summary_text", "text": strings.Join(r.Reasoning, "")}}})
	}
	for _, tool := range r.Tools {
		begin(object{"type": "function_call", "id": "fc_" + tool.ID, "call_id": tool.ID, "name": tool.Title, "arguments": ""})
		finish(object{"type": "function_call", "id": "fc_" + tool.ID, "call_id": tool.ID, "name": tool.Title, "arguments": "{}"})
	}
	for _, tool := range r.Tools {
		result := object{"type": "function_call_output", "id": "fco_" + tool.ID, "call_id": tool.ID, "output": tool.Result, "status": "completed"}
		if tool.Failed {
			result["status"] = "failed"
		}
		begin(result)
		finish(result)
	}
	begin(object{"type": "message", "id": "msg_1", "role": "assistant", "content": []object{}})
	stream("output_text.delta", "msg_1", r.Chunks)
	wait()
	stream("output_text.delta", "msg_1", r.Rest)
	if r.Cut {
		panic(http.ErrAbortHandler)
	}
	text := strings.Join(r.Chunks, "") + strings.Join(r.Rest, "")
	finish(object{"type": "message", "id": "msg_1", "role": "assistant", "content": []object{{"type": "output_text", "text": text}}})

	status, response := "completed", object{"id": "resp_1", "object": "response", "output": output, "error": nil}
	if r.Error != "" {
		status, response["error"] = "failed", object{"code": "server_error", "message": r.Error}
	} else if r.Finish != "stop" {
		status, response["incomplete_details"] = "incomplete", object{"reason": r.Finish}
	}
	response["status"], response["usage"] = status, object{"input_tokens": r.InputTokens, "output_tokens": r.OutputTokens}
	send(status, object{"response": response})
	if whole {
		writeJSON(w, http.StatusOK, response)
	}
}
