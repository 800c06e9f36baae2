package settings

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"errand/internal/client"
	"errand/internal/config"
	"errand/internal/config/yamlfile"
)

// SecretsNeeded is the error for an edit that would send stored secrets to another server. It has a Fault for each secret.
type SecretsNeeded struct{ Faults }

var (
	// addressKey matches the keys that decide where all of an entry's secrets go. A kind has its own default address.
	addressKey = regexp.MustCompile(`^(url|endpoint|kind|preset|env\.(?i:.*(url|uri|_base|endpoint|host|port|proxy)))$`)
	urlInText  = regexp.MustCompile(`[\w+.-]+://\S*`)

	defaultPorts = map[string]string{"http": "80", "https": "443", "ws": "80", "wss": "443"}
)

// checkAddresses refuses to keep a stored secret if the origin that it goes to changes. Each secret goes to the
// entry's addresses, and to the URLs in its own value. values are those that the form has sent.
func (ed *edit) checkAddresses(section, name string, form config.Form, values map[string]client.SettingsValue) error {
	oldEntry, newEntry := ed.before.root.Get(section).Get(name), ed.root.Get(section).Get(name)
	if oldEntry == nil {
		return nil
	}
	before, after := writtenValues(oldEntry), writtenValues(newEntry)
	allKeys := slices.Concat(slices.Sorted(maps.Keys(after)), slices.Sorted(maps.Keys(before)))
	hasMoved := func(key string) bool {
		return !slices.Equal(ed.origins(oldEntry, form, key, before[key]), ed.origins(newEntry, form, key, after[key]))
	}
	var movedAddress string
	if i := slices.IndexFunc(allKeys, func(key string) bool { return addressKey.MatchString(key) && hasMoved(key) }); i >= 0 {
		movedAddress = allKeys[i]
	}

	var faults Faults
	shown := visibleValues(oldEntry, form, ed.config.Secrets)
	for _, key := range slices.Sorted(maps.Keys(after)) {
		if !form.IsSecret(key) && !mayContainSecret(key) || ed.variables.expand(joinTexts(after[key])) == "" {
			continue
		}
		variable, moved := ed.keptVariable(shown[key], after[key]), movedAddress
		if hasMoved(key) {
			moved = key
		}
		var problem string
		switch {
		case moved != "" && variable != "":
			problem = fmt.Sprintf("%s names another server now, so in %s, type the secret itself in the place of %s", moved, key, variable)
		case moved != "" && shown[key].Secret && toNode(values[key]) == nil:
			problem = fmt.Sprintf("%s names another server now, so type %s again, or remove it", moved, key)
		default:
			continue
		}
		faults = append(faults, Fault{section + "." + name + "." + key, problem})
	}
	if faults != nil {
		return SecretsNeeded{faults}
	}
	return nil
}

// keptVariable returns a ${NAME} that is in both values and holds a secret, or "". The page shows such a name as
// part of a URL, so it stays there without anyone typing it.
func (ed *edit) keptVariable(before, after client.SettingsValue) string {
	kept := referencedNames(joinTexts(after))
	for _, name := range referencedNames(joinTexts(before)) {
		if slices.Contains(kept, name) && slices.Contains(ed.config.Secrets, strings.TrimSpace(ed.variables.lookup(name))) {
			return "${" + name + "}"
		}
	}
	return ""
}

// origins returns the scheme, host and port of each URL in a value. An address that is no URL is returned whole.
func (ed *edit) origins(entry *yamlfile.Node, form config.Form, key string, value client.SettingsValue) (origins []string) {
	text := ed.variables.expand(joinTexts(value))
	for _, field := range form.Kinds[strings.ToLower(entry.TextOf("kind"))] {
		if field.Key == key {
			text = cmp.Or(text, field.Default)
		}
	}
	for _, origin := range urlInText.FindAllString(text, -1) {
		if u, err := url.Parse(origin); err == nil {
			origin = u.Scheme + "://" + strings.ToLower(u.Hostname()) + ":" + cmp.Or(u.Port(), defaultPorts[u.Scheme])
		}
		origins = append(origins, origin)
	}
	if origins == nil && addressKey.MatchString(key) {
		return []string{strings.ToLower(text)}
	}
	return origins
}
