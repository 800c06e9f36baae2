package settings

import (
	"regexp"
	"slices"
	"strings"

	"errand/internal/client"
	"errand/internal/config"
)

// embeddedSecrets find the secrets inside a longer value. The first group is a name that must look secret, unless it is
// empty. The second group is the secret.
var embeddedSecrets = []*regexp.Regexp{
	regexp.MustCompile(`()://[^/\s:]*:([^/\s]+)@`),
	regexp.MustCompile(`(?i)()https?://([^/\s:]+)@`), // Forges take a token as the user.
	regexp.MustCompile(`([\w-]+)=["']?([^\s&;"']+)`),
	regexp.MustCompile(`--([\w-]+)\s+["']?([^\s"'-][^\s"']*)`),
	regexp.MustCompile(`(?i)()\bBearer ([^\s"']+)`),
}

// mayContainSecret reports whether a secret can be part of the key's value: a URL, a command or a variable.
func mayContainSecret(key string) bool {
	return slices.Contains([]string{"url", "endpoint", "repo", "command", "setup"}, key) || strings.HasPrefix(key, "env.")
}

// replaceEmbedded replaces each secret inside a value.
func replaceEmbedded(key string, value client.SettingsValue, replace func(secret string) string) client.SettingsValue {
	if !mayContainSecret(key) {
		return value
	}
	value.Text, value.Items = replaceIn("", value.Text, replace), slices.Clone(value.Items)
	for i := len(value.Items) - 1; i > 0; i-- { // The item before may be the name, as in [--api-key, KEY].
		value.Items[i] = replaceIn(value.Items[i-1]+" ", value.Items[i], replace)
	}
	return value
}

func replaceIn(before, text string, replace func(secret string) string) string {
	text = before + text
	for _, pattern := range embeddedSecrets {
		for _, at := range slices.Backward(pattern.FindAllStringSubmatchIndex(text, -1)) {
			name, secret := text[at[2]:at[3]], text[at[4]:at[5]]
			if at[4] >= len(before) && (name == "" || config.LooksSecret(name)) && !strings.HasPrefix(secret, "$") {
				text = text[:at[4]] + replace(secret) + text[at[5]:]
			}
		}
	}
	return text[len(before):]
}

func hasEmbedded(key string, value client.SettingsValue) (found bool) {
	replaceEmbedded(key, value, func(string) string { found = true; return "" })
	return found
}
