package qc

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"errand/internal/client"
)

var succeeded = client.Step{Path: "unpacks", Status: "succeeded", Attempts: 1, ExitCode: new(0), Output: json.RawMessage(`"done"`)}

func prepare(t *testing.T, plan *Plan) *Execution {
	t.Helper()
	execution, err := Prepare(plan, Options{Out: t.TempDir(), Secrets: []string{"opensesame"}})
	check(t, err)
	t.Cleanup(func() { check(t, execution.Close()) })
	return execution
}

func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		file := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(file), 0o755))
		check(t, os.WriteFile(file, []byte(content), 0o644))
	}
}

// evaluate returns the verdict of a plan's only case. fill creates the evidence in place of the command.
func evaluate(t *testing.T, plan string, step client.Step, fill func(dir string)) (Verdict, resultsDir) {
	t.Helper()
	execution := prepare(t, mustParse(t, plan))
	fill(filepath.Join(execution.rawDir, "unpacks"))
	report, err := execution.Evaluate("r1", []client.Step{step}, today)
	check(t, err)
	if v := report.Verdicts[0]; report.OK != (v.Status == Passed || v.Status == Waived) || report.Gates[0].Status != v.Status {
		t.Errorf("the report is at odds with its verdict: %+v", report)
	}
	return report.Verdicts[0], execution.out
}

func readResult(t *testing.T, out resultsDir, name string) string {
	t.Helper()
	data, err := os.ReadFile(out.path(name))
	check(t, err)
	return string(data)
}

func TestVerdictStatuses(t *testing.T) {
	failed := func(why string, code *int) client.Step {
		return client.Step{Path: "unpacks", Status: "failed", Attempts: 1, Error: why, ExitCode: code}
	}
	for _, c := range []struct {
		plan          string
		step          client.Step
		status, field string
	}{
		{goodPlan, succeeded, Passed, "gate_family"},
		{goodPlan, failed("exit status 3: timed out", new(3)), Failed, "failure"},
		{goodPlan, failed("timed out after 1s", new(-1)), Exhausted, "attempts"},
		{goodPlan, failed("no such program", nil), Blocked, "blocker"},
		{goodPlan, client.Step{Path: "unpacks", Status: "cancelled", Attempts: 1}, Blocked, "blocker"},
		{editedPlan(t, "command: [./check]", "status: passed"), client.Step{}, Blocked, "blocker"},
		{goodPlan + "    " + waiverUntil("2030-01-31"), client.Step{}, Waived, "waiver"},
	} {
		t.Run(c.status, func(t *testing.T) {
			v, out := evaluate(t, c.plan, c.step, func(dir string) { writeFiles(t, dir, map[string]string{"log": "x"}) })
			written := readJSON(t, out.path("cases/unpacks/verdict.json"))
			if v.Status != c.status || written["pass"] != (c.status == Passed) || written[c.field] == nil {
				t.Errorf("got %v", written)
			}
			t.Run("fits the published schema", func(t *testing.T) {
				check(t, publishedSchema(t, "qc-verdict.schema.json").Validate(written))
			})
		})
	}
}

func TestRequiredEvidenceMatching(t *testing.T) {
	type files = map[string]string
	for _, c := range []struct {
		required string
		left     files
		passes   bool
	}{
		{"[log]", files{"log.tar.gz": "x", "other": ""}, true},
		{"[log, log.full, shots/a b]", files{"log": "x", "log.full.txt": "x", "shots/a b.png": "x"}, true},
		{"[log]", nil, false},
		{"[log]", files{"log.txt": ""}, false},
		{"[log]", files{"logs.txt": "x", "old/log": "x", "log/x": "x", "log.d/x": "x"}, false},
		{"[log, log.full]", files{"log.full": "x"}, false},
		{"[../log]", files{"../log": "x"}, false},
	} {
		v, _ := evaluate(t, editedPlan(t, "[log]", c.required), succeeded, func(dir string) { writeFiles(t, dir, c.left) })
		if v.Pass != c.passes {
			t.Errorf("%s with %v: %s", c.required, c.left, v.Feedback)
		}
	}
}

func TestInvalidEvidenceFailsTheCase(t *testing.T) {
	elsewhere := t.TempDir()
	writeFiles(t, elsewhere, map[string]string{"log": "private"})
	for want, fill := range map[string]func(dir string){
		"it is a link": func(dir string) { check(t, os.Symlink(filepath.Join(elsewhere, "log"), filepath.Join(dir, "log"))) },
		"no longer a folder": func(dir string) {
			check(t, os.Remove(dir))
			check(t, os.Symlink(elsewhere, dir))
		},
		"over the limit of 64 MiB": func(dir string) {
			writeFiles(t, dir, map[string]string{"log": "x"})
			check(t, os.Truncate(filepath.Join(dir, "log"), MaxFileSize+1))
		},
		"over 1000 files": func(dir string) {
			for i := range MaxFiles + 1 {
				check(t, os.Mkdir(filepath.Join(dir, fmt.Sprint(i)), 0o700))
			}
		},
	} {
		if v, _ := evaluate(t, goodPlan, succeeded, fill); v.Status != Failed || !strings.Contains(v.Feedback, want) || len(v.Evidence) != 1 {
			t.Errorf("want %q and only the command's log, got %+v", want, v)
		}
	}
}

func TestNoSecretReachesTheResults(t *testing.T) {
	const picture = "\x89PNG\r\n\x00\xff"
	step := client.Step{Path: "unpacks", Status: "failed", Attempts: 1, ExitCode: new(1), Error: "exit status 1: opensesame", Stderr: "opensesame"}
	_, out := evaluate(t, goodPlan, step, func(dir string) {
		writeFiles(t, dir, map[string]string{
			"log": "a opensesame b", "opensesame.txt": "x", "shot.png": picture,
			"wide": "\xff\xfe" + strings.Join(strings.Split("opensesame", ""), "\x00") + "\x00",
		})
	})
	check(t, fs.WalkDir(os.DirFS(string(out)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(name+readResult(t, out, name), "opensesame") {
			t.Errorf("%s has the secret", name)
		}
		return err
	}))
	for name, want := range map[string]string{"log": "a [secret] b", "wide": "[secret]", "shot.png": picture, "[secret].txt": "x"} {
		if got := readResult(t, out, "cases/unpacks/evidence/"+name); got != want {
			t.Errorf("%s has %q, want %q", name, got, want)
		}
	}
}

func TestChatTranscriptIDsGetAliases(t *testing.T) {
	files := map[string]string{
		"a":   "li.si wrote to work/1001. It took 10010 ms, for li.si.x",
		"log": `{"user_id": 1001, "to": [1001], "sender":"li.si", "user": null, "chat": "1001"}` + "\nlevel=INFO open_id=ou_7d8a",
	}
	_, out := evaluate(t, goodPlan+"    surface: channel-ui", succeeded, func(dir string) { writeFiles(t, dir, files) })
	for name, want := range map[string]string{
		"a":   "user-2 wrote to work/900001. It took 10010 ms, for li.si.x",
		"log": `{"user_id": 900001, "to": [900001], "sender":"user-2", "user": null, "chat": "900001"}` + "\nlevel=INFO open_id=user-3",
	} {
		if got := readResult(t, out, "cases/unpacks/evidence/"+name); got != want {
			t.Errorf("%s has %s", name, got)
		}
	}
	_, out = evaluate(t, goodPlan, succeeded, func(dir string) { writeFiles(t, dir, files) })
	if got := readResult(t, out, "cases/unpacks/evidence/log"); got != files["log"] {
		t.Errorf("on another surface: %s", got)
	}
}

func TestReportEscapesMarkdown(t *testing.T) {
	_, out := evaluate(t, editedPlan(t, "id: unpacks", `id: "a|b\n# <img> [x](y) _z_\e"`), client.Step{}, func(string) {})
	if report, want := readResult(t, out, ReportFile), `| a\|b # \<img> \[x\](y) \_z_␛ | blocked |`; !strings.Contains(report, want) {
		t.Errorf("no %s in:\n%s", want, report)
	}
}

func TestAnyIDGetsSafeNames(t *testing.T) {
	ids := []string{"TC-1", "tc-1", "tc_1", "tc-1-2", "../../etc", "/etc", `C:\x`, ".", "..", "NUL", "重启", "case-11", "7", "_", "a\x00b", strings.Repeat("x", 300), strings.Repeat("x", 301)}
	var cases []Case
	for _, id := range ids {
		cases = append(cases, Case{ID: id})
	}
	names, seen := nameCases(cases), map[string]bool{"folder nul": true}
	safe := regexp.MustCompile(`^(folder \w[\w-]{0,63}|step [a-z][a-z0-9_]{0,63})$`)
	for i, n := range names {
		for _, name := range []string{"folder " + strings.ToLower(n.folder), "step " + n.step} {
			if seen[name] || !safe.MatchString(name) {
				t.Errorf("%q gets the %s", ids[i], name)
			}
			seen[name] = true
		}
	}
	if names[0].folder != "TC-1" {
		t.Errorf("a safe id became %q", names[0].folder)
	}
}

func TestOnlyEarlierResultsAreReplaced(t *testing.T) {
	plan := mustParse(t, goodPlan)
	first := prepare(t, plan)
	_, err := first.Evaluate("r1", nil, today)
	check(t, err)
	writeFiles(t, string(first.out), map[string]string{"notes": "mine"})
	second, err := Prepare(plan, Options{Out: string(first.out)})
	check(t, err)
	check(t, second.Close())
	if left, _ := fs.Glob(os.DirFS(string(first.out)), "*"); !slices.Equal(left, []string{markerFile, "notes"}) {
		t.Errorf("the folder has %q", left)
	}

	other := t.TempDir()
	writeFiles(t, other, map[string]string{"cases/mine": "mine"})
	if _, err := Prepare(plan, Options{Out: other}); err == nil || readResult(t, resultsDir(other), "cases/mine") != "mine" {
		t.Errorf("someone's own folder: %v", err)
	}
}

func TestAFailedWriteLeavesNoPartialResults(t *testing.T) {
	execution := prepare(t, mustParse(t, goodPlan))
	check(t, os.Mkdir(execution.out.path(reportJSON), 0o755)) // The last write fails on this folder.
	if _, err := execution.Evaluate("r1", []client.Step{succeeded}, today); err == nil {
		t.Fatal("the write did not fail")
	}
	if entries, _ := os.ReadDir(string(execution.out)); len(entries) != 1 || entries[0].Name() != markerFile {
		t.Errorf("the folder has %v, want only %s", entries, markerFile)
	}
}

func TestSecretsAreMaskedInDamagedText(t *testing.T) {
	plan := mustParse(t, goodPlan)
	execution, err := Prepare(plan, Options{Out: t.TempDir(), Environ: []string{"PGPASSWORD=s\xe9same-ouvre-toi"}, Secrets: []string{"opensesame"}})
	check(t, err)
	defer execution.Close()
	writeFiles(t, filepath.Join(execution.rawDir, "unpacks"), map[string]string{
		"latin-1":        "a s\xe9same-ouvre-toi b",
		"cut-off-utf-16": "\xfe\xff\x00" + strings.Join(strings.Split("opensesame", ""), "\x00") + "\x00",
	})
	_, err = execution.Evaluate("r1", []client.Step{succeeded}, today)
	check(t, err)
	for name, want := range map[string]string{"latin-1": "a [secret] b", "cut-off-utf-16": "[secret]\ufffd"} {
		if got := readResult(t, execution.out, "cases/unpacks/evidence/"+name); got != want {
			t.Errorf("%s has %q, want %q", name, got, want)
		}
	}
}

func TestResultsAreNotWrittenThroughALink(t *testing.T) {
	out, elsewhere := t.TempDir(), t.TempDir()
	writeFiles(t, elsewhere, map[string]string{"notes": "mine"})
	check(t, os.Symlink(filepath.Join(elsewhere, "notes"), filepath.Join(out, markerFile)))
	err := resultsDir(out).clear()
	if got := readResult(t, resultsDir(elsewhere), "notes"); err == nil || got != "mine" {
		t.Errorf("the link's target holds %q, and the error is %v", got, err)
	}
}
