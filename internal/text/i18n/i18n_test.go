package i18n

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"testing"
)

func TestEveryPhraseIsInBothLanguages(t *testing.T) {
	verbs := func(format string) []string {
		return slices.Sorted(slices.Values(regexp.MustCompile(`%(\[\d\])?[a-z]`).FindAllString(format, -1)))
	}
	comparePhrases(t, reflect.ValueOf(english), reflect.ValueOf(chinese), verbs)
}

func comparePhrases(t *testing.T, en, zh reflect.Value, verbs func(string) []string) {
	for i := range en.NumField() {
		name := en.Type().Field(i).Name
		if en.Field(i).Kind() == reflect.Struct {
			comparePhrases(t, en.Field(i), zh.Field(i), verbs)
		}
		switch inEnglish := en.Field(i).Interface().(type) {
		case string:
			if inChinese := zh.Field(i).String(); inEnglish == "" || inChinese == "" || inChinese == inEnglish || !slices.Equal(verbs(inEnglish), verbs(inChinese)) {
				t.Errorf("%s is %q and %q", name, inEnglish, inChinese)
			}
		case map[string]string:
			inChinese := zh.Field(i).Interface().(map[string]string)
			if !slices.Equal(slices.Sorted(maps.Keys(inEnglish)), slices.Sorted(maps.Keys(inChinese))) {
				t.Errorf("%s has %v and %v", name, inEnglish, inChinese)
			}
		}
	}
}
