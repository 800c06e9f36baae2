package openaiapi_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"errand/internal/engine/runner"
	"errand/internal/server/openaiapi"
	"errand/internal/storage/blob"
)

func TestFlowWithAnAgentsNameIsListedWithItsVersion(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.publish("name: coder\nsteps: [{id: a, set: from the flow}]")
		get := func(path string) reply { return f.read(f.http.Get("http://errand/v1/" + path)) }
		contains(t, get("models").text, `"id":"coder"`, `"id":"script"`, `"id":"coder@1"`)
		equal(t, "the model", get("models/coder").ID, "coder")
		equal(t, "the code", get("models/coder@2").Error.Code, "model_not_found")
		contains(t, get("embeddings").Error.Message, "nothing else")
		equal(t, "the answer", f.post(`{"model": "coder@1", "input": "x"}`).answer(), "from the flow")
	})
}

func TestEarlierMessagesReachTheAgent(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.post(requestBodies(" <as> {{ is }} ", `, "tools": [{}], "tool_choice": "none", "n": 1, "stop": null, "response_format": null`)[0])
		equal(t, "a lone message", f.lastTurn().Prompt, " <as> {{ is }} ")

		const want = "<earlier_messages>\n<system>\nBe brief.\n</system>\n<user>\n[attached: a.txt]\none\n</user>\n" +
			"<assistant>\ntwo\n</assistant>\n</earlier_messages>\n\nthree\n\nfour"
		for _, body := range []string{
			`{"model": "coder", "messages": [{"role": "developer", "content": "Be brief."},
				{"role": "user", "content": [{"type": "text", "text": "one"}, {"type": "file", "file": {"filename": "a.txt", "file_data": "aGk="}}]},
				{"role": "assistant", "content": "two"}, {"role": "assistant", "content": null}, {"role": "user", "content": "three"},
				{"role": "user", "content": [{"type": "text", "text": "four"}, {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw0KGgo"}}]}]}`,
			`{"model": "coder", "instructions": "Be brief.", "input": [
				{"role": "user", "content": [{"type": "input_text", "text": "one"}, {"type": "input_file", "filename": "a.txt", "file_data": "data:text/plain,h%69"}]},
				{"type": "reasoning", "summary": []}, {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "two"}]},
				{"role": "user", "content": [{"type": "input_text", "text": "three"}, {"type": "input_text", "text": "four"},
					{"type": "input_image", "image_url": "data:image/png;base64,iVBORw0KGgo="}]}]}`,
		} {
			equal(t, "the answer", f.post(body).answer(), "ok")
			turn := f.lastTurn()
			equal(t, "the prompt", turn.Prompt, want)
			content, err := os.ReadFile(turn.Files[0].Path)
			must(t, err)
			equal(t, "the files", fmt.Sprint(len(turn.Files), " ", string(content), " ", turn.Files[1].Name), "2 hi file-2.png")
		}
		f.post(`{"model": "coder", "input": [{"role": "user", "content": [{"type": "input_file", "filename": "a.txt", "file_data": "aGk="}]}]}`)
		equal(t, "a file alone", f.lastTurn().Prompt, "[attached: a.txt]")
	})
}

func TestRefusalsStartNoRun(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.publish("name: sum\ninputs: {type: object, required: [n], properties: {n: {type: integer}}}\nsteps: [{id: a, set: 1}]")
		chat := func(keys string) string { return requestBodies("x", ", "+keys)[0] }
		responses := func(keys string) string { return requestBodies("x", ", "+keys)[1] }
		parts := func(parts string) string { return responses(`"input": [{"role": "user", "content": [` + parts + `]}]`) }
		const file = `{"type": "input_file", "file_data": "aGk="}`
		for _, c := range [][2]string{
			{`{"model": `, "400  the request cannot be read as JSON"},
			{`[]`, "400  the request must be a JSON object"},
			{`null`, "400 model model must name"},
			{chat(`"model": 5`), "400 model model cannot be a JSON number"},
			{chat(`"model": "No Such"`), "404 model"},
			{chat(`"n": 2`), "400 n n is not supported"},
			{chat(`"logprobs": true`), "400 logprobs"},
			{chat(`"modalities": ["text", "audio"]`), "400 modalities"},
			{chat(`"tools": [{"type": "function"}]`), "400 tools tools is not supported: an agent uses its own"},
			{chat(`"functions": [{}]`), "400 functions"},
			{chat(`"messages": []`), "400 messages messages must end with"},
			{chat(`"messages": [{"role": "user", "content": 5}]`), "400 messages.content"},
			{chat(`"messages": [{"role": "user", "content": " "}]`), "400 messages"},
			{chat(`"messages": [{"role": "user", "content": "x"}, {"role": "assistant", "content": "Sure,"}]`), "400 messages"},
			{chat(`"messages": [{"role": "tool", "content": "x"}]`), "400 messages[0] "},
			{chat(`"messages": [{"role": "robot", "content": "x"}]`), "400 messages[0].role"},
			{chat(`"response_format": {"type": "json_schema"}`), "400  the answer's format must be"},
			{chat(`"response_format": {"type": "json_schema", "json_schema": {"schema": {"type": "nothing"}}}`), "400  the schema"},
			{responses(`"tools": [{"type": "web_search"}]`), "400 tools"},
			{responses(`"background": true`), "400 background"},
			{responses(`"prompt": {"id": "p"}`), "400 prompt"},
			{responses(`"previous_response_id": "resp_0"`), "400 previous_response_id"},
			{responses(`"previous_response_id": "resp_0", "conversation": "c"`), "400 conversation"},
			{responses(`"input": [{"type": "function_call_output"}]`), "400 input[0] "},
			{parts(`{"type": "input_image", "image_url": "http://errand/a.png"}`), "400 input[0].content input[0]: an image or a file must come as a data URL"},
			{parts(`{"type": "input_file", "file_id": "file-1"}`), "400 input[0].content"},
			{parts(`{"type": "input_file", "file_data": "data:;base64,*"}`), "400 input[0].content input[0]: a data URL cannot be decoded"},
			{parts(`{"type": "input_file", "file_data": "data:,"}`), "400 input[0].content input[0]: an image or a file is empty"},
			{parts(`{"type": "input_audio"}`), "400 input[0].content"},
			{parts(strings.Repeat(file+",", blob.MaxCount) + file), "413  a request can have at most"},
			{responses(`"instructions": "` + strings.Repeat("x", runner.MaxPrompt) + `"`), "413  the prompt is over"},
			{responses(`"model": "sum"`), "400  the input does not fit flow sum"},
			{responses(`"model": "sum", "input": "{\"n\": true}"`), "400  the input does not fit flow sum"},
			{strings.Replace(parts(file), "coder", "sum", 1), "400 model sum is a flow"},
		} {
			r := f.post(c[0])
			if got := fmt.Sprint(r.status, " ", r.Error.Param, " ", r.Error.Message); !strings.HasPrefix(got, c[1]) || r.Error.Type != "invalid_request_error" {
				t.Errorf("%.200s: got %s, want %s", c[0], got, c[1])
			}
		}
		equal(t, "runs", len(f.runs()), 0)
	})
}

func TestOversizedRequest(t *testing.T) {
	t.Parallel()
	answer := httptest.NewRecorder()
	openaiapi.Handler(openaiapi.Deps{}).ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/v1/responses", bytes.NewReader(make([]byte, 32<<20+1))))
	equal(t, "the status", answer.Code, http.StatusRequestEntityTooLarge)
}

func TestFlowInput(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.publish("name: any\nsteps: [{id: notes, agent: coder, prompt: working notes}, {id: a, set: '{{ input }}'}]")
		f.publish("name: words\ninputs: {type: object, required: [text]}\nsteps: [{id: a, set: '{{ input.text }}'}]")
		for _, c := range [][3]string{
			{"any", "hello", `{"text":"hello"}`},
			{"any", ` {"n": 2}`, `{"n":2}`},
			{"any", `{"n": 2} and more`, `{"text":"{\"n\": 2} and more"}`},
			{"any", `[2]`, `{"text":"[2]"}`},
			{"words", `{"n": 2}`, `{"n": 2}`},
		} {
			keys := fmt.Sprintf(`, "model": %q, "instructions": "Be brief."`, c[0])
			equal(t, c[1], f.post(requestBodies(c[1], keys)[1]).answer(), c[2])
			equal(t, c[1]+" streamed", f.streamed(f.post(requestBodies(c[1], keys+`, "stream": true`)[0])), c[2])
		}
	})
}

func TestPreviousResponseID(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		after := func(previous reply, model, input string) reply {
			return f.post(fmt.Sprintf(`{"model": %q, "input": %q, "previous_response_id": %q}`, model, input, previous.ID))
		}
		wantTurn := func(history int, earlier []string, prompt string) {
			t.Helper()
			if len(earlier) > 0 {
				const answered = "\n</user>\n<assistant>\nok\n</assistant>\n"
				prompt = "<earlier_messages>\n<user>\n" + strings.Join(earlier, answered+"<user>\n") + answered + "</earlier_messages>\n\n" + prompt
			}
			equal(t, "the prompt", f.lastTurn().Prompt, prompt)
			equal(t, "exchanges in the session", len(f.lastTurn().History), history)
		}
		one := f.post(`{"model": "coder", "input": [{"role": "user", "content": [{"type": "input_text", "text": "one"}, {"type": "input_file", "file_data": "aGk="}]}]}`)
		two := after(one, "coder", "two")
		three := after(two, "coder", "three")
		wantTurn(2, nil, "three")

		branch := after(two, "coder", "other")
		wantTurn(0, []string{"one", "two"}, "other")
		equal(t, "files carried over", len(f.lastTurn().Files), 1)
		after(branch, "coder", "more")
		wantTurn(1, nil, "more")

		failed := after(three, "coder", "|fail")
		equal(t, "after a failure", after(reply{ID: failed.header.Get("X-Request-Id")}, "coder", "x").Error.Code, "previous_response_not_found")
		after(three, "coder", "again")
		wantTurn(0, []string{"one", "two", "three"}, "again")

		after(after(after(one, "script", "b"), "script", "c"), "script", "d")
		wantTurn(0, []string{"one", "b", "c"}, "d")

		f.post(`{"model": "coder", "input": "x", "store": false}`)
		equal(t, "the conversation of what is not stored", f.runs()[0].Origin.Conversation, "")
	})
}

func TestNamedConversation(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.post(`{"model": "coder", "input": "one", "conversation": "plans"}`)
		f.post(`{"model": "coder", "input": "two", "conversation": {"id": "plans"}}`)
		equal(t, "exchanges", len(f.lastTurn().History), 1)
		_, err := f.Conversations.Reset("api/plans")
		must(t, err)
		f.post(`{"model": "coder", "input": "three", "conversation": "plans"}`)
		equal(t, "exchanges after /new", len(f.lastTurn().History), 0)
	})
}
