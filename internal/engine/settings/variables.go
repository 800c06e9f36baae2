package settings

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"

	"errand/internal/client"
	"errand/internal/config"
	"errand/internal/core/errs"
)

var (
	reference      = regexp.MustCompile(`^\$\{(\w+)\}$`)
	notInVariables = regexp.MustCompile(`[^A-Z0-9]+`)
)

// variables are the secrets of one entry in .env. Their names start with the entry's, as in CHANNEL_PHONE_TOKEN.
type variables struct {
	prefix string
	// config and saved are the config's text and .env's values before the edit.
	config  string
	saved   map[string]string
	changed map[string]string
}

func newVariables(s source, section, name string) variables {
	saved, _ := config.ParseDotEnv(s.dotEnv.path, []byte(s.dotEnv.text)) // A fault is reported if the config needs the file.
	return variables{variableName(strings.TrimSuffix(section, "s")+"_"+name) + "_", s.file.text, saved, map[string]string{}}
}

func variableName(text string) string {
	return strings.Trim(notInVariables.ReplaceAllString(strings.ToUpper(text), "_"), "_")
}

// hide returns a ${NAME} in the place of a secret.
func (v variables) hide(key string, value client.SettingsValue) (client.SettingsValue, error) {
	secret := strings.TrimSpace(value.Text)
	switch {
	case value.Items != nil:
		return value, errs.Refuse(errs.ErrInvalid, "%.100s has a secret in a list; put that in .env, and write ${NAME} for it", key)
	case strings.ContainsRune(secret, 0):
		return value, errs.Refuse(errs.ErrInvalid, "%.100s has a zero byte; paste it again", key)
	case secret == "" || reference.MatchString(secret):
		return client.SettingsValue{Text: secret}, nil
	}
	return client.SettingsValue{Text: v.add(key, secret)}, nil
}

// add returns the ${NAME} of a new variable. It always takes an unused name, so nothing else changes with it.
func (v variables) add(key, secret string) string {
	base := v.prefix + variableName(key)
	if !config.LooksSecret(base) { // Logs mask a variable because of its name.
		base += "_SECRET"
	}
	name := base
	for n := 2; v.isTaken(name); n++ {
		name = fmt.Sprintf("%s_%d", base, n)
	}
	v.changed[name] = secret
	return "${" + name + "}"
}

// lookup returns the value that a variable has after the edit.
func (v variables) lookup(name string) string {
	if value, isExported := os.LookupEnv(name); isExported {
		return value
	}
	return cmp.Or(v.changed[name], v.saved[name])
}

// expand replaces each ${NAME} with its value. A text with a fault stays as it is, and the config's check reports it.
func (v variables) expand(text string) string {
	expanded, err := config.ExpandVariables(text, v.lookup)
	if err != nil {
		return text
	}
	return expanded
}

// referencedNames returns the NAME of each ${NAME} in text.
func referencedNames(text string) (names []string) {
	_, _ = config.ExpandVariables(text, func(name string) string { // The config's check reports a fault.
		names = append(names, name)
		return ""
	})
	return names
}

func (v variables) isTaken(name string) bool {
	_, exported := os.LookupEnv(name)
	_, saved := v.saved[name]
	return exported || saved || v.changed[name] != "" || uses(v.config, name)
}

// unused returns an empty value for each of the entry's variables that the new text no longer uses.
func (v variables) unused(text string) map[string]string {
	unused := map[string]string{}
	for name := range v.saved {
		if strings.HasPrefix(name, v.prefix) && uses(v.config, name) && !uses(text, name) {
			unused[name] = ""
		}
	}
	return unused
}

func uses(text, variable string) bool { return strings.Contains(text, variable+"}") }
