package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"errand/internal/client"
	"errand/internal/core/trace"
)

// marker matches the text that a member must never get. No request of theirs has any.
var marker = regexp.MustCompile(`private-[a-z-]+`)

// plantedThings holds the real ids and names of other people's things, and the markers in them.
type plantedThings struct {
	runs, questions, schedules, removedSchedules, files, tokens, deliveries []string
	markers                                                                 []string
}

func (p *plantedThings) mark(person, what string) string {
	p.markers = append(p.markers, "private-"+what+"-of-"+person)
	return p.markers[len(p.markers)-1]
}

// plant gives a person one thing of each kind. Everyone uses the same names for conversations and keys.
func (p *plantedThings) plant(f *rolesFixture, by actor) {
	mark := func(what string) string { return p.mark(by.name, what) }
	key := []string{"Idempotency-Key", "key"}
	file := by.create("POST /api/files?name="+mark("filename")+".txt", mark("content"))
	by.create("POST /api/conversations/main/messages", toJSON(client.Message{Agent: "model", Text: mark("message"), Files: []string{file}}), key...)
	started := []string{
		by.runIDs("?limit=1")[0],
		by.create("POST /api/runs", toJSON(client.RunRequest{Agent: "model", Conversation: "main", Prompt: mark("prompt")}), key...),
		strings.TrimPrefix(by.create("POST /v1/responses", fmt.Sprintf(`{"model": "model", "input": %q}`, mark("response")), key...), "resp_"),
		by.callA2A("model", a2aMessage(`"contextId": "main",`, mark("task"))).ID,
	}
	for _, name := range []string{by.name + "-job", by.name + "-removed"} {
		by.create("POST /api/schedules", toJSON(client.ScheduleRequest{Name: name, Every: "9h", Agent: "model", Prompt: mark("schedule"), Session: "keep"}))
		started = append(started, by.create("POST /api/schedules/"+name+"/run", "", key...))
	}
	for _, id := range started {
		f.awaitReply(id)
	}
	by.want(http.StatusNoContent, "DELETE /api/schedules/"+by.name+"-removed", "")

	open, answered := by.startGate(mark("input")), by.startGate(mark("question"))
	by.create("POST /api/questions/"+answered+"-1", fmt.Sprintf(`{"answer": %q}`, mark("answer")))
	f.awaitReply(answered)
	p.runs, p.questions = append(append(p.runs, started...), open, answered), append(p.questions, open+"-1", answered+"-1")
	p.schedules, p.removedSchedules = append(p.schedules, by.name+"-job"), append(p.removedSchedules, by.name+"-removed")
	p.files = append(p.files, file)
	p.tokens = append(p.tokens, by.create("POST /api/tokens", toJSON(client.TokenRequest{Person: strings.Replace(by.name, "owner", "olga", 1), Note: mark("note")})))
}

// plantInChat gives Bob a direct chat, a group that Ann is not in, and an agent that waits for a permission.
func (p *plantedThings) plantInChat(f *rolesFixture) {
	for _, chat := range []string{"", f.chat.Group()} {
		id := f.sayInChat(userBob, chat, p.mark("bob", "chat"))
		f.awaitDelivered(id)
		deliveries, _ := f.deliveries(id)
		p.runs, p.deliveries = append(p.runs, id), append(p.deliveries, deliveries[0].ID)
	}
	id := f.bob.create("POST /api/runs", toJSON(client.RunRequest{Agent: "bot", Prompt: "@@ask execute command=" + p.mark("bob", "command")}))
	p.runs, p.questions = append(p.runs, id), append(p.questions, f.awaitEventType(id, trace.QuestionAsked, "").ID)
}

// state describes the planted things as an owner sees them.
func (p *plantedThings) state(f *rolesFixture) string {
	var state strings.Builder
	for prefix, ids := range map[string][]string{"runs": p.runs, "questions": p.questions, "schedules": p.schedules} {
		for _, id := range ids {
			state.WriteString(f.holder.want(http.StatusOK, "GET /api/"+prefix+"/"+id, ""))
		}
	}
	return strings.Join(slices.Sorted(strings.Lines(state.String())), "")
}

// A probe is one request of the member.
type probe struct{ route, body string }

// routeProbes returns each operation with each id of the kind that it takes.
func (p *plantedThings) routeProbes(routes []string) (probes []probe) {
	ids := map[string][]string{
		"runs": p.runs, "questions": p.questions, "schedules": slices.Concat(p.schedules, p.removedSchedules), "tokens": p.tokens,
		"deliveries": p.deliveries, "flows": {"payroll", "payroll@1"}, "models": {"hidden", "payroll"}, "people": {"ann", "bob"},
		"{id}":          {"hidden", "payroll", "payroll@1"}, // for /a2a/NAME
		"conversations": {"main", "person%2Fbob%2Fapi%2Fmain", "..%2F..%2Fbob%2Fapi%2Fmain", "chat%2F" + userBob},
	}
	for _, route := range routes {
		body := thingPattern.ReplaceAllString(cmp.Or(routeCases[route].body, undocumentedCases[route].body), "x")
		route = strings.NewReplacer("{channel}", "chat", "{scope}", "sender").Replace(route)
		if !strings.Contains(route, "{id}") {
			probes = append(probes, probe{route, body})
			continue
		}
		candidates := ids[strings.Split(route, "/")[2]]
		if candidates == nil {
			candidates = []string{userBob}
		}
		for _, id := range candidates {
			probes = append(probes, probe{strings.Replace(route, "{id}", id, 1), body})
		}
	}
	for _, query := range []string{"search=private", "search=bob", "search=main", "status=waiting", "cursor=" + slices.Max(p.runs)} {
		probes = append(probes, probe{route: "GET /api/runs?" + query})
	}
	return probes
}

// bodyProbes returns the requests that name other people's things, or what is not on offer, in their bodies.
func (p *plantedThings) bodyProbes() (probes []probe) {
	add := func(route, format string, values ...string) {
		for _, value := range values {
			probes = append(probes, probe{route, fmt.Sprintf(format, value)})
		}
	}
	const say = "POST /api/conversations/main/messages"
	add(say, `{"text": "look", "agent": "model", "files": [%q]}`, p.files...)
	add(say, `{"text": "hi", "agent": %q}`, "model", "hidden", "payroll", "pivate-agent")
	add("POST /api/runs", `{"agent": "model", "prompt": "hi", "conversation": %q}`, "main", "person/bob/api/main", "../../bob/api/main")
	add("POST /api/runs", `{"agent": %q, "prompt": "hi"}`, "", "hidden", "pivate-agent")
	add("POST /api/runs", `{"flow": %q, "fields": {"a": "b"}}`, "payroll", "payroll@1")
	add("POST /api/runs", `{"draft": {"file": "a.yaml", "source": %q}}`, "steps: [{id: a, agent: hidden, prompt: hi}]")
	add("POST /v1/responses", `{"model": "model", "input": "hi", "previous_response_id": "resp_%s"}`, p.runs...)
	add("POST /v1/responses", `{"model": "model", "input": "hi", "conversation": %q}`, "main", "person/bob/api/main")
	add("POST /v1/responses", `{"model": %q, "input": "hi"}`, "hidden", "payroll", "pivate-agent")
	add("POST /api/schedules", `{"name": %q, "every": "9h", "agent": "model", "prompt": "hi", "session": "keep"}`, slices.Concat(p.schedules, p.removedSchedules)...)
	add("POST /api/schedules", `{"name": "mine", "every": "9h", %s}`, `"agent": "hidden", "prompt": "hi"`, `"flow": "payroll", "input": {"a": "b"}`)
	add("POST /a2a/model", a2aMessage(`"contextId": %q,`, "hi"), "main", "../../../bob/a2a/model/main")
	add("POST /a2a/model", a2aMessage(`"taskId": %q,`, "allow"), p.runs...)
	add("POST /a2a/model", a2aCall("ListTasks", `{"contextId": %q, "includeArtifacts": true}`), "", "main")
	for _, method := range []string{"GetTask", "CancelTask", "SubscribeToTask"} {
		add("POST /a2a/model", a2aCall(method, `{"id": %q}`), p.runs...)
	}
	add("POST /api/tokens", `{"person": %q}`, "bob", "olga", "owner")
	return probes
}

// commands returns chat commands with the other people's ids. Those that take no id come from the server's list.
func (p *plantedThings) commands(f *rolesFixture) (commands []string) {
	listed, err := client.Collect(f.api.Commands(f.t.Context()))
	check(f.t, err)
	for _, command := range listed {
		commands = append(commands, "/"+command.Name)
	}
	for format, values := range map[string][]string{
		"/stop %s": p.runs, "/retry %s": p.runs, "/allow %s": p.questions, "/deny %s": p.questions, "/answer %s yes": p.questions,
		"/schedule run %s": p.schedules, "/schedule pause %s": p.schedules, "/schedule resume %s": p.schedules, "/schedule remove %s": p.schedules,
		"/agent %s": {"hidden", "payroll", "model"}, "/run %s": {"payroll", "copy hi"}, "/usage %s": {"people"},
		"/schedule %s": {"every 9h hi"}, "/budget %s": {"bob"},
	} {
		for _, value := range values {
			commands = append(commands, fmt.Sprintf(format, value))
		}
	}
	slices.Sort(commands)
	return commands
}

// toolCalls returns a prompt that makes the agent try its tools on the other people's things.
func (p *plantedThings) toolCalls() string {
	calls := []string{toolCall("flow_list", ""), toolCall("flow_run", `{"flow": "payroll"}`), toolCall("schedule_list", "")}
	for _, id := range p.runs {
		calls = append(calls, toolCall("run_read", fmt.Sprintf(`{"run": %q}`, id)))
	}
	for _, name := range p.schedules {
		calls = append(calls, toolCall("schedule_change", fmt.Sprintf(`{"name": %q, "action": "pause"}`, name)))
	}
	return strings.Join(calls, "")
}

// Ann sends every request twice, in an order that -seed chooses, and now and then with the others' idempotency key.
func TestAMemberNeverGetsPrivateText(t *testing.T) {
	t.Parallel()
	f, planted := newRolesFixture(t), &plantedThings{}
	for _, person := range []actor{f.bob, f.olga, f.holder} {
		planted.plant(f, person)
	}
	planted.plantInChat(f)
	before := planted.state(f)
	wantContains(t, before+f.holder.want(http.StatusOK, "GET /api/tokens", ""), planted.markers...)

	inspect := func(what, text string) {
		if found := marker.FindString(text); found != "" {
			t.Errorf("with -seed %d, %s gave %s: %.300s", *workloadSeed, what, found, text)
		}
	}
	probes := slices.Concat(planted.routeProbes(append(f.operations(), "GET /v1/models", "GET /v1/models/{id}", "GET /metrics", "POST /mcp", "POST /a2a/{id}", a2aCardRoute)), planted.bodyProbes())
	commands := planted.commands(f)
	for _, command := range commands {
		probes = append(probes, probe{"POST /api/conversations/main/messages", toJSON(client.Message{Text: command})})
	}
	random := rand.New(rand.NewPCG(*workloadSeed, 0))
	probes = slices.Concat(probes, probes)
	random.Shuffle(len(probes), func(i, j int) { probes[i], probes[j] = probes[j], probes[i] })
	for _, p := range probes {
		_, text := f.ann.call(p.route, p.body)
		inspect(p.route+" "+p.body, text)
		if strings.HasPrefix(p.route, "POST") && random.IntN(3) == 0 {
			_, text = f.ann.call(p.route, p.body, "Idempotency-Key", "key")
			inspect(p.route+" "+p.body+" with a key", text)
		}
	}

	random.Shuffle(len(commands), func(i, j int) { commands[i], commands[j] = commands[j], commands[i] })
	for _, command := range append(commands, "/agent bot", planted.toolCalls()+"@@say the-last-word") {
		f.chat.Say(userAlice, command)
	}
	bubbles := toJSON(f.chat.awaitText(userAlice, "the-last-word"))
	inspect("her chat", bubbles)
	wantContains(t, bubbles, english.NoSuchRun, english.NotYours, "this conversation has no run")
	viaAPI := f.ann.create("POST /api/runs", toJSON(client.RunRequest{Agent: "bot", Conversation: "main", Prompt: planted.toolCalls()}))
	wantContains(t, f.awaitReply(viaAPI), "There are 2 flows", "this conversation has no run")

	own := f.ann.runIDs("?limit=500")
	for _, id := range own {
		if slices.Contains(planted.runs, id) {
			t.Fatalf("Ann's list has run %s", id)
		}
		inspect("her own run", toJSON(f.awaitSettled(id))+f.ann.want(http.StatusOK, "GET /api/runs/"+id+"/trace?limit=500", ""))
	}
	wantEqual(t, "the other people's things", planted.state(f), before)
	t.Logf("%d requests and %d chat commands started %d runs", len(probes), len(commands), len(own))
}
