package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"errand/internal/core/flow"
)

// judgePrompt lists every case with its condition. It then adds the branch's prompt or, by default, the
// flow's input and the previous step's output.
func (e *evaluator) judgePrompt(branch *flow.Branch) string {
	var prompt strings.Builder
	prompt.WriteString("Choose the first of these cases whose condition holds.\n\n")
	for _, route := range branch.Routes {
		fmt.Fprintf(&prompt, "- %s: %s\n", route.Case, cmp.Or(e.evalText(route.When), "none of the above"))
	}
	if branch.Prompt != nil {
		fmt.Fprintf(&prompt, "\n%s", e.evalText(branch.Prompt))
		return prompt.String()
	}
	fmt.Fprintf(&prompt, "\nThe input of this work:\n%s\n", flow.Text(e.Variable("input")))
	if siblings := e.from.parent.children; len(siblings) > 1 && siblings[len(siblings)-2].Path != guardID {
		before := siblings[len(siblings)-2]
		fmt.Fprintf(&prompt, "\nThe output of the step before:\n%s\n", flow.Text(before.output.decode(before.Output)))
	}
	return prompt.String()
}

// verdictSchema accepts the name of a case, either bare or as {"case": NAME}, because agents use both forms.
func verdictSchema(branch *flow.Branch) (*flow.Schema, error) {
	cases := make([]string, len(branch.Routes))
	for i, route := range branch.Routes {
		cases[i] = route.Case
	}
	names, err := flow.Encode(cases)
	if err != nil {
		return nil, err
	}
	return flow.NewSchema(fmt.Appendf(nil,
		`{"anyOf":[{"type":"object","required":["case"],"properties":{"case":{"enum":%[1]s}}},{"type":"string","enum":%[1]s}]}`, names))
}

// chosenRoute returns the index of the route that a judge's output names, or -1.
func chosenRoute(branch *flow.Branch, output any) int {
	if verdict, ok := output.(map[string]any); ok {
		output = verdict["case"]
	}
	return slices.IndexFunc(branch.Routes, func(route *flow.Route) bool { return output == route.Case })
}
