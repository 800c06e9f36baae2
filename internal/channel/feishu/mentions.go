package feishu

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// An openID identifies a person or a bot. In JSON it is a string, or an object that also has their other ids.
type openID string

func (id *openID) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(id)) == nil {
		return nil
	}
	return json.Unmarshal(data, &struct {
		ID *string `json:"open_id"`
	}{(*string)(id)})
}

// A mention maps a placeholder in a message's text, such as @_user_1, to a person.
type mention struct {
	Key, Name string
	ID        openID
}

type mentions []mention

func (ms mentions) contains(id string) bool {
	return slices.ContainsFunc(ms, func(m mention) bool { return string(m.ID) == id })
}

// replacer returns a Replacer that turns each placeholder into a name, and removes mentions of the bot.
func (ms mentions) replacer(botID string) *strings.Replacer {
	longestFirst := func(a, b mention) int { return len(b.Key) - len(a.Key) } // @_user_1 is a prefix of @_user_10.
	var pairs []string
	for _, m := range slices.SortedFunc(slices.Values(ms), longestFirst) {
		switch {
		case !strings.HasPrefix(m.Key, "@_") || len(m.Key) > maxIDLength:
		case string(m.ID) == botID:
			pairs = append(pairs, m.Key+" ", "", m.Key, "")
		default:
			pairs = append(pairs, m.Key, fmt.Sprintf("@%.64s", m.Name))
		}
	}
	return strings.NewReplacer(append(pairs, "@_all", "@all")...)
}
