package config

// Transcribe holds the settings of the server that turns voice messages into text.
type Transcribe struct {
	// URL is the base of the server's API, such as https://example.com/v1.
	URL   string `yaml:"url,required"`
	Model string `yaml:"model"`
	Key   Secret `yaml:"key"`
	// Language is a two-letter code. If it is empty, the server detects the language.
	Language string `yaml:"language"`
}

// Check implements Checker.
func (t *Transcribe) Check(report func(key, problem string)) {
	if problem := CheckURL(t.URL); t.URL != "" && problem != "" {
		report("url", problem)
	}
}
