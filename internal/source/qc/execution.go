package qc

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"errand/internal/client"
	"errand/internal/config/yamlfile"
)

const evidenceEnvVar = "QC_EVIDENCE_DIR"

// fixedEnv is set for every case. SSH_AUTH_SOCK is blank so that commands cannot use the caller's SSH keys.
var fixedEnv = map[string]string{"TZ": "UTC", "LANG": "C.UTF-8", "LC_ALL": "C.UTF-8", "LANGUAGE": "", "SSH_AUTH_SOCK": ""}

// Options configure an Execution.
type Options struct {
	// Out is the folder for the results.
	Out string
	// Environ is the caller's environment, in the format of os.Environ.
	Environ []string
	// Secrets are masked, in addition to the credentials in Environ.
	Secrets []string
	// IsConfined reports whether a program in the plan's folder runs in a sandbox. If it is nil, none does.
	IsConfined func(program string) bool
}

// An Execution is one run of a plan. The caller runs its Flow, passes the steps to Evaluate, and calls Close.
type Execution struct {
	// Flow has a step for each case that can run. It is nil if no case can run.
	Flow *client.Draft

	masker
	plan *Plan
	// names has an entry for each case, in the plan's order.
	names []caseNames
	out   resultsDir
	// rawDir is a private folder for unredacted evidence. It is always new, so old evidence cannot pass a case.
	rawDir string
}

// Prepare creates an Execution, and removes earlier results from options.Out.
func Prepare(plan *Plan, options Options) (_ *Execution, err error) {
	env := map[string]string{}
	for _, entry := range options.Environ {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	x := &Execution{masker: newMasker(options.Secrets, env), plan: plan, names: nameCases(plan.Cases), out: resultsDir(options.Out)}
	if x.rawDir, err = os.MkdirTemp("", "errand-qc-"); err == nil {
		x.rawDir, err = filepath.Abs(x.rawDir)
	}
	if err != nil {
		return nil, fmt.Errorf("make a folder for the evidence: %w", err)
	}
	if err = x.buildFlow(x.environment(env), options.IsConfined); err == nil {
		err = x.out.clear()
	}
	if err != nil {
		return nil, errors.Join(err, x.Close())
	}
	return x, nil
}

// Close removes the unredacted evidence.
func (x *Execution) Close() error { return os.RemoveAll(x.rawDir) }

// MaskingWriter returns a writer that masks the same secrets as in the evidence.
func (x *Execution) MaskingWriter(to io.Writer) io.Writer { return maskingWriter{x.masker, to} }

// environment returns the variables that every command gets in addition to a step's base environment. It
// includes PATH and HOME because the server that runs the step may have different values.
func (x *Execution) environment(caller map[string]string) map[string]string {
	env := map[string]string{}
	for _, name := range append([]string{"PATH", "HOME"}, x.plan.PassEnv...) {
		if value, set := caller[name]; set {
			env[name] = value
		}
	}
	for name, value := range caller {
		if _, passed := env[name]; passwordIn(value) != "" && (passed || isProxy(name)) {
			env[name] = ""
		}
	}
	maps.Copy(env, fixedEnv)
	return env
}

func isProxy(variable string) bool {
	scheme, found := strings.CutSuffix(strings.ToUpper(variable), "_PROXY")
	return found && (scheme == "HTTP" || scheme == "HTTPS" || scheme == "ALL")
}

// buildFlow sets Flow, and creates each step's evidence folder.
func (x *Execution) buildFlow(shared map[string]string, isConfined func(program string) bool) error {
	type step struct {
		ID      string              `json:"id"`
		Run     []string            `json:"run"`
		Dir     string              `json:"dir"`
		Env     map[string]string   `json:"env"`
		Sandbox map[string][]string `json:"sandbox,omitempty"`
		Timeout string              `json:"timeout"`
		OnError string              `json:"on_error"`
	}
	escapeTemplate := strings.NewReplacer("{{", `{{ "{{" }}`).Replace
	var steps []step
	for i, c := range x.plan.Cases {
		if !c.shouldRun() {
			continue
		}
		dir := filepath.Join(x.rawDir, x.names[i].folder)
		if err := os.Mkdir(dir, 0o700); err != nil {
			return fmt.Errorf("make a folder for the evidence: %w", err)
		}
		s := step{
			ID: x.names[i].step, Dir: escapeTemplate(x.plan.Dir), Env: map[string]string{evidenceEnvVar: escapeTemplate(dir)},
			Timeout: fmt.Sprintf("%dms", c.Timeout.Milliseconds()), OnError: "continue",
		}
		if isConfined != nil && isConfined(c.Command[0]) { // for any other command, the key would turn a sandbox on
			s.Sandbox = map[string][]string{"write": {dir}}
		}
		for _, argument := range c.Command {
			s.Run = append(s.Run, escapeTemplate(argument))
		}
		for name, value := range shared {
			s.Env[name] = escapeTemplate(value)
		}
		steps = append(steps, s)
	}
	if steps == nil {
		return nil
	}
	source, err := json.MarshalIndent(struct {
		Steps  []step `json:"steps"`
		Output string `json:"output"`
	}{steps, "The verdicts are in the report of errand qc run."}, "", " ")
	if len(source) > yamlfile.MaxSize {
		return fmt.Errorf("the commands and their environments come to over %d MiB, the limit of a flow; split the plan", yamlfile.MaxSize>>20)
	}
	x.Flow = &client.Draft{File: "qc.json", Source: string(source)}
	return err
}

// caseNames are the folder name and the step id that are derived from a case's id.
type caseNames struct{ folder, step string }

// maxNameLength leaves room in a step id for a prefix and a number.
const maxNameLength = 54

// nameCases gives each case a step id and a portable folder name. Both are unique, ignoring letter case.
func nameCases(cases []Case) []caseNames {
	folders, steps := nameSet{"con": true, "prn": true, "aux": true, "nul": true}, nameSet{}
	for i := range 10 { // Windows also reserves these names for devices.
		folders["com"+strconv.Itoa(i)], folders["lpt"+strconv.Itoa(i)] = true, true
	}
	names := make([]caseNames, len(cases))
	for i, c := range cases {
		name := strings.Join(strings.FieldsFunc(c.ID, func(r rune) bool {
			return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
		}), "-")
		if name = name[:min(len(name), maxNameLength)]; name == "" {
			name = "case-" + strconv.Itoa(i+1)
		}
		step := strings.ToLower(strings.ReplaceAll(name, "-", "_"))
		if step[0] < 'a' {
			step = "case_" + step
		}
		names[i] = caseNames{folders.reserve(name, "-"), steps.reserve(step, "_")}
	}
	return names
}

// A nameSet holds the names that are in use, in lower case.
type nameSet map[string]bool

// reserve adds a name to the set and returns it. If the name is in use, a number is appended first.
func (set nameSet) reserve(name, separator string) string {
	free := name
	for n := 2; set[strings.ToLower(free)]; n++ {
		free = name + separator + strconv.Itoa(n)
	}
	set[strings.ToLower(free)] = true
	return free
}
