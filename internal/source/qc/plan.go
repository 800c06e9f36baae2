// Package qc checks and runs test plans in the Agent QC format. A plan becomes the text of one
// flow, and is judged from that flow's steps and from the files that they leave.
package qc

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"errand/internal/client"
	"errand/internal/config/yamlfile"
)

// The limits of a plan, beside those that yamlfile sets for any file.
const (
	MaxCases = 500
	// MaxItems is for any other list.
	MaxItems = 256
)

// defaultTimeout holds for a case that states none.
const defaultTimeout = 30 * time.Minute

// A Plan is what Errand needs of a valid plan.
type Plan struct {
	ID, TargetProject, RiskLevel, EvidencePolicy string
	Profiles, Gates                              []string
	Cases                                        []Case
	// PassEnv names the caller's variables that the commands get.
	PassEnv []string
	// Dir is the plan's folder, where its commands work.
	Dir      string
	Warnings []client.Fault
}

// A Case is one claim, and what proves it.
type Case struct {
	ID, Profile, Target, Risk, Surface string
	// Gates are the case's own, or else the plan's.
	Gates              []string
	Expected, Evidence []string
	Command            []string
	Timeout            time.Duration
	// Waiver is nil unless one is in force.
	Waiver *Waiver
}

// A Waiver excuses a case until it expires.
type Waiver struct {
	Approver string `json:"approver"`
	Reason   string `json:"reason"`
	Scope    string `json:"scope"`
	Expires  string `json:"expires"`
}

func (c Case) runs() bool { return c.Command != nil && c.Waiver == nil }

// Load reads a plan in JSON or YAML, and tests its waivers against now. For an invalid plan the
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

// The words of the format.
var (
	versions   = []string{"0.4.0", "0.5.0"}
	riskLevels = []string{"low", "medium", "high", "critical"}
	surfaces   = []string{"cli-stream", "tui", "webui", "desktop-gui", "browser-automation", "channel-ui", "eval-ui"}
	statuses   = []string{"planned", "running", "passed", "failed", "blocked", "exhausted", "waived", "skipped", "needs-review"}
	gates      = []string{
		"static", "unit", "property-fuzz", "contract-protocol", "fake-integration", "runtime-e2e", "ui-interaction",
		"live-provider", "stress-concurrency", "distribution-release", "semantic-eval", "benchmark-eval", "review",
	}
	// matrix has the least gates for each profile.
	matrix = map[string][]string{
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

// distinct returns the items in the order of their first appearance, without the empty one.
func distinct(items []string) []string {
	kept := []string{}
	for _, item := range items {
		if item != "" && !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}
