package yamlfile

import "strings"

// JoinedItemProblem is the message for each node that JoinedItems returns.
const JoinedItemProblem = "this would be read as one item; separate items with ordinary commas (,), or put it in quotes if it is one"

// JoinedItems finds the unquoted items of […] lists that are probably several items with the wrong separator,
// as in [a，b]. Semicolons and bars are common in commands, so they count only in a list with a single item.
func JoinedItems(n *Node) (joined []*Node) {
	separators := "，、；"
	if len(n.Items) == 1 {
		separators += ";|"
	}
	for _, item := range n.Items {
		if n.Bracketed && !item.Quoted && strings.ContainsAny(item.Text, separators) {
			joined = append(joined, item)
		}
		joined = append(joined, JoinedItems(item)...)
	}
	for _, e := range n.Entries {
		joined = append(joined, JoinedItems(e.Value)...)
	}
	return joined
}
