package realagent

import (
	"slices"
	"strings"
	"sync"
)

// Tap returns a second URL for the model. last returns the path and the body of the newest request there that
// offers tools and contains text, as the agent sent them.
func (m *Model) Tap() (tappedURL string, last func(text string) string) {
	m.t.Helper()
	var mu sync.Mutex
	var requests []string
	tappedURL = m.editAnswers(func(path string, request []byte) lineEditor {
		mu.Lock()
		defer mu.Unlock()
		if !backgroundRequest.Match(request) {
			requests = append(requests, path+" "+string(request))
		}
		return func(line []byte) []byte { return line }
	})
	return tappedURL, func(text string) string {
		mu.Lock()
		defer mu.Unlock()
		for _, request := range slices.Backward(requests) {
			if strings.Contains(request, `"tools":`) && strings.Contains(request, text) {
				return request
			}
		}
		return ""
	}
}
