package app

import "testing"

func TestLooksComplete(t *testing.T) {
	t.Parallel()
	const before = "allow: [ann, bob]\ndeny: rm *\n"
	for after, want := range map[string]bool{
		before:                       true,
		before + "zone: UTC":         true,
		"allow: [ann]\ndeny: rm *\n": true,
		"allow: [ann, bob]\n":        false,
		"allow: [ann]\ndeny: r":      false,
	} {
		if got := looksComplete([]byte(before), []byte(after)); got != want {
			t.Errorf("%q: got %v", after, got)
		}
	}
}
