package flow

import (
	"fmt"
	"strings"
	"testing"
)

func TestABranchIsComparedOnlyWithItsCases(t *testing.T) {
	t.Parallel()
	for expression, refused := range map[string]bool{
		`steps.size.output == "big"`:                 true,
		`"big" != steps["size"]?.output`:             true,
		`steps.size.output not in ["small", "big"]`:  true,
		`steps.size.output in ["small", "large"]`:    false,
		`steps.size.output == "lar" + "ge"`:          false,
		`upper(steps.size.output) == "LARGE"`:        false,
		`steps.size.status == "succeeded"`:           false,
		`steps.size.output == nil || input.a == "b"`: false,
	} {
		source := fmt.Appendf(nil, "steps: [{id: size, branch: [{case: large, if: input.n > 1}, {case: small}]}]\noutput: '{{ %s }}'", expression)
		_, err := Parse("a.yaml", source)
		if refused != (err != nil) || refused && !strings.Contains(err.Error(), `steps.size has no case "big"`) {
			t.Errorf("%s: got %v", expression, err)
		}
		if _, err := Load("a.yaml", source, CheckEnv{Stored: true}); err != nil {
			t.Errorf("%s, in a stored flow: %v", expression, err)
		}
	}
}
