package i18n

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestTranslate(t *testing.T) {
	for message, want := range map[string]string{
		"step each[2].test: exit status 1: Cannot find module: x":                                                      "步骤 each[2].test：退出码 1: Cannot find module: x",
		"step gate: nobody answered within 1h0m0s":                                                                     "步骤 gate：1h0m0s 内无人答复",
		`month "13": "13" is not a number from 1 to 12 or a name from jan to dec`:                                      `月 "13": "13" 不是 1 到 12 之间的数字，也不是 jan 到 dec 之间的名称`,
		"lost claude: its process ended (exit status 2); the next turn starts it again\nIts standard error: 100% full": "与 claude 的连接中断：它的进程已退出 (退出码 2)；下一条消息会重新启动它\n它的标准错误输出：100% full",
		"something else": "something else",
	} {
		if got := chinese.Translate(message); got != want || english.Translate(message) != message {
			t.Errorf("%q became %q, want %q", message, got, want)
		}
	}
}

func TestEveryClauseIsReached(t *testing.T) {
	sample := strings.NewReplacer("%d", "7", "%q", `"7"`, "%s", "7", "%w", "7")
	for _, c := range chineseClauses {
		var args []any
		for _, verb := range verbPattern.FindAllString(c.English, -1) {
			args = append(args, sample.Replace(verb))
		}
		want := separatorPattern.ReplaceAllStringFunc(fmt.Sprintf(c.Translated, args...), fullWidth.Replace)
		if got := chinese.Translate(sample.Replace(c.English)); got != want || strings.Contains(got, "%!") {
			t.Errorf("%q became %q, want %q", c.English, got, want)
		}
	}
}

// If an error is reworded, its clause must be too.
func TestEveryClauseIsInTheSource(t *testing.T) {
	var source strings.Builder
	err := filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "i18n") {
			return err
		}
		text, err := os.ReadFile(path)
		source.Write(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range chineseClauses {
		for _, words := range verbPattern.Split(c.English, -1) {
			for part := range strings.FieldsFuncSeq(words, func(r rune) bool { return strings.ContainsRune(":;,()。", r) }) {
				if part = strings.TrimSpace(part); !slices.Contains(systemClauses, c) && !strings.Contains(source.String(), part) {
					t.Errorf("no error has %q, of the clause %q", part, c.English)
				}
			}
		}
	}
}
