package flow

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// SplitRef parses NAME or NAME@VERSION. The version is 0 if ref has none.
func SplitRef(ref string) (name string, version int, err error) {
	name, number, pinned := strings.Cut(ref, "@")
	if err := checkName(name); err != nil {
		return "", 0, err
	}
	if pinned {
		if version, err = strconv.Atoi(number); err != nil || version < 1 || number[0] == '+' {
			return "", 0, fmt.Errorf("%q is not a version; write a number from 1, as in %s@1", truncate(number, 40), name)
		}
	}
	return name, version, nil
}

// checkName returns an error if name is not a valid flow name.
func checkName(name string) error {
	isInvalid := func(r rune) bool {
		return r != '-' && r != '_' && !unicode.In(r, unicode.Ll, unicode.Lo, unicode.Lm, unicode.Mn, unicode.Mc, unicode.Nd)
	}
	switch {
	case name == "":
		return errors.New("a flow's name cannot be empty")
	case utf8.RuneCountInString(name) > MaxNameLength:
		return fmt.Errorf("a flow's name has at most %d characters", MaxNameLength)
	case strings.ContainsFunc(name, isInvalid) || name[0] == '-':
		return fmt.Errorf("%q cannot name a flow; use lower-case letters, digits, - and _, with no - at the start", name)
	}
	return nil
}

// isVariable reports whether name matches [A-Za-z_][A-Za-z0-9_]*.
func isVariable(name string) bool {
	isInvalid := func(r rune) bool {
		return r > unicode.MaxASCII || r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}
	return name != "" && !strings.ContainsFunc(name, isInvalid) && !unicode.IsDigit(rune(name[0]))
}

// isID reports whether name matches [a-z][a-z0-9_]* and is at most MaxNameLength long.
func isID(name string) bool {
	return isVariable(name) && name[0] != '_' && name == strings.ToLower(name) && len(name) <= MaxNameLength
}
