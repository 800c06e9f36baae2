package tui

import "testing"

func TestAMentionEndsAtAnyKindOfSpace(t *testing.T) {
	for text, want := range map[string]bool{
		"@a.txt": true, "@a.txt, please": true, "@a.txt\u3000请看": true, "@a.txt。\u00a0ok": true,
		"@a.txt2": false, "@a.txt.bak": false, "@a.txt请看": false,
	} {
		if got := mentions(text, "@a.txt"); got != want {
			t.Errorf("mentions(%q) = %v, want %v", text, got, want)
		}
	}
}
