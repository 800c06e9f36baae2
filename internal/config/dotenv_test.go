package config_test

import (
	"maps"
	"strings"
	"testing"

	"errand/internal/config"
)

func TestParseDotEnv(t *testing.T) {
	t.Parallel()
	const text = `# a comment
export A=pa$SWORD1#x
  B = two words  # a comment
C='${A} \n # "kept"'
D="line\none \"q\" C:\dir" # a comment
E="first
second"
F=
G= # a comment
H=#1
I=old
I=a=b==
export=中文`
	for _, data := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") + "\r\n"} {
		got, err := config.ParseDotEnv(".env", []byte(data))
		if err != nil {
			t.Fatal(err)
		}
		equal(t, got, map[string]string{
			"A": "pa$SWORD1#x", "B": "two words", "C": `${A} \n # "kept"`, "D": "line\none \"q\" C:\\dir",
			"E": "first\nsecond", "F": "", "G": "", "H": "#1", "I": "a=b==", "export": "中文",
		})
	}
}

func TestParseDotEnvFaults(t *testing.T) {
	t.Parallel()
	const text = "A='one\ntwo'\n  hunter22\nmy key=hunter22\nB='x'hunter22\nC＝hunter22\nD=“hunter22”\nE=\"hunter22\n"
	_, err := config.ParseDotEnv(".env", []byte(text))
	expectFaults(t, text, err, "3:3 NAME=value", "4:1 name of letters", "5:1 closing quote", "6:1 full-width", "7:1 curly", "8:1 never closed")
	_, err = config.ParseDotEnv(".env", []byte("A=1\nB=\xd6\xd0"))
	expectFaults(t, "GBK", err, "2:3 not UTF-8")
}

func TestEditDotEnv(t *testing.T) {
	const odd = "a \"b\" $C #d \\n\r\n'e'"
	text := config.EditDotEnv("# kept\nexport A='1\n2' # old\nB=1\nB=2\nC=3", map[string]string{"A": odd, "B": "", "D": "new"})
	got, err := config.ParseDotEnv(".env", []byte(text))
	if want := map[string]string{"A": odd, "C": "3", "D": "new"}; err != nil || !maps.Equal(got, want) || !strings.HasPrefix(text, "# kept\n") {
		t.Errorf("got %q, %v from %q", got, err, text)
	}
}
