package draft

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"errand/internal/core/run"
)

// freeName makes a flow's name of any words. No draft has it, and no published flow, of which it
// would otherwise become the next version.
func (d *Drafter) freeName(words string) (string, error) {
	parts := strings.FieldsFunc(strings.ToLower(words), func(r rune) bool { return !unicode.In(r, unicode.Ll, unicode.Lo, unicode.Nd) })
	stem := cmp.Or(strings.TrimRight(fmt.Sprintf("%.48s", strings.Join(parts, "-")), "-"), "draft")
	drafts, err := d.Drafts.List()
	if err != nil {
		return "", err
	}
	taken := map[string]bool{}
	for _, draft := range drafts {
		taken[strings.ToLower(draft.Name)] = true
	}
	for name, n := stem, 2; ; name, n = fmt.Sprintf("%s-%d", stem, n), n+1 {
		switch _, err := d.Flows.Find(name); {
		case err == nil || taken[name]:
		case errors.Is(err, run.ErrNotFound):
			return name, nil
		default:
			return "", err
		}
	}
}
