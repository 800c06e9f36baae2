package flow

import "errand/internal/config/yamlfile"

// parseFiles parses a step's attach and keep.
func (p *parser) parseFiles(n *node, step *Step) {
	where := exprContext{step: step}
	if attach := n.Get("attach"); attach != nil && attach.Kind == yamlfile.Scalar {
		step.Attach = p.parseExpressionValue(attach, where)
	} else if attach != nil {
		var items listTerm
		if p.expectKind(attach, yamlfile.List, "attach") {
			for _, item := range attach.Items {
				if value := p.parseExpressionValue(item, where); value != nil {
					items = append(items, value.root)
				}
			}
		}
		step.Attach = &Value{items}
	}
	keep := n.Get("keep")
	if keep == nil {
		return
	}
	p.flow.KeepsFiles = true
	patterns := keep.Items
	if keep.Kind != yamlfile.List {
		patterns = []*node{keep}
	}
	for _, pattern := range patterns {
		step.Keep = append(step.Keep, p.parseRequiredText(pattern, "keep", where))
	}
}

// parseExpressionValue parses an item of attach, which must be one whole expression.
func (p *parser) parseExpressionValue(n *node, where exprContext) *Value {
	if !p.requireText(n, "attach") {
		return nil
	}
	if parts, _ := splitTemplate(n.Text); len(parts) != 1 || !parts[0].isExpression {
		p.addFault(n, `attach takes the run's files, as in "{{ files }}" or "{{ steps.ID.files }}"; name a file on disk under keep, in the step that writes it`)
		return nil
	}
	return p.parseValue(n, where)
}
