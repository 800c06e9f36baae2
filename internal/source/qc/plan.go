// Package qc checks and runs test plans in the Agent QC format. A plan is converted to one flow. Each case's
// verdict depends on its step in that flow, and on the files that the step leaves.
package qc

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"errand/internal/client"
	"errand/internal/config/yamlfile"
)

// Limits on a plan, in addition to the limits that package yamlfile sets for every file.
const (
	MaxCases = 500
	// MaxItems limits every list except the cases.
	MaxItems = 256
)

// defaultTimeout applies to a case that has no timeout.
const defaultTimeout = 30 * time.Minute

// A Plan holds the parts of a valid plan that Errand uses.
type Plan struct {
	ID, TargetProject, RiskLevel, EvidencePolicy string
	Profiles, Gates                              []string
	Cases                                        []Case
	// PassEnv names the caller's environment variables that the commands receive.
	PassEnv []string
	// Dir is the plan's folder. The commands run there.
	Dir      string
	Warnings []client.Fault
}

// A Case is one test: a claim, a command that checks it, and the required evidence.
type Case struct {
	ID, Profile, Target, Risk, Surface string
	// Gates are the case's own gates, or else the plan's.
	Gates              []string
	Expected, Evidence []string
	Command            []string
	Timeout            time.Duration
	// Waiver is nil if the case has no waiver, or if the waiver has expired.
	Waiver *Waiver
}

// A Waiver skips a case until the waiver expires.
type Waiver struct {
	Approver string `json:"approver"`
	Reason   string `json:"reason"`
	Scope    string `json:"scope"`
	Expires  string `json:"expires"`
}

func (c Case) shouldRun() bool { return c.Command != nil && c.Waiver == nil }

// Load reads a plan in JSON or YAML. Waivers that expired before now are ignored. If the plan is invalid, the
// error is a yamlfile.Faults.
func Load(file string, now time.Time) (*Plan, error) {
	data, err := yamlfile.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("read the plan: %w", err)
	}
	plan, err := parse(file, data, now)
	if err != nil {
		return nil, err
	}
	plan.Dir, err = filepath.Abs(filepath.Dir(file))
	return plan, err
}

// The values that the format allows.
var (
	versions   = []string{"0.4.0", "0.5.0"}
	riskLevels = []string{"low", "medium", "high", "critical"}
	surfaces   = []string{"cli-stream", "tui", "webui", "desktop-gui", "browser-automation", "channel-ui", "eval-ui"}
	statuses   = []string{"planned", "running", "passed", "failed", "blocked", "exhausted", "waived", "skipped", "needs-review"}
	gates      = []string{
		"static", "unit", "property-fuzz", "contract-protocol", "fake-integration", "runtime-e2e", "ui-interaction",
		"live-provider", "stress-concurrency", "distribution-release", "semantic-eval", "benchmark-eval", "review",
	}
	// profileGates lists the gates that each profile requires.
	profileGates = map[string][]string{
		"agent-runtime-cli":           {"static", "unit", "contract-protocol", "runtime-e2e"},
		"agent-sdk-api":               {"static", "unit", "contract-protocol", "fake-integration"},
		"agent-tool-mcp-gateway":      {"contract-protocol", "fake-integration", "runtime-e2e"},
		"multi-channel-agent-gateway": {"static", "unit", "contract-protocol", "fake-integration"},
		"agent-ui-tui-desktop":        {"static", "unit", "ui-interaction"},
		"agent-skills-plugins":        {"static", "contract-protocol", "fake-integration"},
		"background-agent-scheduler":  {"unit", "fake-integration", "stress-concurrency"},
		"agent-distribution-release":  {"static", "distribution-release"},
		"agent-evals-quality":         {"semantic-eval", "review"},
	}
)

// distinct removes duplicates and empty strings, and keeps the order.
func distinct(items []string) []string {
	kept := []string{}
	for _, item := range items {
		if item != "" && !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}
