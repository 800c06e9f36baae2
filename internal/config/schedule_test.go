package config_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"errand/internal/config"
)

func TestScheduleFaults(t *testing.T) {
	t.Parallel()
	const named = "schedules:\n a:\n"
	const timed, whole = named + "  every: 1h\n", named + "  every: 1h\n  prompt: x\n"
	for _, c := range [][]string{
		{named, "2:2 cron is needed, or else at, or every", "2:2 prompt is needed, or else a flow"},
		{"schedules: {a: 5}", "1:16 needs keys"},
		{"schedules: {a/b: {every: 1h, prompt: x}}", "1:13 letters, digits"},
		{named + "  crn: '@daily'\n  promt: x", `3:3 did you mean "cron"?`, `4:3 did you mean "prompt"?`},
		{named + "  every: 30\n  prompt: x", "3:10 needs a unit"},
		{named + "  every: 500ms\n  prompt: x", "3:10 at least 1s"},
		{named + "  every: 0s\n  prompt: x", "2:2 1s or more"},
		{named + "  cron: 0 9 30 2 *\n  prompt: x", "3:9 never comes"},
		{named + "  at: 2027-01-04\n  prompt: x", "3:7 a date and a time"},
		{whole + "  cron: '@daily'", "2:2 more than one of"},
		{whole + "  zone: Mars/Olympus", "5:9 IANA"},
		{whole + "  flow: f", "5:9 keep one"},
		{whole + "  input: {a: 1}", "5:10 only for a flow"},
		{timed + "  flow: f\n  input: [a]\n  session: keep", "5:10 not a list", "6:12 only for a prompt"},
		{whole + "  overlap: allow\n  session: keep", "6:12 do not overlap"},
		{whole + "  missed: onse\n  overlap: no\n  grace: -1h", `5:11 did you mean "once"?`, "6:12 allow, queue, skip", "7:10 length of time"},
		{whole + "  agent: ecko", `5:10 did you mean "echo"?`},
		{whole + "agents: {b: {kind: echo}, c: {kind: echo}}", "2:2 choose from b, c"},
		{whole + "  to: ann", "5:7 CHANNEL/CHAT"},
		{whole + "  to: work/ann", "5:7 add it under channels"},
		{whole + "  to: worc/ann\nchannels: {work: {kind: bot, token: '1:x'}}", `5:7 did you mean "work"?`},
		{whole + "  only_if: git fetch && true", "5:12 shell operator"},
		{whole + "  only_if: test " + strings.Repeat("x", config.MaxOnlyIfSize), "5:12 at most 16 KiB"},
		{"zone: Nowhere", "1:7 IANA"},
	} {
		_, err := load(t, c[0], "")
		expectFaults(t, c[0], err, c[1:]...)
	}
}

func TestLoadSchedule(t *testing.T) {
	t.Parallel()
	c := mustLoad(t, `
zone: Asia/Shanghai
schedules:
  once: {at: 2027-01-04 09:00, prompt: x, missed: ALL, only_if: test -s 'a b'}
  review:
    every: 1d
    flow: review
    input: {branch: "${T_BRANCH}", n: 3, files: [a, 2, "2", {b: true}], nothing: }
`, "T_BRANCH=main")
	once, review := c.Schedules["once"], c.Schedules["review"]
	if at := once.Timing(c.Location()).At.UTC().Format(time.DateTime); at != "2027-01-04 01:00:00" ||
		once.Agent != "echo" || once.Missed != "all" || once.Overlap != "skip" || !slices.Equal(once.OnlyIf, []string{"test", "-s", "a b"}) {
		t.Errorf("got %+v, at %s", once, at)
	}
	if want := (config.FlowInputs{"branch": "main", "n": "3", "files": `["a",2,"2",{"b":true}]`}); review.Every != 24*time.Hour || !maps.Equal(review.Input, want) {
		t.Errorf("got %+v", review)
	}
}
