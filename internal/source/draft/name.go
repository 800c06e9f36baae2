package draft

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"errand/internal/core/errs"
)

// unusedName converts text to a flow name that no draft and no published flow has. With the name of a
// published flow, the draft would become that flow's next version.
func (d *Drafter) unusedName(text string) (string, error) {
	parts := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.In(r, unicode.Ll, unicode.Lo, unicode.Nd) })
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
		_, err := d.Flows.Find(name)
		switch {
		case err == nil || taken[name]:
		case errors.Is(err, errs.ErrNotFound):
			return name, nil
		default:
			return "", err
		}
	}
}
